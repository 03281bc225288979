//! Webhooks, signed as Standard Webhooks prescribes.

use base64::{Engine, engine::general_purpose::STANDARD};
use deskhand_client::Failure;
use deskhand_events::{
    Id, Name, Refusal,
    outbox::{Attempt, Delivery, Notice},
};
use deskhand_io::{EgressError, settings::from_environment};
use hmac::Mac;
use reqwest::{Method, Response, header};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use super::{Notices, enclosed::Enclosed};
use crate::access::{Desk, secret};

const MIN_KEY_CHARACTERS: usize = 32;
const USUAL_REST_SECONDS: u32 = 60;

/// It takes the place of the server's own key.
pub(super) fn given_key(variable: &str) -> Result<Option<SecretString>, Failure> {
    match from_environment(variable) {
        Some(key) if key.len() < MIN_KEY_CHARACTERS => Err(Failure::new(format!(
            "The key for signing webhooks is too short. Give the variable that notices.signing_key_env names \
             (DESKHAND_NOTICES_KEY by default) at least {MIN_KEY_CHARACTERS} random characters."
        ))),
        given => Ok(given.map(SecretString::from)),
    }
}

fn mac(key: &[u8], message: &str) -> Vec<u8> {
    secret::mac(key).chain_update(message).finalize().into_bytes().to_vec()
}

async fn key_of(notices: &Notices, subscription: Id) -> Result<Vec<u8>, Refusal> {
    let key = match &notices.signing_key {
        Some(given) => given.expose_secret(),
        None => notices.desk.data.key().await?,
    };
    Ok(mac(key.as_bytes(), &format!("webhook {subscription}")))
}

/// What the receiver verifies with.
pub(super) async fn secret_of(notices: &Notices, subscription: Id) -> Result<String, Refusal> {
    Ok(format!("whsec_{}", STANDARD.encode(key_of(notices, subscription).await?)))
}

fn signature(key: &[u8], id: &str, timestamp: i64, body: &str) -> String {
    format!("v1,{}", STANDARD.encode(mac(key, &format!("{id}.{timestamp}.{body}"))))
}

pub(super) fn endpoint(desk: &Desk, url: &str) -> Result<Url, Refusal> {
    let bad = |error| Refusal::invalid(format!("url cannot be read: {error}. Write it as https://example.com/hook."));
    let url = Url::parse(url).map_err(bad)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Refusal::invalid("url is stored, so it cannot hold a login. Check the signature instead."));
    }
    desk.node.toolbox().egress().check(&url).map_err(|error| Refusal::invalid(error.to_string()))?;
    Ok(url)
}

pub(super) fn data(project: &Name, notice: &Notice, link: &str, note: Option<&Enclosed>) -> Value {
    let mut data = json!({
        "project": project, "title": notice.title, "text": notice.text, "link": link, "spend": notice.spend,
        "task": notice.task, "card": notice.card, "automation": notice.automation,
    });
    if let Some(Enclosed { id, note, content, .. }) = note {
        let edition = &content.edition;
        let figures = edition.figures.iter().enumerate().map(|(index, figure)| {
            let now = note.changes.get(&index).map(|change| change.value);
            without_nulls(json!({ "formula": figure.formula, "value": figure.value, "text": figure.text, "now": now }))
        });
        let more = json!({
            "note": id, "version": note.version, "state": note.state(), "title": edition.title, "text": edition.text,
            "figures": Vec::from_iter(figures), "tickers": edition.tickers(), "as_of": edition.as_of,
            "changes": Some(&notice.text).filter(|changes| !changes.is_empty()),
        });
        more.as_object().into_iter().flatten().for_each(|(name, value)| data[name] = value.clone());
    }
    without_nulls(data)
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

pub(super) async fn send(notices: &Notices, url: &str, subscription: Id, delivery: &Delivery, data: &Value) -> Attempt {
    let (url, key) = match (endpoint(&notices.desk, url), key_of(notices, subscription).await) {
        (Ok(url), Ok(key)) => (url, key),
        (Err(refusal), _) => return Attempt::Refused(refusal.detail),
        (_, Err(refusal)) => return Attempt::Failed(refusal.detail),
    };
    let notice = &delivery.notice;
    let body = json!({ "type": notice.kind, "timestamp": notice.at, "data": data }).to_string();
    // The receiver compares this with its own clock, so a test clock must not move it.
    let (id, timestamp) = (delivery.id.to_string(), chrono::Utc::now().timestamp());
    let response = async {
        let request = notices.desk.node.toolbox().egress().request(Method::POST, &url)?;
        let request = request
            .header(header::CONTENT_TYPE, "application/json")
            .header("webhook-id", &id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", signature(&key, &id, timestamp, &body));
        request.body(body).send().await.map_err(EgressError::from)
    };
    match response.await {
        Ok(response) => judge(&response),
        Err(EgressError::Refused(error)) => Attempt::Refused(error),
        Err(EgressError::Unreachable(error) | EgressError::Broken(error)) => Attempt::Failed(error),
    }
}

/// The body is never read, so a receiver can put nothing of its own into the log.
fn judge(response: &Response) -> Attempt {
    let error = format!("The endpoint answered {}.", response.status());
    match response.status().as_u16() {
        200..300 => Attempt::Sent,
        300..400 => Attempt::Failed(format!("{error} Redirects are not followed, so give the final URL.")),
        410 => Attempt::Gone(format!("{error} Save the subscription to turn it on again.")),
        429 | 502..=504 => {
            let asked = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            Attempt::Throttled { error, seconds: asked.unwrap_or(USUAL_REST_SECONDS) }
        }
        _ => Attempt::Failed(error),
    }
}
