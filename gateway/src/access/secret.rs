//! The secrets of tokens.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use deskhand_events::{Id, Refusal};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// Lets people and secret scanners recognise a token.
const PREFIX: &str = "dh_";

pub fn mac(key: impl AsRef<[u8]>) -> Hmac<Sha256> {
    Hmac::new_from_slice(key.as_ref()).expect("HMAC takes a key of any length")
}

pub fn random() -> Result<String, Refusal> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| Refusal::unavailable(format!("No randomness to be had: {error}.")))?;
    Ok(encode(&bytes))
}

/// The secret of token `id`, which only the holder of `issuer` can work out. So a repeated request can be given the
/// same secret, although none is stored.
pub fn derived(issuer: &str, id: Id) -> String {
    encode(&mac(issuer).chain_update(id.to_string()).finalize().into_bytes())
}

fn encode(bytes: &[u8]) -> String {
    format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(bytes))
}
