//! The way to the provider and back. An attempt's secrets all derive from one cookie, so any node can finish it.

use std::sync::Arc;

use actix_web::{
    HttpRequest, HttpResponse, HttpResponseBuilder,
    cookie::{Cookie, SameSite},
    http::header,
};
use chrono::TimeDelta;
use deskhand_client::api::people::SignInWays;
use deskhand_events::{
    Code, Id, Origin, Refusal, StreamId,
    workspace::{Command, Token, TokenHash, TokenKind, Workspace},
};
use deskhand_io::oauth::Error;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Provider, Sso, provider::Attempt, refresh_key};
use crate::{
    access::{Desk, secret},
    routing::{Api, Given, Json, Problem, Query, SigningIn, session_cookie},
};

const ATTEMPT_COOKIE: &str = "deskhand_sso";
const ATTEMPT_LIFE: TimeDelta = TimeDelta::minutes(15);
const SESSION_LIFE: TimeDelta = TimeDelta::hours(12);

type Configured = Given<Option<Arc<Sso>>>;

/// They are to be given the [`Sso`], if there is one.
pub fn routes(api: &mut Api) {
    api.get("/v1/sign-in-ways", "Tell whether there is single sign-on", ways);
    api.get("/sso", "Go to the provider", begin).unlisted();
    api.get("/sso/callback", "Come back from the provider", finish).unlisted();
}

/// Why nobody was signed in. The console has words for each.
enum Turned {
    /// The server's log has the cause.
    Failed(String),
    Stale,
    NoAccess,
}

impl From<Error> for Turned {
    fn from(error: Error) -> Self {
        if let Error::Failed(cause) = error { Self::Failed(cause) } else { Self::Stale }
    }
}

impl From<Refusal> for Turned {
    fn from(refusal: Refusal) -> Self {
        if refusal.code == Code::Deactivated { Self::NoAccess } else { Self::Failed(refusal.detail) }
    }
}

impl Turned {
    fn page(self) -> HttpResponseBuilder {
        go_to(match self {
            Self::Stale => "/?sso=stale",
            Self::NoAccess => "/?sso=no-access",
            Self::Failed(cause) => {
                tracing::warn!("single sign-on failed: {cause}");
                "/?sso=failed"
            }
        })
    }
}

fn go_to(place: &str) -> HttpResponseBuilder {
    HttpResponse::SeeOther().insert_header((header::LOCATION, place)).take()
}

pub fn return_to(desk: &Desk) -> String {
    format!("{}/sso/callback", desk.url)
}

fn attempt(desk: &Desk, seed: &str) -> Attempt {
    let [state, nonce, verifier] = ["state", "nonce", "verifier"].map(|part| secret::derived(seed, Id::derive(part)));
    Attempt { state, nonce, verifier, return_to: return_to(desk) }
}

/// It must come along when the provider's page sends the browser back.
fn attempt_cookie(desk: &Desk, seed: String, life: TimeDelta) -> Cookie<'static> {
    let mut cookie = session_cookie(desk, seed, life);
    cookie.set_name(ATTEMPT_COOKIE);
    cookie.set_path("/sso");
    cookie.set_same_site(SameSite::Lax);
    cookie
}

fn configured(Given(sso): &Configured) -> Result<&Sso, Refusal> {
    sso.as_deref().ok_or_else(|| Refusal::not_found("Single sign-on is not set up. Add [sso] to the configuration."))
}

async fn ways(Given(sso): Configured) -> Json<SignInWays> {
    Json(SignInWays { single_sign_on: sso.is_some() })
}

async fn begin(_: SigningIn, sso: Configured) -> Result<HttpResponse, Problem> {
    let (sso, seed) = (configured(&sso)?, secret::random()?);
    Ok(match Provider::discover(sso).await.and_then(|provider| provider.page(&attempt(&sso.desk, &seed))) {
        Ok(page) => go_to(page.as_str()).cookie(attempt_cookie(&sso.desk, seed, ATTEMPT_LIFE)).finish(),
        Err(error) => Turned::from(error).page().finish(),
    })
}

#[derive(Deserialize, IntoParams)]
struct Returned {
    state: Option<String>,
    code: Option<String>,
    iss: Option<String>,
    error: Option<String>,
}

async fn finish(
    _: SigningIn,
    sso: Configured,
    request: HttpRequest,
    Query(returned): Query<Returned>,
) -> Result<HttpResponse, Problem> {
    let sso = configured(&sso)?;
    let mut response = match sign_in(sso, &request, returned).await {
        Ok(secret) => go_to("/").cookie(session_cookie(&sso.desk, secret, SESSION_LIFE)).take(),
        Err(turned) => turned.page(),
    };
    Ok(response.cookie(attempt_cookie(&sso.desk, String::new(), TimeDelta::zero())).finish())
}

/// Gives the new session's secret.
async fn sign_in(
    sso: &Sso,
    request: &HttpRequest,
    Returned { state, code, iss, error }: Returned,
) -> Result<String, Turned> {
    let desk = &sso.desk;
    let attempt = request.cookie(ATTEMPT_COOKIE).map(|seed| attempt(desk, seed.value()));
    let attempt = attempt.filter(|attempt| state.as_ref() == Some(&attempt.state)).ok_or(Turned::Stale)?;
    let code = match (code, error) {
        _ if iss.is_some_and(|issuer| issuer != sso.config.issuer) => {
            return Err(Turned::Failed("another provider answered".into()));
        }
        (Some(code), None) => code,
        (_, Some(error)) if error == "access_denied" => return Err(Turned::NoAccess),
        (_, error) => {
            return Err(Turned::Failed(format!("the provider refused with {:.40}", error.unwrap_or_default())));
        }
    };
    let (vouched, refresh_token) = Provider::discover(sso).await?.redeem(&attempt, &code).await?;
    if !sso.roles(&vouched.groups).is_empty() {
        desk.data.store.set_value(&refresh_key(&vouched.identity), &refresh_token).await.map_err(Refusal::from)?;
    }
    let person = sso.admit(&vouched).await?.ok_or(Turned::NoAccess)?;
    let (now, secret, origin) = (desk.node.clock().now(), secret::random()?, Origin::person(&person));
    let token = Token {
        id: Id::fresh(),
        person,
        kind: TokenKind::Console,
        read_only: false,
        label: Some("single sign-on".into()),
        issued_at: now,
        expires_at: Some(now + SESSION_LIFE),
        parent: None,
    };
    let issue = Command::IssueToken { hash: TokenHash::of(&secret), token };
    desk.node.send::<Workspace>(&StreamId::workspace(), issue, origin).await?;
    Ok(secret)
}
