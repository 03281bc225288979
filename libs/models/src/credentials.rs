//! The headers of a model's calls, and the secrets among them and in its address.

use deskhand_io::Secrets;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use secrecy::SecretString;

use super::{Api, ModelConfig, address::Address, environment::Variables};

/// Words in the name of a header or a query parameter that carries a key.
const KEY_NAMES: &[&str] = &["key", "token", "secret", "auth", "sig", "pass", "code", "cookie", "credential"];
const SHORTEST_UNNAMED_KEY: usize = 20;

pub(super) struct Credentials {
    pub headers: HeaderMap,
    /// Taken out of tools' output too, where a plain word such as a version would spoil documents.
    pub keys: Vec<SecretString>,
    /// The keys, and every other value of a configured header or of the query. Taken out of the provider's words.
    pub unquotable: Secrets,
}

impl Credentials {
    pub fn new(config: &ModelConfig, address: &Address, variable: Variables) -> Result<Self, String> {
        let (mut headers, mut keys) = (HeaderMap::new(), Vec::new());
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if config.api == Api::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
            set(&mut headers, "anthropic-workspace-id", &variable("ANTHROPIC_WORKSPACE_ID").unwrap_or_default())?;
        }
        if let Some(name) = &config.api_key_env {
            let key = read("api_key_env", name, variable)?;
            match config.api {
                Api::Anthropic => set(&mut headers, "x-api-key", &key)?,
                Api::Openai | Api::OpenaiResponses => set(&mut headers, "authorization", &format!("Bearer {key}"))?,
            }
            if config.api != Api::Anthropic && address.provider() == Some("azure") {
                set(&mut headers, "api-key", &key)?;
            }
            keys.push(key.into());
        } else if config.base_url.is_none() && config.headers_env.is_empty() {
            return Err("the provider needs a key. Name the variable that holds it in api_key_env.".into());
        }

        let mut others = Vec::new();
        for (name, value) in &config.headers {
            set(&mut headers, name, value)?;
            if is_like_a_key(name, value) { &mut keys } else { &mut others }.extend(with_and_without_scheme(value));
        }
        for (name, holder) in &config.headers_env {
            let value = read("headers_env", holder, variable)?;
            set(&mut headers, name, &value)?;
            keys.extend(with_and_without_scheme(&value));
        }
        let as_sent = address.0.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
        for (sent, (name, value)) in as_sent.zip(address.0.query_pairs()) {
            let (name, value, sent) = match sent.split_once('=') {
                Some((_, sent)) => (&*name, &*value, sent),
                None => ("", &*name, sent),
            };
            if is_like_a_key(name, value) { &mut keys } else { &mut others }.extend([value.into(), sent.into()]);
        }
        others.extend(keys.iter().cloned());
        Ok(Self { headers, keys, unquotable: Secrets::new(&others) })
    }
}

/// A blank value removes the header, as providers refuse one that is sent blank.
fn set(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), String> {
    // A name that is not one is not quoted, as it may be a whole line with its key.
    let name = HeaderName::try_from(name).map_err(|_| "a header's name may hold only letters, digits and dashes.")?;
    if name == header::CONTENT_LENGTH || name == header::TRANSFER_ENCODING {
        return Err(format!("the header {name} depends on each request. Remove it."));
    }
    let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
        format!("the value for the header {name} holds a line break or control character. Copy it again.")
    })?;
    value.set_sensitive(true);
    _ = if value.is_empty() { headers.remove(name) } else { headers.insert(name, value) };
    Ok(())
}

fn read(setting: &str, name: &str, variable: Variables) -> Result<String, String> {
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    // Some providers' keys are valid names too, but unlike names they mix digits with small letters.
    let is_pasted = name.len() >= SHORTEST_UNNAMED_KEY && mixes_digits_and_small_letters(name);
    match Some(name).filter(|_| is_name).and_then(variable) {
        Some(value) => Ok(value),
        None if !is_name || is_pasted => {
            Err(format!("{setting} takes the name of a variable that is set, not the key."))
        }
        None => Err(format!("the environment variable {name} is not set. Set it, or remove it from {setting}.")),
    }
}

fn is_like_a_key(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_random =
        value.len() >= SHORTEST_UNNAMED_KEY && !value.contains([' ', '/']) && mixes_digits_and_small_letters(value);
    KEY_NAMES.iter().any(|word| name.contains(word)) || is_random
}

fn mixes_digits_and_small_letters(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit()) && text.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// A server that quotes `Bearer KEY` may quote only the key.
fn with_and_without_scheme(value: &str) -> [SecretString; 2] {
    let value = value.trim();
    [value.into(), value.split_once(' ').map_or(value, |(_, key)| key).into()]
}
