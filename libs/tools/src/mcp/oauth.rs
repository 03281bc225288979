//! The tokens of an MCP server that asks for OAuth. All nodes share them, and no record or backup holds them.

use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use deskhand_events::{BlobId, Name, Time};
use deskhand_io::{
    Egress, Reach, Secrets, http_client,
    oauth::{Client, Error, Grant, Metadata, read},
};
use deskhand_log::Store;
use reqwest::{Method, RequestBuilder, header::WWW_AUTHENTICATE};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;
use tokio::sync::{Mutex, Notify};
use url::Url;

use crate::{
    ToolsConfig,
    config::{OAuthConfig, secret_from},
};

const TIME_TO_SIGN_IN: TimeDelta = TimeDelta::minutes(15);
const RENEW_BEFORE: TimeDelta = TimeDelta::seconds(30);

pub struct OAuth {
    name: Name,
    /// The server's address, which its tokens are bound to.
    resource: Url,
    config: OAuthConfig,
    client_secret: Option<String>,
    own_host: reqwest::Client,
    egress: Egress,
    store: Store,
    secrets: Arc<Secrets>,
    /// Locked while it is renewed, since a refresh token may work only once.
    held: Mutex<Option<Held>>,
    pub(super) signed_in: Notify,
}

#[derive(Clone, Serialize, Deserialize)]
struct Issuer {
    token_endpoint: Url,
    client: Client,
}

#[derive(Serialize, Deserialize)]
struct Held {
    issuer: Issuer,
    access_token: String,
    refresh_token: Option<String>,
    expires_at: Option<Time>,
}

#[derive(Serialize, Deserialize)]
struct Pending {
    issuer: Issuer,
    state: BlobId,
    verifier: String,
    return_to: String,
    until: Time,
}

#[derive(Deserialize)]
struct ProtectedResource {
    resource: Url,
    authorization_servers: Vec<Url>,
    #[serde(default)]
    scopes_supported: Vec<String>,
}

fn failed(cause: impl ToString) -> Error {
    Error::Failed(cause.to_string())
}

impl OAuth {
    /// `None` for a server that needs none.
    pub(crate) fn new(
        name: &Name,
        tools: &ToolsConfig,
        egress: &Egress,
        secrets: &Arc<Secrets>,
    ) -> Result<Option<Arc<Self>>, String> {
        let (server, setting) = (&tools.mcp[name], format!("mcp.{name}.oauth"));
        let (Some(config), Some(store)) = (server.oauth.clone(), tools.store.clone()) else { return Ok(None) };
        let mut resource = server.url.clone().filter(|_| server.token_env.is_none());
        resource.iter_mut().for_each(|url| url.set_query(None));
        let resource = resource.ok_or(format!("{setting} needs a url, and takes the place of token_env."))?;
        let client_secret =
            config.client_secret_env.as_ref().map(|variable| secret_from(variable, &setting)).transpose()?;
        if config.client_credentials && (config.client_id.is_none() || client_secret.is_none()) {
            return Err(format!("{setting}.client_credentials needs client_id and client_secret_env."));
        }
        Ok(Some(Arc::new(Self {
            name: name.clone(),
            own_host: http_client(Reach::of(&resource)).build().map_err(|error| format!("{setting}: {error}."))?,
            resource,
            config,
            client_secret: client_secret.map(|secret| secret.expose_secret().to_owned()),
            egress: egress.clone(),
            store,
            secrets: secrets.clone(),
            held: Mutex::default(),
            signed_in: Notify::new(),
        })))
    }

    /// A token other than `refused`. An error is a sentence with its remedy.
    pub async fn token(&self, refused: Option<&str>) -> Result<String, String> {
        let mut held = self.held.lock().await;
        let good = |held: &Option<Held>| {
            let held =
                held.as_ref().filter(|held| held.expires_at.is_none_or(|end| Utc::now() + RENEW_BEFORE < end))?;
            (Some(&*held.access_token) != refused).then(|| held.access_token.clone())
        };
        if let Some(token) = good(&held) {
            return Ok(token);
        }
        let renewed = async {
            // Another node may have renewed it.
            let shared = self.load("tokens").await?;
            if good(&shared).is_some() { shared.ok_or(Error::Withdrawn) } else { self.renew(shared).await }
        };
        let name = &self.name;
        let renewed = renewed.await.map_err(|error| match error {
            Error::Withdrawn => format!(
                "Nobody is signed in to the MCP server {name}. The owner can run `deskhand mcp-sign-in {name}`."
            ),
            Error::Failed(cause) => format!("The MCP server {name} gives no token: {cause}. Try later."),
        })?;
        self.secrets.learn(&renewed.access_token);
        Ok(held.insert(renewed).access_token.clone())
    }

    async fn renew(&self, old: Option<Held>) -> Result<Held, Error> {
        if self.config.client_credentials {
            let (metadata, scope) = self.discover().await?;
            let issuer = self.issuer(&metadata, "").await?;
            return self.obtain(issuer, &[("grant_type", "client_credentials"), ("scope", &scope)], None).await;
        }
        let Some(Held { issuer, refresh_token: Some(token), .. }) = old else { return Err(Error::Withdrawn) };
        self.obtain(issuer, &[("grant_type", "refresh_token"), ("refresh_token", &token)], Some(token.clone())).await
    }

    async fn obtain(&self, issuer: Issuer, form: &[(&str, &str)], earlier: Option<String>) -> Result<Held, Error> {
        let (request, resource) =
            (self.request(Method::POST, &issuer.token_endpoint)?, [("resource", self.resource.as_str())]);
        let Grant { access_token, refresh_token, expires_in, .. } =
            issuer.client.ask(request, &[form, &resource].concat()).await?;
        let expires_at = expires_in.map(|seconds| Utc::now() + TimeDelta::seconds(seconds.into()));
        let held = Held { issuer, access_token, refresh_token: refresh_token.or(earlier), expires_at };
        self.save("tokens", &held).await.map(|()| held)
    }

