//! Checks an ID token, with the cryptography that the program has already.

use deskhand_io::oauth::Error;
use jsonwebtoken::{
    Algorithm, DecodingKey, DecodingKeyKind, Validation,
    crypto::{CryptoProvider, JwtVerifier, KeyUtils},
    errors::ErrorKind,
    jwk::Jwk,
};
use ring::signature::{
    ECDSA_P256_SHA256_FIXED, ECDSA_P384_SHA384_FIXED, ED25519, RSA_PKCS1_2048_8192_SHA256, RSA_PKCS1_2048_8192_SHA384,
    RSA_PKCS1_2048_8192_SHA512, RSA_PSS_2048_8192_SHA256, RsaPublicKeyComponents, UnparsedPublicKey,
    VerificationAlgorithm,
};
use serde_json::Value;

static RING: CryptoProvider = CryptoProvider {
    signer_factory: |_, _| Err(ErrorKind::InvalidAlgorithm.into()),
    verifier_factory: |algorithm, key| Ok(Box::new(Verifier(*algorithm, key.clone()))),
    key_utils: KeyUtils::new_unimplemented(),
};

pub fn install() {
    let _already_installed = RING.install_default();
}

struct Verifier(Algorithm, DecodingKey);

impl JwtVerifier for Verifier {
    fn algorithm(&self) -> Algorithm {
        self.0
    }
}

impl signature::Verifier<Vec<u8>> for Verifier {
    /// No algorithm with a shared secret passes.
    fn verify(&self, message: &[u8], signature: &Vec<u8>) -> Result<(), signature::Error> {
        let checked = match self.1.kind() {
            DecodingKeyKind::RsaModulusExponent { n, e } => {
                let padding = match self.0 {
                    Algorithm::RS256 => &RSA_PKCS1_2048_8192_SHA256,
                    Algorithm::RS384 => &RSA_PKCS1_2048_8192_SHA384,
                    Algorithm::RS512 => &RSA_PKCS1_2048_8192_SHA512,
                    Algorithm::PS256 => &RSA_PSS_2048_8192_SHA256,
                    _ => return Err(signature::Error::new()),
                };
                // Some providers put a zero before the modulus.
                RsaPublicKeyComponents { n: n.strip_prefix(&[0]).unwrap_or(n), e }.verify(padding, message, signature)
            }
            DecodingKeyKind::SecretOrDer(point) => {
                let curve: &dyn VerificationAlgorithm = match self.0 {
                    Algorithm::ES256 => &ECDSA_P256_SHA256_FIXED,
                    Algorithm::ES384 => &ECDSA_P384_SHA384_FIXED,
                    Algorithm::EdDSA => &ED25519,
                    _ => return Err(signature::Error::new()),
                };
                UnparsedPublicKey::new(curve, point).verify(message, signature)
            }
        };
        checked.map_err(|_| signature::Error::new())
    }
}

/// The claims of a token that one of `keys` signed, that `issuer` made for `client`, and that has not expired.
pub fn claims(token: &str, keys: &[Value], issuer: &str, client: &str) -> Result<Value, Error> {
    let bad = |why: &dyn std::fmt::Display| Error::Failed(format!("the ID token cannot be trusted: {why}"));
    let header = jsonwebtoken::decode_header(token).map_err(|error| bad(&error))?;
    let mut rules = Validation::new(header.alg);
    rules.set_issuer(&[issuer]);
    rules.set_audience(&[client]);
    rules.set_required_spec_claims(&["iss", "aud", "sub", "exp"]);
    rules.validate_nbf = true;
    let named = keys.iter().filter(|key| header.kid.as_deref().is_none_or(|id| key["kid"] == id));
    let mut outcome = Err(bad(&"the provider does not list its key"));
    for key in named.filter_map(|key| DecodingKey::from_jwk(&serde_json::from_value::<Jwk>(key.clone()).ok()?).ok()) {
        outcome = outcome.or_else(|_| jsonwebtoken::decode::<Value>(token, &key, &rules).map_err(|error| bad(&error)));
    }
    let claims = outcome?.claims;
    if claims.get("azp").is_some_and(|party| party != client) {
        return Err(bad(&"it was issued to another client"));
    }
    Ok(claims)
}
