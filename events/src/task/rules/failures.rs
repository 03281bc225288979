//! What follows a model call that failed: another try, the fallback, a summary, or a halt that names the cause.

use chrono::TimeDelta;

use super::{
    Deciding,
    calls::{Charge, closed, settle, summarised},
    halt::{end_turn, hold_for_model},
};
use crate::task::{
    AfterFailure, CallFailure, CallOutcome, CallPurpose, Event, Facts, FailureKind, Purpose, TurnEnd, prompts,
};

/// On each model, within one turn.
const MAX_ATTEMPTS: u32 = 4;
/// Each costs its whole reservation.
const MAX_WASTED_CALLS: u32 = 3;
/// Each takes the whole time-out as well.
const MAX_STALLS: u32 = 2;
/// By then a lead is shown a few lines at a time, so its reports are not what overflows.
const MAX_REPORT_OVERFLOWS: u32 = 7;
/// How long a busy provider is waited for.
const PATIENCE: TimeDelta = TimeDelta::hours(1);
const LONGEST_BACK_OFF_MS: u64 = 300_000;

enum Course {
    Next(AfterFailure),
    /// No later turn would fare better. With the words for people.
    Halt(String),
}

pub(super) fn failed(task: &mut Deciding<'_>, failure: CallFailure, facts: &Facts) {
    let Some(purpose) = task.call.as_ref().map(|call| call.reservation.purpose) else { return };
    let only_last_step = task.context.from_revision >= task.context.last_reply_revision;
    let (next, halt) = match course(task, &failure, purpose, facts) {
        Course::Next(next) => (next, None),
        Course::Halt(detail) => (AfterFailure::GiveUp, Some(detail)),
    };
    let charge = if failure.may_be_billed { Charge::Reservation } else { Charge::Nothing };
    let stalled = failure.kind == FailureKind::Stalled;
    settle(task, charge, CallOutcome::Failed { error: failure.error.clone(), next, stalled });
    match (next, purpose, halt) {
        (AfterFailure::GiveUp, CallPurpose::Closing, _) => closed(task, None, facts),
        (_, _, Some(detail)) => hold_for_model(task, detail),
        (AfterFailure::GiveUp, ..) => end_turn(task, TurnEnd::Failed, Some(failure.error)),
        (AfterFailure::Summarise, CallPurpose::Summary, _) => {
            summarised(
                task,
                prompts::assembled_summary(task, "Older steps did not fit in the context and were dropped."),
            );
        }
        (AfterFailure::Summarise, ..) if only_last_step => {
            let why = "The last step did not fit in the context and was dropped, so ask for less at a time.";
            let summary = prompts::assembled_summary(task, why);
            task.emit(Event::HistorySummarised { summary, from_revision: task.next_revision() });
        }
        (AfterFailure::Summarise | AfterFailure::RetryAt(_) | AfterFailure::FallBack, ..) => {}
    }
}

fn course(task: &Deciding<'_>, failure: &CallFailure, purpose: CallPurpose, facts: &Facts) -> Course {
    let CallFailure { kind, error, may_be_billed, .. } = failure;
    let retry = Course::Next(AfterFailure::RetryAt(task.now() + back_off(task, failure, facts)));
    let has_fallback = facts.fallback.is_some() && !task.turn.on_fallback;
    let fall_back_or = |course| if has_fallback { Course::Next(AfterFailure::FallBack) } else { course };
    let can_shed =
        task.context.replies > 0 || (task.children.showing.is_some() && task.children.overflows < MAX_REPORT_OVERFLOWS);
    // A message must not wait out an outage only to be routed, nor a task only to say its last words.
    let is_patient =
        purpose != CallPurpose::Closing && !matches!(task.spec.purpose, Purpose::Query { may_look: false, .. });
    match kind {
        FailureKind::ContextOverflow if can_shed && purpose != CallPurpose::Closing => {
            Course::Next(AfterFailure::Summarise)
        }
        FailureKind::Quota => {
            fall_back_or(Course::Halt(format!("The provider's account has no credit or quota left. {error}")))
        }
        FailureKind::Stalled if task.counts.stalls + 1 >= MAX_STALLS => {
            fall_back_or(Course::Halt(format!("The model stalled twice in a row. {error}")))
        }
        _ if *may_be_billed && task.counts.wasted_calls + 1 >= MAX_WASTED_CALLS => {
            fall_back_or(Course::Halt(format!("Three calls in a row broke off, and may have been billed. {error}")))
        }
        FailureKind::Permanent | FailureKind::ContextOverflow => Course::Next(AfterFailure::GiveUp),
        _ if task.turn.attempts + 1 < MAX_ATTEMPTS => retry,
        FailureKind::Busy if is_patient => {
            let has_lasted = task.turn.trouble.as_ref().is_some_and(|trouble| task.now() - trouble.since >= PATIENCE);
            fall_back_or(if has_lasted {
                Course::Halt(format!("The model has been unavailable for an hour. {error}"))
            } else {
                retry
            })
        }
        FailureKind::Busy | FailureKind::Stalled | FailureKind::Transient => {
            fall_back_or(Course::Next(AfterFailure::GiveUp))
        }
    }
}

fn back_off(task: &Deciding<'_>, failure: &CallFailure, facts: &Facts) -> TimeDelta {
    let first = facts.terms(task).map_or(0, |terms| terms.retry_delay_ms).max(1);
    let delay = first.saturating_mul(2_u64.saturating_pow(task.turn.attempts)).min(LONGEST_BACK_OFF_MS.max(first));
    // Tasks that failed together should not all come back together.
    let spread = task.stream().key.bytes().map(u64::from).sum::<u64>() % 64;
    let delay = delay.saturating_add(delay.saturating_mul(spread) / 256).max(failure.retry_after_ms.unwrap_or(0));
    TimeDelta::milliseconds(delay.min(PATIENCE.num_milliseconds().unsigned_abs()).cast_signed())
}
