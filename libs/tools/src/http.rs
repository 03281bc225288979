//! `http_request`.

use std::collections::BTreeMap;

use deskhand_events::{
    Effect, Name,
    agent::{AgentDefinition, HttpRule, Policy},
    shorten,
};
use deskhand_io::{Egress, EgressError, HostPattern};
use reqwest::{
    Method, Response,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue, LOCATION},
};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
use url::Url;
use utoipa::ToSchema;

use super::{
    CredentialConfig, HttpConfig, Invocation, Projects, Terms, Tool, ToolError, ToolOutput, ToolResult, Vetted,
    config::secret_from, output::MAX_OUTPUT_BYTES, tool::Page,
};

const MAX_REDIRECTS: usize = 10;
const METHODS: [Method; 7] =
    [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE, Method::OPTIONS];

/// The way out, and the keys that may go with a request.
pub(super) struct Web {
    egress: Egress,
    credentials: BTreeMap<Name, Credential>,
}

struct Credential {
    projects: Projects,
    hosts: Vec<HostPattern>,
    header: HeaderName,
    value: HeaderValue,
}

/// Fetch a web page or document, or call an HTTP API. Returns the status and the body as text: pages, PDFs and
/// spreadsheets are converted, and scripts do not run. It cannot search the web, set headers or reach private
/// addresses. Keys that are set up for a host are added for you. A call may wait for a person's approval.
#[derive(Deserialize, ToSchema)]
pub(super) struct HttpRequest {
    /// GET to read. Or HEAD, POST, PUT, PATCH, DELETE, OPTIONS.
    method: String,
    /// The full address, with any query.
    url: String,
    /// JSON, a form such as a=1&b=2, or plain text.
    #[serde(default)]
    body: Value,
}

struct Request {
    method: Method,
    url: Url,
    body: Option<String>,
}

impl Request {
    fn parse(HttpRequest { method, url, body }: &HttpRequest) -> Result<Self, String> {
        let method = METHODS.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(method));
        let method = method.ok_or("method must be GET, HEAD, POST, PUT, PATCH, DELETE or OPTIONS.")?;
        let url = Url::parse(url).map_err(|error| format!("url is not valid ({error}). Start it with https://."))?;
        if !url.username().is_empty() || url.password().is_some() {
            // On a card, `https://trusted.example@other.example` would pass for the trusted host.
            return Err("url has a user name before its host. Remove it.".into());
        }
        let body = match body {
            Value::Null => None,
            Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
            json => Some(json.to_string()),
        };
        Ok(Self { method, url, body })
    }

    fn is_read_only(&self) -> bool {
        matches!(self.method, Method::GET | Method::HEAD)
    }

    fn rule<'a>(&self, agent: &'a AgentDefinition) -> Option<&'a HttpRule> {
        agent.http.iter().find(|rule| {
            rule.methods.iter().any(|method| method.eq_ignore_ascii_case(self.method.as_str()))
                && HostPattern::parse(&rule.host).is_some_and(|host| host.matches(&self.url))
        })
    }
}

impl Credential {
    fn load(name: &Name, config: &CredentialConfig, secrets: &mut Vec<SecretString>) -> Result<Self, String> {
        let setting = format!("http.credentials.{name}");
        let secret = secret_from(&config.env, &setting)?;
        let (header, value) = match &config.header {
            Some(header) => {
                let invalid = |_| format!("{setting}.header is not a header name. Write one such as \"X-Api-Key\".");
                (header.parse().map_err(invalid)?, secret.expose_secret().parse::<HeaderValue>())
            }
            None => (AUTHORIZATION, format!("Bearer {}", secret.expose_secret()).parse()),
        };
        let mut value = value.map_err(|_| format!("{} holds a character that no header can carry.", config.env))?;
        value.set_sensitive(true);
        secrets.push(secret);
        let hosts: Option<Vec<_>> = config.hosts.iter().map(|host| HostPattern::parse(host)).collect();
        let invalid = || format!("{setting}.hosts must list host names, such as [\"api.example.com\"].");
        let hosts = hosts.filter(|hosts| !hosts.is_empty()).ok_or_else(invalid)?;
        Ok(Self { projects: config.projects.clone(), hosts, header, value })
    }
}

impl Web {
    /// Adds the credentials to `secrets`.
    pub fn new(egress: Egress, config: &HttpConfig, secrets: &mut Vec<SecretString>) -> Result<Self, String> {
        let mut credentials = BTreeMap::new();
        for (name, credential) in &config.credentials {
            credentials.insert(name.clone(), Credential::load(name, credential, secrets)?);
        }
        Ok(Self { egress, credentials })
    }

    fn credential(
        &self,
        project: &Name,
        agent: &AgentDefinition,
        request: &Request,
    ) -> Result<Option<&Credential>, String> {
        let Some(name) = request.rule(agent).and_then(|rule| rule.credential.as_ref()) else { return Ok(None) };
        let why = match self.credentials.get(name) {
            None => "is not configured on the server. The operator can add it",
            Some(credential) if !credential.projects.includes(project) => {
                "is not meant for this project. The operator can add the project to it"
            }
            Some(credential) if !credential.hosts.iter().any(|host| host.matches(&request.url)) => {
                "is not meant for this host. The operator can add the host to it"
            }
            Some(_) if request.url.scheme() != "https" && !self.egress.is_listed(&request.url) => {
                "is only sent encrypted. Use https"
            }
            Some(credential) => return Ok(Some(credential)),
        };
        Err(format!("Nothing was sent: the credential {name} {why}."))
    }

