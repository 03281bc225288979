//! Names that people choose, and ids that the system makes.

use std::{borrow::Borrow, fmt, ops::Deref, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;
use uuid::Uuid;

const MAX_NAME_LENGTH: usize = 64;

/// 1 to 64 ASCII letters, digits, `-` or `_`, starting with a letter or digit. Safe in a subject, a URL and a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, pattern = "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
pub struct Name(Arc<str>);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a valid name: use 1 to 64 letters, digits, '-' or '_', and start with a letter or digit")]
pub struct InvalidName(String);

impl Name {
    /// A name written in the source. It may be a reserved one, which no person can choose.
    pub fn fixed(name: &'static str) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn allows(character: char) -> bool {
        character.is_ascii_alphanumeric() || matches!(character, '-' | '_')
    }
}

impl FromStr for Name {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let starts_well = text.starts_with(|first: char| first.is_ascii_alphanumeric());
        if starts_well && text.len() <= MAX_NAME_LENGTH && text.chars().all(Self::allows) {
            Ok(Self(text.into()))
        } else {
            Err(InvalidName(text.chars().take(MAX_NAME_LENGTH + 1).collect()))
        }
    }
}

impl TryFrom<String> for Name {
    type Error = InvalidName;

    fn try_from(text: String) -> Result<Self, InvalidName> {
        text.parse()
    }
}

impl From<Id> for Name {
    fn from(id: Id) -> Self {
        Self((&*id.0.hyphenated().encode_lower(&mut Uuid::encode_buffer())).into())
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// Identifies a task, a message, a card or anything else that has no name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct Id(Uuid);

impl Id {
    #[doc(hidden)]
    pub fn as_u128(self) -> u128 {
        self.0.as_u128()
    }

    /// A new id. It reads the clock, so the rules never call it: they use [`Id::derive`].
    pub fn fresh() -> Self {
        Self(Uuid::now_v7())
    }

    /// The same cause always gives the same id, which makes it safe to send a command twice.
    pub fn derive(cause: impl fmt::Display) -> Self {
        let mut bytes = [0; 16];
        bytes.copy_from_slice(&Sha256::digest(cause.to_string())[..16]);
        Self(Uuid::new_v8(bytes))
    }
}

impl FromStr for Id {
    type Err = uuid::Error;

    fn from_str(text: &str) -> Result<Self, uuid::Error> {
        text.parse().map(Self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The name on the wire of a variant without fields.
pub(crate) fn wire_name(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_reach_into_a_subject_or_a_path() {
        for bad in ["", "a.b", "a b", "*", ">", "../x", "_", "-x", "é", &"x".repeat(65)] {
            assert!(bad.parse::<Name>().is_err(), "{bad}");
        }
        assert_eq!("NVDA_drop-5".parse::<Name>().unwrap().as_str(), "NVDA_drop-5");
    }
}
