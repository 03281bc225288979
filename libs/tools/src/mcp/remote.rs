//! A server that is reached over streamable HTTP.

use std::{collections::HashMap, error::Error, io, sync::Arc};

use bytes::Bytes;
use deskhand_io::{Reach, http_client};
use futures_util::{Stream, StreamExt, TryStreamExt, stream::BoxStream};
use reqwest::{
    Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use rmcp::{
    model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::{
        StreamableHttpClientTransport,
        common::http_header::{EVENT_STREAM_MIME_TYPE, HEADER_SESSION_ID, JSON_MIME_TYPE},
        streamable_http_client::{
            AuthRequiredError, SseError, StreamableHttpClient, StreamableHttpClientTransportConfig,
            StreamableHttpError, StreamableHttpPostResponse as Posted,
        },
    },
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use sse_stream::{Sse, SseStream};
use url::Url;

use super::{
    OAuth,
    mend::{MAX_MESSAGE_BYTES, mend, unreadable},
};
use crate::{McpConfig, config::secret_from};

/// The protocol sets these, and all that start with `mcp-`.
const RESERVED_HEADERS: [&str; 5] = ["accept", "content-length", "content-type", "last-event-id", "transfer-encoding"];
/// A value of this length in a URL's query is taken for a key.
const MIN_QUERY_KEY_BYTES: usize = 16;

type Failure = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

/// The client adds the configured headers itself.
#[derive(Clone)]
pub(crate) struct Remote {
    url: Url,
    client: reqwest::Client,
    oauth: Option<Arc<OAuth>>,
}

impl Remote {
    pub(super) fn new(
        setting: &str,
        url: &Url,
        config: &McpConfig,
        secrets: &mut Vec<SecretString>,
    ) -> Result<Self, String> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(format!("{setting}.url must start with http:// or https://."));
        }
        let keys = url.query_pairs().map(|(_, value)| value).filter(|value| value.len() >= MIN_QUERY_KEY_BYTES);
        secrets.extend(keys.chain(url.password().map(Into::into)).map(|key| SecretString::from(&*key)));
        let client = http_client(Reach::of(url)).pool_max_idle_per_host(0);
        let client = client.default_headers(headers(setting, config, secrets)?).build();
        let client = client.map_err(|error| format!("{setting} cannot be used: {error}."))?;
        Ok(Self { url: url.clone(), client, oauth: None })
    }

    pub(super) fn transport(&self, oauth: Option<Arc<OAuth>>) -> StreamableHttpClientTransport<Self> {
        let config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str());
        StreamableHttpClientTransport::with_client(Self { oauth, ..self.clone() }, config)
    }

    async fn token(&self, refused: Option<&str>) -> Result<Option<String>, Failure> {
        let Some(oauth) = &self.oauth else { return Ok(None) };
        oauth.token(refused).await.map(Some).map_err(|why| Failure::UnexpectedServerResponse(why.into()))
    }

    /// As rmcp would post it, except that the reply is mended before it is parsed.
    async fn ask(
        &self,
        message: &ClientJsonRpcMessage,
        id: RequestId,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Posted, Failure> {
        let mut request = self.client.post(self.url.clone()).headers(HeaderMap::from_iter(headers)).json(message);
        if let Some(session) = &session {
            request = request.header(HEADER_SESSION_ID, &**session);
        }
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        let response = request.header(ACCEPT, format!("{JSON_MIME_TYPE}, {EVENT_STREAM_MIME_TYPE}")).send().await?;
        let (status, kind) = (response.status(), response.headers().get(CONTENT_TYPE).map(HeaderValue::to_str));
        let is_stream = matches!(kind, Some(Ok(kind)) if kind.to_lowercase().starts_with(EVENT_STREAM_MIME_TYPE));
        match status {
            StatusCode::ACCEPTED => return Ok(Posted::Accepted),
            StatusCode::UNAUTHORIZED => return Err(Failure::AuthRequired(AuthRequiredError::new(status.to_string()))),
            StatusCode::NOT_FOUND if session.is_some() => return Err(Failure::SessionExpired),
            _ if status.is_success() && is_stream => {
                return Ok(Posted::Sse(
                    mended(SseStream::from_bytes_stream(bounded(response)).boxed(), Some(id)),
                    None,
                ));
            }
            _ => {}
        }
        let body = bounded(response).try_collect::<Vec<_>>().await?.concat();
        let body = mend(&String::from_utf8_lossy(&body), Some(&id)).unwrap_or_default();
        let reply = match serde_json::from_str::<ServerJsonRpcMessage>(&body) {
            Ok(JsonRpcMessage::Error(error)) if error.id.as_ref() == Some(&id) => JsonRpcMessage::Error(error),
            _ if !status.is_success() => {
                return Err(Failure::UnexpectedServerResponse(format!("HTTP {status}").into()));
            }
            Ok(JsonRpcMessage::Response(response)) => JsonRpcMessage::response(response.result, id),
            Ok(_) => unreadable(id, "it does not answer the request"),
            Err(error) => unreadable(id, error),
        };
        Ok(Posted::Json(reply, None))
    }
}