    /// Gives the page on which a person consents. `state` and `verifier` are random.
    pub async fn begin_sign_in(&self, return_to: String, state: &str, verifier: String) -> Result<Url, Error> {
        if self.config.client_credentials {
            return Err(failed("it uses client_credentials, so nobody needs to"));
        }
        let (metadata, scope) = self.discover().await?;
        let issuer = self.issuer(&metadata, &return_to).await?;
        let more =
            [("redirect_uri", &*return_to), ("state", state), ("scope", &scope), ("resource", self.resource.as_str())];
        let page = metadata.consent_page(&issuer.client, &verifier, &more)?;
        let (state, until) = (BlobId::of(state.as_bytes()), Utc::now() + TIME_TO_SIGN_IN);
        self.save("sign-in", &Pending { issuer, state, verifier, return_to, until }).await.map(|()| page)
    }

    pub async fn finish_sign_in(&self, state: &str, code: &str) -> Result<(), Error> {
        let is_awaited =
            |pending: &Pending| pending.state == BlobId::of(state.as_bytes()) && Utc::now() < pending.until;
        let pending =
            self.load("sign-in").await?.filter(is_awaited).ok_or_else(|| failed("this link is used or expired"))?;
        self.save("sign-in", &()).await?;
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", &pending.verifier),
            ("redirect_uri", &pending.return_to),
        ];
        let mut held = self.held.lock().await;
        self.obtain(pending.issuer.clone(), &form, None).await?;
        *held = None;
        self.signed_in.notify_one();
        Ok(())
    }

    async fn issuer(&self, metadata: &Metadata, return_to: &str) -> Result<Issuer, Error> {
        let client = match (&self.config.client_id, &metadata.registration_endpoint) {
            (Some(id), _) => metadata.client(id.clone(), self.client_secret.clone()),
            (None, Some(endpoint)) => {
                let wanted = json!({
                    "client_name": "Deskhand", "redirect_uris": [return_to], "token_endpoint_auth_method": "none",
                    "grant_types": ["authorization_code", "refresh_token"], "response_types": ["code"],
                });
                read(self.request(Method::POST, endpoint)?.json(&wanted)).await?
            }
            (None, None) => return Err(failed("its provider registers no clients, so ask for a client_id and set it")),
        };
        Ok(Issuer { token_endpoint: metadata.token_endpoint.clone(), client })
    }

    /// The server's authorization server, and the scope to ask it for.
    async fn discover(&self) -> Result<(Metadata, String), Error> {
        let probe = self
            .own_host
            .post(self.resource.clone())
            .json(&json!({}))
            .timeout(RENEW_BEFORE.to_std().unwrap_or_default());
        let named = probe.send().await.ok().and_then(|refusal| {
            let challenge = refusal.headers().get(WWW_AUTHENTICATE)?.to_str().ok()?;
            challenge.split_once("resource_metadata=\"")?.1.split('"').next()?.parse().ok()
        });
        let usual =
            [self.resource.path(), ""].map(|path| well_known(&self.resource, "", "oauth-protected-resource", path));
        let described: ProtectedResource = self.first_of(named.into_iter().chain(usual)).await?;
        let is_own = described.resource.origin() == self.resource.origin();
        let issuer = described
            .authorization_servers
            .first()
            .filter(|_| is_own)
            .ok_or_else(|| failed("it names no provider of its own"))?;
        let path = issuer.path();
        let places = [
            ("", "oauth-authorization-server", path),
            ("", "openid-configuration", path),
            (path, "openid-configuration", ""),
        ];
        let metadata: Metadata =
            self.first_of(places.map(|(before, name, after)| well_known(issuer, before, name, after))).await?;
        if metadata.issuer.trim_end_matches('/') != issuer.as_str().trim_end_matches('/') {
            return Err(failed("its provider goes by another name than it was given"));
        }
        Ok((metadata, self.config.scopes.as_ref().unwrap_or(&described.scopes_supported).join(" ")))
    }

    async fn first_of<T: DeserializeOwned>(&self, places: impl IntoIterator<Item = Url>) -> Result<T, Error> {
        let mut first_error = None;
        for place in places {
            match async { read(self.request(Method::GET, &place)?).await }.await {
                Ok(found) => return Ok(found),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        Err(first_error.unwrap_or(Error::Withdrawn))
    }

    /// The vendor chooses these addresses, so any but its own is guarded as a model's would be.
    fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, Error> {
        if url.origin() == self.resource.origin() {
            return Ok(self.own_host.request(method, url.clone()));
        }
        self.egress.request(method, url).map_err(failed)
    }

    /// The address is part of it, so a server that is moved is not sent another's tokens.
    fn key(&self, what: &str) -> String {
        format!("mcp.{}.{what}", BlobId::of(format!("{} {}", self.name, self.resource).as_bytes()))
    }

    async fn load<T: DeserializeOwned>(&self, what: &str) -> Result<Option<T>, Error> {
        Ok(self.store.value(&self.key(what)).await.map_err(failed)?.and_then(|text| serde_json::from_str(&text).ok()))
    }

    async fn save(&self, what: &str, value: &impl Serialize) -> Result<(), Error> {
        self.store.set_value(&self.key(what), &json!(value).to_string()).await.map_err(failed)
    }
}

fn well_known(base: &Url, before: &str, name: &str, after: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/.well-known/{name}{}", before.trim_end_matches('/'), after.trim_end_matches('/')));
    url
}
