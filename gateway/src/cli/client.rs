//! A client of the HTTP API.

use std::{error::Error, path::Path, time::Duration};

use bytes::Bytes;
use deskhand_io::settings::from_environment;
use futures_util::{StreamExt, stream::BoxStream};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder, Response};
use serde::Serialize;
use serde_json::Value;
use sse_stream::{Sse, SseStream};
use url::Url;

use crate::{
    failure::{Failure, OrFail},
    folder::{self, OWNER_TOKEN_FILE, URL_FILE},
    serve::{DEFAULT_ADDRESS, bootstrap},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PAGE_SIZE: usize = 1000;

/// Cheap to clone. A `path` starts with `/`, and may have a query.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    token: String,
}

impl Client {
    pub fn new(url: &str, token: &str) -> Result<Self, Failure> {
        let bad = || Failure::new(format!("DESKHAND_URL must be an address such as http://{DEFAULT_ADDRESS}."));
        let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(bad)?;
        let mut http = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT);
        if parsed.scheme() == "http" {
            // Loading the system's certificates would be most of a command's time, and a proxy would see the token.
            http = http.tls_certs_only([]).no_proxy();
        }
        let http = http.build().or_fail("No HTTP client")?;
        Ok(Self { http, url: url.trim_end_matches('/').to_owned(), token: token.to_owned() })
    }

    /// Uses `DESKHAND_URL` and `DESKHAND_TOKEN`, and for whichever is unset, what a server left in its data folder.
    pub fn find(data: &Path) -> Result<Self, Failure> {
        let local_url = folder::saved(data, URL_FILE).unwrap_or_else(|| format!("http://{DEFAULT_ADDRESS}"));
        let url = from_environment("DESKHAND_URL").unwrap_or_else(|| local_url.clone());
        // The saved token is for the server that saved it, and is sent to no other.
        let saved = || folder::saved(data, OWNER_TOKEN_FILE).filter(|_| url.trim_end_matches('/') == local_url);
        let token = from_environment("DESKHAND_TOKEN").or(bootstrap::given_owner_token()?).or_else(saved).ok_or_else(|| {
            Failure::new(format!(
                "There is no token for {url} in {}. Start a server with `deskhand serve`, name its folder with --data, \
                 or set DESKHAND_URL and DESKHAND_TOKEN.",
                data.display()
            ))
        })?;
        Self::new(&url, &token)
    }

    /// A request to finish, and then hand to [`Client::send`] or [`Client::json`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    /// Gives a response only if it is a success.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let strange = |_| Failure::new(format!("{} answered {status}, and not as Deskhand would.", self.url));
        Err(response.json().await.map_or_else(strange, Failure::Refused))
    }

    /// An answer with no body is `{}`.
    pub async fn json(&self, request: RequestBuilder) -> Result<Value, Failure> {
        let body = self.send(request).await?.bytes().await.map_err(|error| self.unreachable(&error))?;
        serde_json::from_slice(if body.is_empty() { b"{}" } else { &body })
            .or_fail(format_args!("{} did not answer with JSON", self.url))
    }

    pub async fn get(&self, path: &str) -> Result<Value, Failure> {
        self.json(self.request(Method::GET, path)).await
    }

    /// For an answer that is not JSON.
    pub async fn download(&self, path: &str) -> Result<Bytes, Failure> {
        self.send(self.request(Method::GET, path)).await?.bytes().await.or_fail("The download broke off")
    }

    pub async fn post(&self, path: &str, body: &impl Serialize) -> Result<Value, Failure> {
        self.json(self.request(Method::POST, path).json(body)).await
    }

    pub async fn put(&self, path: &str, body: &impl Serialize) -> Result<Value, Failure> {
        self.json(self.request(Method::PUT, path).json(body)).await
    }

    pub async fn patch(&self, path: &str, body: &impl Serialize) -> Result<Value, Failure> {
        self.json(self.request(Method::PATCH, path).json(body)).await
    }

    pub async fn delete(&self, path: &str) -> Result<Value, Failure> {
        self.json(self.request(Method::DELETE, path)).await
    }

    /// A list's items, from as many pages as it takes, up to `most`.
    pub async fn list(&self, path: &str, most: Option<usize>) -> Result<Vec<Value>, Failure> {
        let (mut items, mut cursor, most) = (Vec::new(), None::<String>, most.unwrap_or(usize::MAX));
        while items.len() < most {
            let request = self.request(Method::GET, path).query(&[("limit", (most - items.len()).min(PAGE_SIZE))]);
            let mut page = self.json(request.query(&[("cursor", cursor)])).await?;
            if let Some(Value::Array(more)) = page.get_mut("items") {
                items.append(more);
            }
            cursor = page["next"].as_str().map(str::to_owned);
            if cursor.is_none() {
                break;
            }
        }
        Ok(items)
    }

    /// Server-sent events, until the connection ends.
    pub async fn events(&self, path: &str) -> Result<BoxStream<'static, Sse>, Failure> {
        let bytes = self.send(self.request(Method::GET, path)).await?.bytes_stream();
        Ok(SseStream::from_bytes_stream(bytes).scan((), |(), event| std::future::ready(event.ok())).boxed())
    }

    fn unreachable(&self, error: &reqwest::Error) -> Failure {
        let cause = std::iter::successors(Some(error as &dyn Error), |error| (*error).source()).last().unwrap_or(error);
        Failure::new(match error.is_connect() {
            true => format!("No server answers at {}: {cause}. Run `deskhand serve`, or set DESKHAND_URL.", self.url),
            false => format!("The request to {} broke off: {cause}. It may have been carried out.", self.url),
        })
    }
}

/// Makes text safe in a URL's path or query. Slashes are kept.
pub fn escape(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// `?name=value&…` for the options that were given, or nothing if none was.
pub fn query<const N: usize>(options: [(&str, Option<String>); N]) -> String {
    let given = options.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", escape(&value?))));
    given.enumerate().map(|(index, pair)| if index == 0 { "?" } else { "&" }.to_owned() + &pair).collect()
}
