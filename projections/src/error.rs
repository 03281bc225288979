//! Why a view could not answer.

use deskhand_events::{Code, RecordError, Refusal, StreamId};
use deskhand_log::LogError;
use rusqlite::ErrorCode;

#[derive(Debug, thiserror::Error)]
pub enum ViewError {
    #[error(transparent)]
    Log(#[from] LogError),
    #[error("the projections file cannot be used: {0}")]
    Storage(#[from] rusqlite::Error),
    #[error("the projections file cannot be used: {0}")]
    File(#[from] std::io::Error),
    #[error("the projections file is damaged and is being rebuilt from the log; try again shortly ({0})")]
    Damaged(String),
    #[error("the stream {stream} cannot be read: {reason}. To rule out damage, run `deskhand log verify`")]
    Unreadable { stream: StreamId, reason: String },
    #[error("the server is shutting down")]
    Closed,
    /// The question itself is at fault.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl ViewError {
    pub(crate) fn unreadable(stream: &StreamId, reason: impl ToString) -> Self {
        Self::Unreadable { stream: stream.clone(), reason: reason.to_string() }
    }

    pub(crate) fn is_disk_full(&self) -> bool {
        matches!(self, Self::Storage(error) if deskhand_log::means_disk_full(error))
    }

    /// Whether only a rebuild can help.
    pub(crate) fn is_damage(&self) -> bool {
        match self {
            Self::Storage(error) => {
                matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            }
            other => matches!(other, Self::Damaged(_)),
        }
    }
}

impl From<RecordError> for ViewError {
    fn from(error: RecordError) -> Self {
        Self::Log(error.into())
    }
}

impl From<ViewError> for Refusal {
    fn from(error: ViewError) -> Self {
        match error {
            _ if error.is_disk_full() => LogError::Full.into(),
            ViewError::Log(error) => error.into(),
            ViewError::Refused(refusal) => refusal,
            ViewError::Unreadable { .. } => Self::new(Code::LogDamaged, error.to_string()),
            ViewError::Storage(_) | ViewError::File(_) | ViewError::Damaged(_) | ViewError::Closed => {
                Self::unavailable(error.to_string())
            }
        }
    }
}
