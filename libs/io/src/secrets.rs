//! Takes known secrets out of text before it reaches the log or a model.

use std::{cmp::Reverse, collections::VecDeque};

use parking_lot::RwLock;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::form_urlencoded;

/// Anything shorter is a placeholder, such as the key of a local model, and would match ordinary words.
const MIN_SECRET_BYTES: usize = 6;

/// Of the tokens that come and go while the server runs.
const MAX_LEARNT: usize = 256;

pub struct Secrets {
    fixed: Vec<SecretString>,
    learnt: RwLock<VecDeque<SecretString>>,
}

impl Secrets {
    pub fn new(secrets: &[SecretString]) -> Self {
        let mut spellings = Vec::from_iter(secrets.iter().flat_map(|secret| spellings(secret.expose_secret())));
        // Longest first, so that a secret that contains another goes whole.
        spellings.sort_by_key(|spelling| (Reverse(spelling.len()), spelling.clone()));
        spellings.dedup();
        Self { fixed: spellings.into_iter().map(SecretString::from).collect(), learnt: RwLock::default() }
    }

    pub fn learn(&self, secret: &str) {
        let mut learnt = self.learnt.write();
        for spelling in spellings(secret) {
            learnt.retain(|known| known.expose_secret() != spelling);
            learnt.push_front(spelling.into());
        }
        learnt.truncate(MAX_LEARNT);
    }

    pub fn redact(&self, text: String) -> String {
        let learnt = self.learnt.read();
        let spellings = learnt.iter().chain(&self.fixed).map(ExposeSecret::expose_secret);
        spellings.fold(text, |text, secret| if text.contains(secret) { text.replace(secret, "[secret]") } else { text })
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.learnt.read().iter().chain(&self.fixed).any(|secret| text.contains(secret.expose_secret()))
    }

    /// Keys stay as they are.
    pub fn redact_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.redact(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.redact_json(item)).collect(),
            Value::Object(fields) => fields.into_iter().map(|(key, field)| (key, self.redact_json(field))).collect(),
            plain => plain,
        }
    }
}

/// A secret as it is, and as a server would echo it in JSON or in a URL.
fn spellings(secret: &str) -> Vec<String> {
    if secret.len() < MIN_SECRET_BYTES {
        return Vec::new();
    }
    let quoted = Value::from(secret).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let in_url = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    vec![secret.to_owned(), in_json.to_owned(), in_json.replace('/', "\\/"), in_url]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_goes_however_it_is_echoed() {
        let secrets = Secrets::new(&["k/ey+12".into(), "k/ey+12-longer".into(), "none".into()]);
        let text = r#"k/ey+12 {"k":"k\/ey+12"} ?k=k%2Fey%2B12 k/ey+12-longer none"#;
        assert_eq!(secrets.redact(text.into()), r#"[secret] {"k":"[secret]"} ?k=[secret] [secret] none"#);
    }
}
