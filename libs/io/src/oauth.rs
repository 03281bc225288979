//! The client's side of OAuth 2, for single sign-on and for MCP servers.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use deskhand_events::shorten;
use reqwest::{RequestBuilder, header::ACCEPT};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use url::{Host, Url, form_urlencoded};

use crate::root_cause;

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The code or the refresh token is no longer good.
    #[error("the provider has withdrawn its grant")]
    Withdrawn,
    #[error("{0}")]
    Failed(String),
}

/// What an authorization server says of itself.
#[derive(Deserialize)]
pub struct Metadata {
    pub issuer: String,
    pub authorization_endpoint: Option<Url>,
    pub token_endpoint: Url,
    pub registration_endpoint: Option<Url>,
    pub userinfo_endpoint: Option<Url>,
    pub jwks_uri: Option<Url>,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
}

/// Who Deskhand is to an authorization server.
#[derive(Clone, Serialize, Deserialize)]
pub struct Client {
    pub client_id: String,
    pub client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
}

#[derive(Deserialize)]
pub struct Grant {
    pub access_token: String,
    pub refresh_token: Option<String>,
    pub id_token: Option<String>,
    pub expires_in: Option<u32>,
}

const SECRET_IN_BODY: &str = "client_secret_post";

impl Metadata {
    pub fn client(&self, client_id: String, client_secret: Option<String>) -> Client {
        let offers = |method| self.token_endpoint_auth_methods_supported.iter().any(|offered| offered == method);
        let method = (offers(SECRET_IN_BODY) && !offers("client_secret_basic")).then(|| SECRET_IN_BODY.into());
        Client { client_id, client_secret, token_endpoint_auth_method: method }
    }

    /// Where a person is sent to get a code, which only the holder of `verifier` can then use.
    pub fn consent_page(&self, client: &Client, verifier: &str, more: &[(&str, &str)]) -> Result<Url, Error> {
        let none = || Error::Failed("the provider has no secure page for signing in".into());
        let mut page = self.authorization_endpoint.clone().filter(is_secure).ok_or_else(none)?;
        let challenge = URL_SAFE_NO_PAD.encode(Sha256::digest(verifier));
        page.query_pairs_mut()
            .extend_pairs([("response_type", "code"), ("client_id", &client.client_id)])
            .extend_pairs([("code_challenge", &*challenge), ("code_challenge_method", "S256")])
            .extend_pairs(more.iter().filter(|(_, value)| !value.is_empty()));
        Ok(page)
    }
}

impl Client {
    /// `request` is a POST to the token endpoint.
    pub async fn ask(&self, mut request: RequestBuilder, form: &[(&str, &str)]) -> Result<Grant, Error> {
        let mut form = Vec::from_iter(form.iter().copied().filter(|(_, value)| !value.is_empty()));
        form.push(("client_id", &self.client_id));
        let encoded = |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
        match (&self.client_secret, self.token_endpoint_auth_method.as_deref()) {
            (None, _) => {}
            (Some(secret), Some(SECRET_IN_BODY)) => form.push(("client_secret", secret)),
            (Some(secret), _) => request = request.basic_auth(encoded(&self.client_id), Some(encoded(secret))),
        }
        read(request.form(&form)).await
    }
}

/// Whether a secret may be sent there.
pub fn is_secure(url: &Url) -> bool {
    let is_local = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    url.scheme() == "https" || (url.scheme() == "http" && is_local)
}

/// An error quotes nothing of the answer but its code, since the rest may echo a secret.
pub async fn read<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Refusal {
        error: String,
    }

    let broke = |error| Error::Failed(format!("the provider does not answer: {}", root_cause(error)));
    let (client, request) = request.header(ACCEPT, "application/json").timeout(TIMEOUT).build_split();
    let request = request.map_err(broke)?;
    let place = format!("{}{}", request.url().origin().ascii_serialization(), request.url().path());
    if !is_secure(request.url()) {
        return Err(Error::Failed(format!("{place} does not use https")));
    }
    let (mut response, mut body) = (client.execute(request).await.map_err(broke)?, Vec::new());
    while let Some(piece) = response.chunk().await.map_err(broke)?.filter(|_| body.len() < MAX_ANSWER_BYTES) {
        body.extend(piece);
    }
    match (response.status(), serde_json::from_slice(&body).map(|Refusal { error }| error)) {
        (status, Ok(error)) if status.is_client_error() && error == "invalid_grant" => Err(Error::Withdrawn),
        (_, Ok(error)) => Err(Error::Failed(format!("{place} refused with {:?}", shorten(&error, 40)))),
        (status, _) if !status.is_success() => Err(Error::Failed(format!("{place} answered {status}"))),
        _ => serde_json::from_slice(&body).map_err(|_| Error::Failed(format!("{place} did not answer as OAuth asks"))),
    }
}
