//! The stable codes of refusals. Some are stored, so none is ever removed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{RefusalKind, word};

macro_rules! codes {
    ($($kind:ident: $($code:ident),+;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Code {
            $($($code,)+)+
        }

        impl Code {
            pub const ALL: &[Self] = &[$($(Self::$code,)+)+];

            pub fn kind(self) -> RefusalKind {
                match self {
                    $($(Self::$code)|+ => RefusalKind::$kind,)+
                }
            }
        }
    };
}

codes! {
    Invalid: Invalid, InvalidWorkflow, NoFigure, NoteRefused, IdempotencyKeyReused;
    Forbidden: Forbidden;
    NotFound: NotFound;
    Changed: Changed;
    TooLarge: TooLarge;
    TooMany: TooMany;
    Unavailable: Unavailable, DiskFull, LogDamaged;
    Conflict: WrongState, Busy, SlotChanged, NeedsSlot, NoLead, NoTask, AgentToolsOff, DailyRequests, MonthlyCap,
        AccessLost, Trading, TeamGone, CardClosed, TooManyNotes, NotQueued, DelegationOff, CapabilityExceeded,
        Cycle, StepFailed, StaleRevision, NoPlanSelected, DuplicateDecision, DecisionNotActive, NotebookFull, Limit,
        Deactivated, Owner, AlreadyLinked, NotLinked, NotSetUp, SlackRefused, NotDelivered, TokenInUse, TokenGone,
        StaleCursor, RealClock, Restored, DailyCap, Off, Duplicate, Late, TargetGone, OnHold, Cited, NotErasable;
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&word(self))
    }
}
