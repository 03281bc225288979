//! The jobs that carry out an actor's owed work: starting them, backing off, and taking their results.

use std::{panic::AssertUnwindSafe, time::Duration};

use actix::{AsyncContext, Context, Handler, Message};
use deskhand_events::{Origin, Refusal};
use futures_util::FutureExt;
use tokio::task::AbortHandle;

use super::{Shell, Waiter};
use crate::runtime::{Behaviour, Job, node::EffectGuard};

const FIRST_BACK_OFF: Duration = Duration::from_millis(10);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(5);

pub(super) struct Running {
    number: u64,
    /// How many runs in a row have got nowhere.
    setbacks: u32,
    resting: bool,
    handle: AbortHandle,
    _effect: Option<EffectGuard>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.handle.abort();
    }
}

struct Finished<A: Behaviour> {
    work: A::Work,
    number: u64,
    /// `None` if the job panicked.
    outcome: Option<Result<Option<A::Command>, Refusal>>,
}

impl<A: Behaviour> Message for Finished<A> {
    type Result = ();
}

impl<A: Behaviour> Shell<A> {
    /// Runs exactly the work that is owed.
    pub(super) fn reconcile(&mut self, mut owed: Vec<A::Work>, ctx: &mut Context<Self>) {
        owed.sort_unstable();
        for work in &owed {
            if !self.jobs.contains_key(work) {
                let job = A::perform(&mut self.actor(), work);
                self.spawn(work, job, (0, false), ctx);
            }
        }
        self.jobs.retain(|work, _| owed.binary_search(work).is_ok());
        let alarm = self.state.alarm();
        if alarm.is_some() || self.alarm.is_some() {
            self.alarm = alarm;
            self.node.alarms().set(&self.stream, alarm);
        }
    }

    /// Alternates between resting and running again.
    pub(super) fn retry(&mut self, work: &A::Work, last: &Running, ctx: &mut Context<Self>) {
        if last.resting {
            let job = A::perform(&mut self.actor(), work);
            self.spawn(work, job, (last.setbacks, false), ctx);
        } else {
            let rest = FIRST_BACK_OFF.saturating_mul(1 << last.setbacks.min(16)).min(LONGEST_BACK_OFF);
            let job = tokio::time::sleep(rest).map(|()| Ok(None)).boxed_local();
            self.spawn(work, job, (last.setbacks.saturating_add(1), true), ctx);
        }
    }

    fn spawn(&mut self, work: &A::Work, job: Job<A>, (setbacks, resting): (u32, bool), ctx: &mut Context<Self>) {
        self.jobs_started += 1;
        let (address, number, finished) = (ctx.address(), self.jobs_started, work.clone());
        let handle = actix::spawn(async move {
            let outcome = AssertUnwindSafe(job).catch_unwind().await.ok();
            address.do_send(Finished::<A> { work: finished, number, outcome });
        });
        let effect = A::is_effect(work).then(|| self.node.effect_guard());
        self.jobs.insert(
            work.clone(),
            Running { number, setbacks, resting, handle: handle.abort_handle(), _effect: effect },
        );
    }
}

impl<A: Behaviour> Handler<Finished<A>> for Shell<A> {
    type Result = ();

    fn handle(&mut self, Finished { work, number, outcome }: Finished<A>, ctx: &mut Context<Self>) {
        if self.jobs.get(&work).is_none_or(|job| job.number != number) {
            return;
        }
        match outcome {
            Some(Ok(command)) => self.handle_command(command, Origin::default(), Waiter::Job(work), ctx),
            Some(Err(refusal)) => self.conclude(Err(refusal), Waiter::Job(work), ctx),
            None => self.stop(ctx),
        }
    }
}