impl StreamableHttpClient for Remote {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Posted, Failure> {
        let (mut token, mut may_renew) = (self.token(None).await?, self.oauth.is_some());
        loop {
            let (session, headers) = (session.clone(), headers.clone());
            let posted = match &message {
                JsonRpcMessage::Request(request) if is_about_tools(&request.request) => {
                    self.ask(&message, request.id.clone(), session, token.clone(), headers).await
                }
                _ => self.client.post_message(uri.clone(), message.clone(), session, token.clone(), headers).await,
            };
            match posted {
                // A request that was turned away has had no effect.
                Err(Failure::AuthRequired(_)) if may_renew => match self.token(token.as_deref()).await {
                    Ok(renewed) => (token, may_renew) = (renewed, false),
                    Err(_) => return posted,
                },
                posted => return posted.map_err(without_url),
            }
        }
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, Failure> {
        let events = self.client.get_stream(uri, session, last_event, self.token(None).await?, headers).await;
        Ok(mended(events.map_err(without_url)?, None))
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        self.client.delete_session(uri, session, self.token(None).await?, headers).await.map_err(without_url)
    }
}

pub(super) fn was_turned_away(error: &(dyn Error + Send + Sync + 'static)) -> bool {
    matches!(error.downcast_ref(), Some(Failure::AuthRequired(_)))
}

pub(super) fn never_connected(error: &(dyn Error + Send + Sync + 'static)) -> bool {
    matches!(error.downcast_ref(), Some(Failure::Client(error)) if error.is_connect())
}

fn headers(setting: &str, config: &McpConfig, secrets: &mut Vec<SecretString>) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    let mut add = |name: &str, value: &str| {
        let refuse = |why| format!("{setting} cannot send the header {name:?}: {why}.");
        let header = name.parse::<HeaderName>().map_err(|_| refuse("write a name such as \"X-Api-Key\""))?;
        if RESERVED_HEADERS.contains(&header.as_str()) || header.as_str().starts_with("mcp-") {
            return Err(refuse("the protocol sets it, so remove it"));
        }
        let mut value = value.parse::<HeaderValue>().map_err(|_| refuse("its value has a control character"))?;
        value.set_sensitive(true);
        headers.insert(header, value).map_or(Ok(()), |_| Err(refuse("it is set twice, so remove one")))
    };
    for (name, value) in &config.headers {
        add(name, value)?;
    }
    let bearer = config.token_env.iter().map(|variable| ("Authorization", "Bearer ", variable));
    let bare = config.headers_env.iter().map(|(name, variable)| (name.as_str(), "", variable));
    for (name, scheme, variable) in bearer.chain(bare) {
        let secret = secret_from(variable, setting)?;
        add(name, &format!("{scheme}{}", secret.expose_secret()))?;
        // Of `Token abc`, a server would echo only the second word.
        secrets.extend(secret.expose_secret().split_once(' ').map(|(_, key)| key.into()));
        secrets.push(secret);
    }
    Ok(headers)
}

fn is_about_tools(request: &ClientRequest) -> bool {
    matches!(request, ClientRequest::CallToolRequest(_) | ClientRequest::ListToolsRequest(_))
}

/// Some services put the key in the address.
fn without_url(failure: Failure) -> Failure {
    match failure {
        Failure::Client(error) => Failure::Client(error.without_url()),
        other => other,
    }
}

fn bounded(response: Response) -> impl Stream<Item = io::Result<Bytes>> {
    let mut length = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
        length += chunk.len();
        let too_long = || io::Error::new(io::ErrorKind::FileTooLarge, format!("over {} MiB", MAX_MESSAGE_BYTES >> 20));
        if length > MAX_MESSAGE_BYTES { Err(too_long()) } else { Ok(chunk) }
    })
}

/// A stream that broke off is left to rmcp, which resumes it. One that is malformed would be so again.
fn mended(events: Events, awaited: Option<RequestId>) -> Events {
    let broke_off = |error: &SseError| match error {
        SseError::Body(cause) => cause.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::FileTooLarge),
        _ => false,
    };
    let mend_event = move |event: Result<Sse, SseError>| match (event, &awaited) {
        (Ok(event), _) => Ok(Sse { data: event.data.and_then(|data| mend(&data, awaited.as_ref())), ..event }),
        (Err(error), Some(id)) if !broke_off(&error) => {
            Ok(Sse::default().data(json!(unreadable(id.clone(), error)).to_string()))
        }
        (Err(error), _) => Err(error),
    };
    events.map(mend_event).boxed()
}
