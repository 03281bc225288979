//! Brings a task to rest in a log that is being restored.
//!
//! The task may have gone on after the backup was taken, so nothing that it was about to do is safe to do.

use super::{
    Deciding,
    calls::{Charge, settle},
    gate::resolve,
    halt::{self, OUTCOME_UNKNOWN, drop_follow_ups, pause},
    queue_remark,
};
use crate::{
    Effect,
    task::{CallOutcome, Pause, PauseReason, PendingCall, Purpose, Stage, ToolStatus},
    templates,
};

const DETAIL: &str = "The server was restored from a backup, which knows nothing of what was done after it was taken. \
                      Check that before you go on.";

pub(super) fn hold(task: &mut Deciding<'_>) {
    drop_follow_ups(task, DETAIL);
    if !task.is_live() || (task.spec.purpose == Purpose::Chat && !task.is_replying()) {
        return;
    }
    settle(task, Charge::Reservation, CallOutcome::Lost);
    for PendingCall { call, stage, .. } in task.pending.clone() {
        match stage {
            Stage::Asked { .. } => {}
            Stage::Running { effect, .. } if effect != Effect::ReadOnly => {
                resolve(task, &call, ToolStatus::Unknown, OUTCOME_UNKNOWN);
            }
            _ => resolve(
                task,
                &call,
                ToolStatus::Cancelled,
                "The call was dropped by a restore, and may have run before it.",
            ),
        }
    }
    let cause = Pause { reason: PauseReason::Restored, detail: DETAIL.into() };
    if task.spec.is_reply() {
        return halt::hold(task, cause);
    }
    if !task.spec.is_container() {
        queue_remark(task, templates::RESTORED);
    }
    if task.pause().is_none() {
        pause(task, cause);
    }
}
