//! Lets a command say which definition its sender saw, so that nobody overwrites a change unawares.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Code, Id, Refusal};

/// Stands for a definition's content. Equal definitions have equal versions, on every node and after a restore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version(pub Id);

impl Version {
    pub fn of(definition: &impl Serialize) -> Self {
        Self(Id::derive(serde_json::to_string(definition).expect("a definition is plain data")))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// What a command's sender takes the definition to be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expected {
    Absent,
    Present,
    OneOf(Vec<Version>),
}

impl Expected {
    pub fn check(&self, current: Option<Version>) -> Result<(), Refusal> {
        let detail = match (self, current) {
            (Self::Absent, None) | (Self::Present, Some(_)) => return Ok(()),
            (Self::OneOf(seen), Some(current)) if seen.contains(&current) => return Ok(()),
            (Self::Absent, Some(_)) => "That name is taken. Choose another.",
            (Self::OneOf(_), Some(_)) => "Someone has changed this since you read it. Read it again, then edit it.",
            (Self::Present | Self::OneOf(_), None) => "This has been removed, or never existed.",
        };
        Err(Refusal::new(Code::Changed, detail))
    }
}
