//! Errors, as `application/problem+json`.

use std::borrow::Cow;

use deskhand_events::{Code, Refusal, RefusalKind};
use deskhand_log::LogError;
use deskhand_projections::ViewError;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Why a request failed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub status: u16,
    pub title: Cow<'static, str>,
    /// Stable, for programs.
    pub code: Cow<'static, str>,
    /// The cause and the remedy, for people.
    pub detail: String,
    /// With `wrong_state`: the actions that do fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actions: Option<Vec<String>>,
}

impl Problem {
    pub fn new(status: StatusCode, code: impl Into<Cow<'static, str>>, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default().into();
        Self { status: status.as_u16(), title, code: code.into(), detail: detail.into(), actions: None }
    }

    /// For a request that cannot be read at all. One that can, and is wrong, gets [`Refusal::invalid`].
    pub fn malformed(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed", detail)
    }

    pub fn unauthenticated(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthenticated", detail)
    }
}

impl From<Refusal> for Problem {
    fn from(Refusal { kind, code, detail, actions }: Refusal) -> Self {
        let status = match kind {
            RefusalKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            RefusalKind::Forbidden => StatusCode::FORBIDDEN,
            RefusalKind::NotFound => StatusCode::NOT_FOUND,
            RefusalKind::Conflict => StatusCode::CONFLICT,
            RefusalKind::Changed => StatusCode::PRECONDITION_FAILED,
            RefusalKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            RefusalKind::TooMany => StatusCode::TOO_MANY_REQUESTS,
            RefusalKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        let actions = (code == Code::WrongState || !actions.is_empty()).then_some(actions);
        Self { actions, ..Self::new(status, code.to_string(), detail) }
    }
}

impl From<ViewError> for Problem {
    fn from(error: ViewError) -> Self {
        Refusal::from(error).into()
    }
}

impl From<LogError> for Problem {
    fn from(error: LogError) -> Self {
        Refusal::from(error).into()
    }
}
