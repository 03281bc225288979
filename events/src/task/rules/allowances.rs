//! What a task does about its allowances when a limit, or the task itself, has changed.

use super::Deciding;
use crate::{
    allowance::Allowance,
    task::{Event, Facts},
};

/// A call that began before a cap was set is charged to it all the same. The cap's count opens the account.
pub(super) fn cover_call_in_flight(task: &mut Deciding<'_>, facts: &Facts) {
    let Some(reserved) = task.call.as_ref().map(|call| call.reservation.amount) else { return };
    for pool in facts.caps.iter().filter(|cap| cap.is_counting).map(|cap| cap.pool.clone()) {
        if task.allowance(&pool).is_none_or(Allowance::is_blank) {
            let granted = if pool.counts_requests() { 1 } else { reserved.0 };
            task.emit(Event::AllowanceGranted { pool, granted, is_all_there_is: false });
        }
    }
}

/// Gives back what was drawn ahead from a limit that has since been lowered.
pub(super) fn release_overdrawn(task: &mut Deciding<'_>, facts: &Facts) {
    let recalling = facts.caps.iter().chain(&facts.funders).filter(|limit| limit.is_overdrawn || limit.is_counting);
    let recalled = Vec::from_iter(recalling.map(|limit| &limit.pool));
    release(task, |allowance| allowance.left() > 0 && recalled.contains(&&allowance.pool));
}

/// Gives back what a resting task holds, and what belongs to a past period or a lifted cap.
pub(super) fn release_unneeded(task: &mut Deciding<'_>, facts: &Facts) {
    let needed = Vec::from_iter(task.pools(facts).filter(|_| task.is_due()));
    release(task, |allowance| !needed.contains(&allowance.pool));
}

fn release(task: &mut Deciding<'_>, goes: impl Fn(&Allowance) -> bool) {
    let held = task.allowances.iter().filter(|it| task.call.is_none() && !it.is_blank() && !it.released && goes(it));
    for pool in Vec::from_iter(held.map(|allowance| allowance.pool.clone())) {
        task.emit(Event::AllowanceReleased { pool });
    }
}
