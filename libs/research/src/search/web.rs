//! The `web_search` tool, through SearXNG or Tavily.

use std::time::Duration;

use deskhand_documents::html;
use deskhand_events::{Effect, Refusal};
use deskhand_io::{Reach, http_client, root_cause, settings::from_environment};
use deskhand_tools::{Invocation, Kit, Terms, Tool, ToolError, ToolResult};
use reqwest::{Client, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;
use utoipa::ToSchema;

use crate::sections::opening;

pub const TAVILY_KEY_VARIABLE: &str = "TAVILY_API_KEY";
const TAVILY: &str = "https://api.tavily.com";
const SHOWN: usize = 8;
/// Tavily's own limit.
const MAX_QUERY_CHARACTERS: usize = 400;
const MAX_REPLY_BYTES: usize = 4 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);

/// `[web_search]`
#[derive(Deserialize)]
#[serde(tag = "service", rename_all = "snake_case", deny_unknown_fields)]
pub enum WebSearchConfig {
    Searxng { url: Url },
    Tavily { url: Option<Url>, api_key_env: Option<String> },
}

struct Service {
    client: Client,
    endpoint: Url,
    /// Only Tavily has one.
    key: Option<SecretString>,
}

/// Empty unless a service is configured. The operator chose its address, so it may be a private one.
pub fn kit(config: Option<&WebSearchConfig>) -> Result<Kit, Refusal> {
    let (base, key) = match config {
        None => return Ok(Kit::default()),
        Some(WebSearchConfig::Searxng { url }) => (url.as_str(), None),
        Some(WebSearchConfig::Tavily { url, api_key_env }) => {
            let unset = || {
                Refusal::invalid(format!(
                    "[web_search] needs its key. Set {TAVILY_KEY_VARIABLE}, or the variable that api_key_env names."
                ))
            };
            let key = from_environment(api_key_env.as_deref().unwrap_or(TAVILY_KEY_VARIABLE)).ok_or_else(unset)?;
            (url.as_ref().map_or(TAVILY, Url::as_str), Some(key.into()))
        }
    };
    let endpoint = Url::parse(&format!("{}/search", base.trim_end_matches('/').trim_end_matches("/search"))).ok();
    let endpoint = endpoint.filter(|url| matches!(url.scheme(), "http" | "https"));
    let endpoint = endpoint.ok_or_else(|| Refusal::invalid("[web_search] url must start with https:// or http://."))?;
    let client = http_client(Reach::of(&endpoint)).timeout(TIMEOUT).build();
    let client = client.map_err(|error| Refusal::unavailable(format!("No client for web search: {error}.")))?;
    Ok(Kit::default().with::<WebSearch>(Service { client, endpoint, key }))
}

/// Search the web. Results are extracts: fetch a page with http_request before you cite it.
#[derive(Deserialize, ToSchema)]
struct WebSearch {
    query: String,
}

/// Both services answer in this shape.
#[derive(Deserialize)]
struct Answer {
    results: Vec<Found>,
}

#[derive(Deserialize)]
struct Found {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
    #[serde(alias = "publishedDate")]
    published_date: Option<String>,
}

impl Tool for WebSearch {
    type Needs = Service;

    fn terms(_: &Service) -> Terms {
        Terms::of::<Self>("web_search", Effect::ReadOnly)
    }

    async fn run(self, service: &Service, _: &Invocation) -> ToolResult {
        Refusal::check_text("query", &self.query, MAX_QUERY_CHARACTERS)?;
        let Answer { results } = service.ask(&self.query).await?;
        let shown: Vec<_> = results.into_iter().filter_map(show).take(SHOWN).collect();
        Ok(if shown.is_empty() { "Nothing was found.".into() } else { shown.join("\n\n") }.into())
    }
}

impl Service {
    fn request(&self, query: &str) -> RequestBuilder {
        match &self.key {
            Some(key) => {
                let body = json!({ "query": query, "max_results": SHOWN });
                self.client.post(self.endpoint.clone()).bearer_auth(key.expose_secret()).json(&body)
            }
            None => self.client.get(self.endpoint.clone()).query(&[("q", query), ("format", "json")]),
        }
    }

    async fn ask(&self, query: &str) -> Result<Answer, ToolError> {
        let broken = |error: reqwest::Error| {
            ToolError::Transient(format!("The search service cannot be reached: {}.", root_cause(error)))
        };
        let mut response = self.request(query).send().await.map_err(broken)?;
        let (status, mut body) = (response.status(), Vec::new());
        while body.len() <= MAX_REPLY_BYTES
            && let Some(piece) = response.chunk().await.map_err(broken)?
        {
            body.extend_from_slice(&piece);
        }
        let remedy = match status.as_u16() {
            200 => match serde_json::from_slice(&body) {
                Ok(answer) => return Ok(answer),
                Err(_) => "Its reply is not a list of results. The operator should check [web_search] url.",
            },
            403 if self.key.is_none() => "The operator must add json to search.formats in SearXNG's settings.yml.",
            401 | 403 => "The operator should check its key.",
            429 | 432 | 433 => "Its rate limit or its plan's limit is reached. Go on without it.",
            _ => "Go on without it.",
        };
        let said: Value = serde_json::from_slice(&body).unwrap_or_default();
        let said = said["detail"]["error"].as_str().map(|said| format!(" ({said})")).unwrap_or_default();
        let text = format!("The search service answered {}{said}. {remedy}", status.as_u16());
        Err(if status.is_server_error() { ToolError::Transient(text) } else { ToolError::Failed(text) })
    }
}

fn show(Found { url, title, content, published_date }: Found) -> Option<String> {
    let line = |text: Option<String>, most| opening(&html::story(&text.unwrap_or_default()).replace('\n', " "), most);
    let url = Url::parse(&url?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let date = published_date.map(|date| format!(" ({})", line(Some(date), 40))).unwrap_or_default();
    Some(format!("{}{date}\n{url}\n{}", line(title, 150), line(content, 400)))
}