    /// Only a read follows redirects: a change goes to the address that was approved, and nowhere else.
    async fn send(&self, call: &Invocation, request: &Request) -> Result<Response, ToolError> {
        let mut credential = self.credential(&call.project, &call.agent, request).map_err(ToolError::Failed)?;
        let (mut url, mut body) = (request.url.clone(), request.body.clone());
        for _ in 0..=MAX_REDIRECTS {
            let mut outgoing = self.egress.request(request.method.clone(), &url)?;
            outgoing = outgoing.header("Idempotency-Key", call.key.to_string());
            if let Some(Credential { header, value, .. }) = credential {
                outgoing = outgoing.header(header, value);
            }
            if let Some(body) = body.take() {
                outgoing = outgoing.header(CONTENT_TYPE, content_type_of(&body)).body(body);
            }
            let response = outgoing.send().await.map_err(EgressError::from)?;
            let is_followed = request.is_read_only() && response.status().is_redirection();
            match header(&response, LOCATION).filter(|_| is_followed).and_then(|location| url.join(location).ok()) {
                Some(next) => url = next,
                None => return Ok(response),
            }
            credential = credential.filter(|_| url.origin() == request.url.origin());
        }
        Err(ToolError::Failed(format!("The address redirects more than {MAX_REDIRECTS} times. Try another.")))
    }
}

impl Tool for HttpRequest {
    type Needs = Web;

    fn terms(_: &Web) -> Terms {
        Terms { policy: Policy::Ask, ..Terms::of::<Self>("http_request", Effect::Outside) }
    }

    fn vet(&self, web: &Web, project: &Name, agent: &AgentDefinition) -> Result<Vetted, String> {
        let request = Request::parse(self)?;
        web.credential(project, agent, &request)?;
        Ok(Vetted { is_preapproved: request.rule(agent).is_some(), only_reads: request.is_read_only() })
    }

    async fn run(self, web: &Web, call: &Invocation) -> ToolResult {
        let request = Request::parse(&self).map_err(ToolError::Failed)?;
        let answer = async {
            let response = web.send(call, &request).await?;
            Ok((response.status(), describe(&request, response).await?))
        };
        match answer.await {
            Ok((status, output)) if status.as_u16() < 400 => Ok(output),
            Ok((status, ToolOutput { text, .. }))
                if request.is_read_only() && matches!(status.as_u16(), 408 | 429 | 500 | 502..=504) =>
            {
                Err(ToolError::Transient(text))
            }
            Ok((_, output)) => Err(ToolError::Failed(output.text)),
            Err(ToolError::Unknown(text)) if request.is_read_only() => Err(ToolError::Transient(text)),
            Err(ToolError::Unknown(text)) => Err(ToolError::Unknown(format!(
                "{text} The request may have taken effect, so check before repeating it."
            ))),
            Err(error) => Err(error),
        }
    }
}

impl From<EgressError> for ToolError {
    fn from(error: EgressError) -> Self {
        match error {
            EgressError::Refused(text) => Self::Failed(text),
            EgressError::Unreachable(text) => Self::Transient(text),
            EgressError::Broken(text) => Self::Unknown(text),
        }
    }
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    str::from_utf8(response.headers().get(name)?.as_bytes()).ok()
}

fn content_type_of(body: &str) -> &'static str {
    if serde_json::from_str::<serde::de::IgnoredAny>(body).is_ok() {
        "application/json"
    } else if body.split('&').all(|pair| pair.contains('=')) && !body.contains(char::is_whitespace) {
        "application/x-www-form-urlencoded"
    } else {
        "text/plain; charset=utf-8"
    }
}

/// The status, where the reply came from or points to, and the body as text.
async fn describe(request: &Request, mut response: Response) -> Result<ToolOutput, EgressError> {
    let mut text = format!("HTTP {}", response.status());
    if response.url().as_str() != &request.url[..url::Position::AfterQuery] && *response.url() != request.url {
        text += &format!(" from {}", response.url());
    }
    if let Some(location) = header(&response, LOCATION) {
        text += &format!("\nLocation: {location}");
    }
    let content_type = header(&response, CONTENT_TYPE).unwrap_or_default().to_owned();
    let mut body = Vec::new();
    loop {
        match response.chunk().await {
            Ok(Some(chunk)) if body.len() + chunk.len() > MAX_OUTPUT_BYTES => {
                return Ok(format!("{text}\nThe body is over {} MiB and was not read.", MAX_OUTPUT_BYTES >> 20).into());
            }
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Ok(None) => break,
            Err(error) if request.is_read_only() => return Err(error.into()),
            // The status has already said what became of the change.
            Err(_) => return Ok(format!("{text}\nThe body broke off.").into()),
        }
    }
    let is_page = request.method == Method::GET && response.status() == reqwest::StatusCode::OK;
    let url = request.url[..url::Position::AfterQuery].to_owned();
    let page = is_page.then(|| Page { url, media_type: shorten(&content_type, 200), body: body.clone().into() });
    Ok(match deskhand_documents::reply_text(&content_type, body).await {
        Ok(body) if body.is_empty() => text.into(),
        Ok(body) => ToolOutput { page, ..format!("{text}\n\n{body}").into() },
        Err(why) => format!("{text}\nThe body ({content_type}) cannot be read as text: {why}.").into(),
    })
}
