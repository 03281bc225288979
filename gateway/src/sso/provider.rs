//! What is asked of the provider. Its keys are fetched afresh for each use, so it can rotate them at any time.

use deskhand_events::{Name, workspace::Identity};
use deskhand_io::oauth::{Client, Error, Grant, Metadata, read};
use serde_json::Value;
use url::Url;

use super::{Sso, id_token};

const MAX_NAME_CHARACTERS: usize = 50;

pub struct Provider<'a> {
    sso: &'a Sso,
    metadata: Metadata,
    client: Client,
    keys: Vec<Value>,
}

/// What the provider says of someone.
pub struct Vouched {
    pub identity: Identity,
    /// Only what to call them. It proves nothing.
    pub name: Name,
    pub groups: Vec<String>,
}

/// The secrets of one attempt to sign in.
pub struct Attempt {
    pub state: String,
    pub nonce: String,
    pub verifier: String,
    pub return_to: String,
}

fn failed(why: &str) -> Error {
    Error::Failed(why.into())
}

impl<'a> Provider<'a> {
    pub async fn discover(sso: &'a Sso) -> Result<Self, Error> {
        let (issuer, http) = (&sso.config.issuer, &sso.http);
        let place = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        let metadata: Metadata = read(http.get(place)).await?;
        if metadata.issuer != *issuer {
            return Err(Error::Failed(format!(
                "the provider calls itself {:.200}. Set sso.issuer to exactly that",
                metadata.issuer
            )));
        }
        let listed: Value =
            read(http.get(metadata.jwks_uri.clone().ok_or_else(|| failed("the provider lists no keys"))?)).await?;
        let client = metadata.client(sso.config.client_id.clone(), sso.client_secret.clone());
        Ok(Self { sso, metadata, client, keys: listed["keys"].as_array().cloned().unwrap_or_default() })
    }

    pub fn page(&self, attempt: &Attempt) -> Result<Url, Error> {
        let (config, scope) = (&self.sso.config, self.sso.config.scopes.join(" "));
        let mut more = vec![
            ("scope", &*scope),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            ("redirect_uri", &attempt.return_to),
        ];
        more.extend(config.parameters.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        self.metadata.consent_page(&self.client, &attempt.verifier, &more)
    }

    /// Also gives the refresh token.
    pub async fn redeem(&self, attempt: &Attempt, code: &str) -> Result<(Vouched, String), Error> {
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", &attempt.verifier),
            ("redirect_uri", &attempt.return_to),
        ];
        let grant = self.ask(&form).await?;
        let claims = self.claims(grant.id_token.as_deref().unwrap_or_default())?;
        if claims["nonce"] != *attempt.nonce {
            return Err(failed("the ID token belongs to another attempt"));
        }
        let remedy = "the provider gave no refresh token, so access could not end when it ends there. Allow offline_access \
                      for this client, or set sso.parameters to { prompt = \"consent\" }";
        let refresh_token = grant.refresh_token.clone().ok_or_else(|| failed(remedy))?;
        Ok((self.vouched(claims["sub"].as_str().unwrap_or_default(), &claims, &grant).await?, refresh_token))
    }

    pub async fn refresh(&self, token: &str) -> Result<Grant, Error> {
        self.ask(&[("grant_type", "refresh_token"), ("refresh_token", token)]).await
    }

    /// What a renewed grant says of the person.
    pub async fn renewed(&self, identity: &Identity, grant: &Grant) -> Result<Vouched, Error> {
        let claims = grant.id_token.as_deref().map(|token| self.claims(token)).transpose()?;
        if claims.as_ref().is_some_and(|claims| claims["sub"] != *identity.subject) {
            return Err(Error::Withdrawn);
        }
        self.vouched(&identity.subject, &claims.unwrap_or_default(), grant).await
    }

    async fn ask(&self, form: &[(&str, &str)]) -> Result<Grant, Error> {
        self.client.ask(self.sso.http.post(self.metadata.token_endpoint.clone()), form).await
    }

    fn claims(&self, token: &str) -> Result<Value, Error> {
        id_token::claims(token, &self.keys, &self.metadata.issuer, &self.client.client_id)
    }

    /// Some providers put the groups in the ID token, and others give them only when asked.
    async fn vouched(&self, subject: &str, claims: &Value, grant: &Grant) -> Result<Vouched, Error> {
        let (groups_claim, mut profile) = (&self.sso.config.groups_claim, Value::Null);
        if let Some(endpoint) = self.metadata.userinfo_endpoint.clone().filter(|_| claims.get(groups_claim).is_none()) {
            profile = read(self.sso.http.get(endpoint).bearer_auth(&grant.access_token)).await?;
            if profile["sub"] != subject {
                return Err(failed("the provider described someone else"));
            }
        }
        let claim = |name: &str| claims.get(name).or(profile.get(name));
        let groups = claim(groups_claim)
            .map_or(&[][..], |groups| groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice));
        let mut names =
            ["preferred_username", "email", "name"].into_iter().filter_map(|name| as_name(claim(name)?.as_str()?));
        Ok(Vouched {
            identity: Identity { issuer: self.metadata.issuer.clone(), subject: subject.into() },
            name: names.next().unwrap_or(Name::fixed("person")),
            groups: groups.iter().filter_map(|group| Some(group.as_str()?.to_owned())).collect(),
        })
    }
}

fn as_name(text: &str) -> Option<Name> {
    let own = text.split('@').next()?.to_lowercase().replace(|character| !Name::allows(character), "-");
    String::from_iter(own.trim_matches('-').chars().take(MAX_NAME_CHARACTERS)).parse().ok()
}
