//! Why a command was not carried out.

use serde::{Deserialize, Serialize};

use crate::Code;

/// A stable `code` for programs, and a `detail` that tells a person the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    pub kind: RefusalKind,
    pub code: Code,
    pub detail: String,
    /// With `wrong_state`: the actions that do fit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalKind {
    Invalid,
    Forbidden,
    NotFound,
    /// The command is fine, but does not fit the present state.
    Conflict,
    /// What the command would change is not as its sender last saw it.
    Changed,
    TooLarge,
    /// A queue or a rate is at its limit. The same command may work later.
    TooMany,
    /// The log or the owning node cannot be reached, so the command may or may not have been carried out.
    Unavailable,
}

impl Refusal {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self { kind: code.kind(), code, detail: detail.into(), actions: Vec::new() }
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(Code::Invalid, detail)
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(Code::Forbidden, detail)
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(Code::NotFound, detail)
    }

    pub fn too_many(detail: impl Into<String>) -> Self {
        Self::new(Code::TooMany, detail)
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(Code::Unavailable, detail)
    }

    /// Whether sending the same command again later can help.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind, RefusalKind::Unavailable | RefusalKind::TooMany)
    }

    /// Whether it passes with no help from anyone. Waiting does not mend a damaged stream.
    pub fn will_pass(&self) -> bool {
        self.is_transient() && self.code != Code::LogDamaged
    }

    /// Gives back the outcome's refusal if it stands, and fails with one that is worth another try.
    pub fn lasting<T>(outcome: Result<T, Self>) -> Result<Option<Self>, Self> {
        match outcome {
            Err(refusal) if refusal.is_transient() => Err(refusal),
            outcome => Ok(outcome.err()),
        }
    }

    /// Checks that `text` is not blank and has at most `most` characters.
    pub fn check_text(field: &str, text: &str, most: usize) -> Result<(), Self> {
        if text.trim().is_empty() {
            return Err(Self::invalid(format!("{field} is empty. Write 1 to {most} characters.")));
        }
        Self::check_length(field, text, most)
    }

    pub fn check_length(field: &str, text: &str, most: usize) -> Result<(), Self> {
        match text.chars().count() {
            count if count > most => {
                Err(Self::invalid(format!("{field} has {count} characters. Shorten it to at most {most}.")))
            }
            _ => Ok(()),
        }
    }
}
