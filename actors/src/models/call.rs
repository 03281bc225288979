//! One attempt at a call, over HTTP.

use std::{
    cell::OnceCell,
    error::Error,
    time::{Duration, Instant},
};

use http::{HeaderMap, HeaderValue, Method, header};
use reqwest::{Client, Response};
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;
use url::{Host, Url};

use super::{Api, Completion, Model, ModelError, ModelErrorKind, Request, reader::Reader};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Ends a call whose provider sends keep-alives for ever.
const MAX_CALL_TIME: Duration = Duration::from_secs(2 * 3600);
/// How long the end of a body is awaited after a whole reply, so that the connection can be used again.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);
const MAX_ERROR_BYTES: usize = 64 * 1024;

pub(super) struct Endpoint {
    pub key: Option<SecretString>,
    url: Url,
    headers: HeaderMap,
    /// Plain HTTP on this machine, which needs neither a proxy nor root certificates.
    is_local: bool,
}

impl Endpoint {
    pub fn new(api: Api, url: Url, key: Option<SecretString>) -> Result<Self, String> {
        let mut headers = HeaderMap::new();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if api == Api::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        if let Some(key) = &key {
            let (name, scheme) = if api == Api::Anthropic { ("x-api-key", "") } else { ("authorization", "Bearer ") };
            let mut value = HeaderValue::try_from(format!("{scheme}{}", key.expose_secret())).map_err(
                |_| "the key that api_key_env names holds a line break or control character. Copy it again.",
            )?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let is_loopback = url.host().is_some_and(|host| match host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        });
        Ok(Self { key, is_local: is_loopback && url.scheme() == "http", url, headers })
    }

    /// Each thread has its own connections, so that a call never waits for, or wakes, another thread.
    fn client(&self) -> reqwest::Result<Client> {
        thread_local! {
            static CLIENTS: [OnceCell<Client>; 2] = const { [OnceCell::new(), OnceCell::new()] };
        }
        CLIENTS.with(|clients| {
            let cell = &clients[usize::from(self.is_local)];
            if let Some(client) = cell.get() {
                return Ok(client.clone());
            }
            crate::tools::install_tls();
            let builder = Client::builder()
                .user_agent(concat!("deskhand/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .retry(reqwest::retry::never())
                .connect_timeout(CONNECT_TIMEOUT);
            let client = if self.is_local { builder.no_proxy().tls_certs_only([]) } else { builder }.build()?;
            Ok(cell.get_or_init(|| client).clone())
        })
    }

    fn failure(&self, error: reqwest::Error) -> ModelError {
        let mut cause: &dyn Error = &error;
        while let Some(source) = cause.source() {
            cause = source;
        }
        let origin = self.url.origin().ascii_serialization();
        if error.is_connect() || error.is_builder() {
            let kind = if error.is_builder() { ModelErrorKind::Permanent } else { ModelErrorKind::Transient };
            let message = format!("The provider at {origin} could not be reached: {cause}");
            return ModelError { message, kind, retry_after: None, may_be_billed: false };
        }
        ModelError::broken(format!("The connection to the provider at {origin} broke: {cause}"))
    }
}

impl Model {
    /// Makes one attempt, and passes text to `on_text` as it arrives. Dropping the future ends the call.
    pub async fn call(&self, request: Request, mut on_text: impl FnMut(&str)) -> Result<Completion, ModelError> {
        let result = self.attempt(request, &mut on_text).await;
        result.map_err(|error| error.cleaned(self.endpoint.key.as_ref().map(ExposeSecret::expose_secret)))
    }

    async fn attempt(&self, request: Request, on_text: &mut impl FnMut(&str)) -> Result<Completion, ModelError> {
        let started = Instant::now();
        let client = self.endpoint.client().map_err(|error| self.endpoint.failure(error))?;
        let mut post = reqwest::Request::new(Method::POST, self.endpoint.url.clone());
        *post.headers_mut() = self.endpoint.headers.clone();
        *post.body_mut() = Some(request.into());
        let mut response = self.unless_stalled(client.execute(post)).await?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }

        let mut reader = Reader::new(self.config.api);
        while reader.wants_more() {
            match self.unless_stalled(response.chunk()).await {
                Ok(Some(_)) if started.elapsed() > MAX_CALL_TIME => {
                    return Err(ModelError::broken("The provider had not finished its reply after two hours."));
                }
                Ok(Some(bytes)) => reader.read(&bytes, on_text)?,
                Ok(None) => return reader.finish(on_text),
                // The reply may be whole all the same, with only its usage missing.
                Err(error) => return reader.finish(on_text).map_err(|_| error),
            }
        }
        if reader.is_closed() {
            let _ = timeout(DRAIN_TIMEOUT, async { while let Ok(Some(_)) = response.chunk().await {} }).await;
        }
        reader.finish(on_text)
    }

    async fn refusal(&self, mut response: Response) -> ModelError {
        let mut body = Vec::new();
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(bytes)) = self.unless_stalled(response.chunk()).await
        {
            body.extend_from_slice(&bytes);
        }
        ModelError::refused(response.status(), response.headers(), &body)
    }

    async fn unless_stalled<T>(&self, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, ModelError> {
        let limit = Duration::from_millis(self.config.stall_timeout_ms);
        let Ok(result) = timeout(limit, step).await else {
            let limit = humantime::format_duration(limit);
            return Err(ModelError::broken(format!("The provider stalled: it sent nothing for {limit}.")));
        };
        result.map_err(|error| self.endpoint.failure(error))
    }
}
