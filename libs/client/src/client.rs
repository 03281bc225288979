//! A client of the HTTP API.

use std::{marker::PhantomData, path::Path, time::Duration};

use bytes::Bytes;
use deskhand_io::{Reach, http_client, root_cause, settings::from_environment};
use futures_util::{StreamExt, stream::BoxStream};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder, Response};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::value::RawValue;
use sse_stream::{Sse, SseStream};
use url::Url;

use crate::{
    Failure, OrFail,
    api::Page,
    local::{self, DEFAULT_ADDRESS, OWNER_TOKEN_FILE, URL_FILE},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PAGE_SIZE: usize = 1000;

/// What the server sent, kept as it was. So `--json` prints even what this version does not know.
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Answer<T> {
    json: Box<RawValue>,
    #[serde(skip)]
    holds: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Answer<T> {
    pub fn read(&self) -> Result<T, Failure> {
        serde_path_to_error::deserialize(&*self.json).or_fail(
            "The server did as asked, but its answer cannot be read. Use the server's version of deskhand, or --json",
        )
    }
}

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
        let reach = if parsed.scheme() == "http" { Reach::PlainAndDirect } else { Reach::Anywhere };
        let http = http_client(reach).connect_timeout(CONNECT_TIMEOUT).build().or_fail("No HTTP client")?;
        Ok(Self { http, url: url.trim_end_matches('/').to_owned(), token: token.to_owned() })
    }

    /// Uses `DESKHAND_URL` and `DESKHAND_TOKEN`, and for whichever is unset, what a server left in its data folder.
    pub fn find(data: &Path) -> Result<Self, Failure> {
        let local_url = local::saved(data, URL_FILE).unwrap_or_else(|| format!("http://{DEFAULT_ADDRESS}"));
        let url = from_environment("DESKHAND_URL").unwrap_or_else(|| local_url.clone());
        // The saved token is for the server that saved it, and is sent to no other.
        let saved = || local::saved(data, OWNER_TOKEN_FILE).filter(|_| url.trim_end_matches('/') == local_url);
        let token = from_environment("DESKHAND_TOKEN").or(local::given_owner_token()?).or_else(saved).ok_or_else(|| {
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
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let strange = |_| Failure::new(format!("{} answered {status}, and not as Deskhand would.", self.url));
        Err(response.json().await.map_or_else(strange, Failure::Refused))
    }

    /// An answer with no body is `{}`.
    pub async fn json<T>(&self, request: RequestBuilder) -> Result<Answer<T>, Failure> {
        let body = self.send(request).await?.bytes().await.map_err(|error| self.unreachable(error))?;
        serde_json::from_slice(if body.is_empty() { b"{}" } else { &body })
            .or_fail(format_args!("{} did not answer with JSON", self.url))
    }

    pub async fn get<T>(&self, path: &str) -> Result<Answer<T>, Failure> {
        self.json(self.request(Method::GET, path)).await
    }

    /// For an answer that is looked into, and not printed.
    pub async fn read<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        self.get(path).await?.read()
    }

    /// For an answer that is not JSON.
    pub async fn download(&self, path: &str) -> Result<Bytes, Failure> {
        self.send(self.request(Method::GET, path)).await?.bytes().await.or_fail("The download broke off")
    }

    /// Hands a long answer over piece by piece.
    pub async fn stream(&self, path: &str, mut write: impl FnMut(&[u8]) -> Result<(), Failure>) -> Result<(), Failure> {
        let mut response = self.send(self.request(Method::GET, path)).await?;
        while let Some(chunk) =
            response.chunk().await.or_fail("The server stopped sending before the end (its log says why)")?
        {
            write(&chunk)?;
        }
        Ok(())
    }

    pub async fn post<T>(&self, path: &str, body: &impl Serialize) -> Result<Answer<T>, Failure> {
        self.json(self.request(Method::POST, path).json(body)).await
    }

    pub async fn put<T>(&self, path: &str, body: &impl Serialize) -> Result<Answer<T>, Failure> {
        self.json(self.request(Method::PUT, path).json(body)).await
    }

    pub async fn patch<T>(&self, path: &str, body: &impl Serialize) -> Result<Answer<T>, Failure> {
        self.json(self.request(Method::PATCH, path).json(body)).await
    }

    pub async fn delete(&self, path: &str) -> Result<Answer<IgnoredAny>, Failure> {
        self.json(self.request(Method::DELETE, path)).await
    }

    /// A list's items, from as many pages as it takes, up to `most`.
    pub async fn list<T>(&self, path: &str, most: Option<usize>) -> Result<Vec<Answer<T>>, Failure> {
        let (mut items, mut cursor, most) = (Vec::new(), None::<String>, most.unwrap_or(usize::MAX));
        while items.len() < most {
            let request = self.request(Method::GET, path).query(&[("limit", (most - items.len()).min(PAGE_SIZE))]);
            let page: Page<_> = self.json(request.query(&[("cursor", cursor)])).await?.read()?;
            items.extend(page.items);
            cursor = page.next;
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

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        let (is_unsent, cause) = (error.is_connect(), root_cause(error));
        Failure::new(match is_unsent {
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

/// `?name=value&…` for the fields that have a value, or just `?`.
pub fn query(fields: &impl Serialize) -> String {
    format!("?{}", serde_urlencoded::to_string(fields).expect("a query's fields are plain values"))
}
