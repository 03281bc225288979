//! Why a command of the program did not succeed.

use std::fmt::Display;

use deskhand_events::Refusal;
use deskhand_log::LogError;
use deskhand_projections::ViewError;

use crate::api::Problem;

/// Each message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The server said no.
    #[error("{}", .0.detail)]
    Refused(Problem),
    /// The command line makes no sense, in a way that its parser cannot see.
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Failed(String),
    /// The command has printed its result, which says what is wrong.
    #[error("the command failed")]
    Shown,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    pub fn code(&self) -> &str {
        match self {
            Self::Refused(problem) => &problem.code,
            Self::Usage(_) => "usage",
            Self::Failed(_) | Self::Shown => "failed",
        }
    }
}

/// Turns any error into a failure that says what was being done.
pub trait OrFail<T> {
    fn or_fail(self, what: impl Display) -> Result<T, Failure>;
}

impl<T, E: Display> OrFail<T> for Result<T, E> {
    fn or_fail(self, what: impl Display) -> Result<T, Failure> {
        self.map_err(|error| Failure::Failed(format!("{what}: {error}")))
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.into())
    }
}

impl From<ViewError> for Failure {
    fn from(error: ViewError) -> Self {
        Self::Refused(error.into())
    }
}

impl From<LogError> for Failure {
    fn from(error: LogError) -> Self {
        Self::Refused(error.into())
    }
}
