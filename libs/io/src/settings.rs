//! Reads what every section of the configuration has: lengths of time, and keys in the environment.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::Error};

/// For `#[serde(deserialize_with = …)]`: a length of time such as `"90s"` or `"1h 30m"`.
pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let text = String::deserialize(deserializer)?;
    deskhand_events::parse_duration(&text)
        .map_err(|_| D::Error::custom("expected a length of time, such as \"30s\" or \"2h\""))
}

/// A variable that is unset or blank has no value. The line end that a pasted one often has is left out.
pub fn from_environment(variable: &str) -> Option<String> {
    std::env::var(variable).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
