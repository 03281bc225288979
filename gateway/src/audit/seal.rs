//! Signs an audit record, and checks one.
//!
//! What is signed is the record as compact JSON with sorted keys, so a file that was indented afresh still passes.

use hmac::Mac;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::access::secret;

const FORMAT: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sealed {
    deskhand_audit: u32,
    pub key: String,
    signature: String,
    pub record: Value,
}

fn key_pair(server_key: &str) -> Ed25519KeyPair {
    let seed = secret::mac(server_key).chain_update("audit records").finalize().into_bytes();
    Ed25519KeyPair::from_seed_unchecked(&seed).expect("a seed is 32 bytes")
}

pub fn public_key(server_key: &str) -> String {
    hex::encode(key_pair(server_key).public_key())
}

fn signed_text(record: &mut Value) -> String {
    record.sort_all_objects();
    record.to_string()
}

/// Programs print a fraction in different ways, so each becomes text.
fn without_fractions(value: Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => number.to_string().into(),
        Value::Array(items) => items.into_iter().map(without_fractions).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, without_fractions(field))).collect(),
        other => other,
    }
}

pub fn seal(server_key: &str, record: Value) -> Value {
    let mut record = without_fractions(record);
    let signature = hex::encode(key_pair(server_key).sign(signed_text(&mut record).as_bytes()));
    json!({ "deskhand_audit": FORMAT, "key": public_key(server_key), "signature": signature, "record": record })
}

/// Gives the record only if its signature holds.
pub fn open(text: &str) -> Result<Sealed, String> {
    let mut sealed: Sealed =
        serde_json::from_str(text).map_err(|error| format!("it is not an audit record ({error})"))?;
    if sealed.deskhand_audit != FORMAT {
        return Err(format!("it has format {}. Use a newer Deskhand", sealed.deskhand_audit));
    }
    let [key, signature] = [&sealed.key, &sealed.signature].map(|text| hex::decode(text).unwrap_or_default());
    let holds = UnparsedPublicKey::new(&ED25519, key).verify(signed_text(&mut sealed.record).as_bytes(), &signature);
    holds.map(|()| sealed).map_err(|_| "it was changed after it was signed".into())
}
