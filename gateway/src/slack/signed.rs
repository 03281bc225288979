//! The route that takes Slack's signed requests.

use std::sync::Arc;

use actix_web::{HttpRequest, HttpResponse};
use chrono::Utc;
use deskhand_events::Refusal;
use hmac::Mac;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::form_urlencoded;

use super::{
    Slack,
    config::Transport,
    incoming::{self, Request},
};
use crate::{
    access::secret::mac,
    routing::{Api, Given, Problem, RawBody},
};

const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_AGE_SECONDS: u64 = 300;

pub fn routes(api: &mut Api) {
    let summary = "Take a command, a click or an event that Slack has signed";
    api.post("/v1/slack", summary, receive).body_limit(MAX_BODY_BYTES).produces("application/json");
}

async fn receive(
    Given(slack): Given<Option<Arc<Slack>>>,
    request: HttpRequest,
    RawBody(body): RawBody,
) -> Result<HttpResponse, Problem> {
    let Some(slack) = &*slack else {
        return Err(Refusal::not_found("Slack is not set up. Add [slack] to the configuration.").into());
    };
    let Transport::Signed { secret } = &slack.transport else {
        return Err(Refusal::not_found("Slack is linked by Socket Mode. Set mode = \"http\" in [slack].").into());
    };
    verify(secret, &request, &body)?;
    let parse = |json: &[u8]| serde_json::from_slice::<Value>(json).map_err(|_| Problem::malformed("It is not JSON."));
    let request = if body.trim_ascii_start().starts_with(b"{") {
        let callback = parse(&body)?;
        if callback["type"] == "url_verification" {
            return Ok(HttpResponse::Ok().json(json!({ "challenge": callback["challenge"] })));
        }
        Request::event(&callback)
    } else {
        let form: Value = form_urlencoded::parse(&body).into_owned().collect();
        match form["payload"].as_str() {
            Some(payload) => Request::click(&parse(payload.as_bytes())?),
            None => Request::command(&form),
        }
    };
    Ok(match incoming::answer(slack, request).await? {
        Some(answer) => HttpResponse::Ok().json(answer),
        None => HttpResponse::Ok().finish(),
    })
}

fn verify(secret: &SecretString, request: &HttpRequest, body: &[u8]) -> Result<(), Problem> {
    let header = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let timestamp = header("x-slack-request-timestamp");
    let signature = header("x-slack-signature").strip_prefix("v0=").and_then(|digits| hex::decode(digits).ok());
    let mac = mac(secret.expose_secret()).chain_update(format!("v0:{timestamp}:")).chain_update(body);
    if mac.verify_slice(&signature.unwrap_or_default()).is_err() {
        return Err(Problem::unauthenticated("The signature does not match. Check the app's signing secret."));
    }
    // Slack stamps the real time, whatever a test has done to the server's clock.
    if !timestamp.parse::<i64>().is_ok_and(|sent| sent.abs_diff(Utc::now().timestamp()) <= MAX_AGE_SECONDS) {
        return Err(Problem::unauthenticated("The timestamp is over five minutes off. Check this server's clock."));
    }
    Ok(())
}
