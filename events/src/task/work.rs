//! What a task owes, as a function of its state alone.

use std::collections::BTreeSet;

use chrono::TimeDelta;

use super::{
    CardKind, Child, FollowUp, Lineage, Mode, OnFailure, Orders, OrdersMark, Purpose, Report, Role, Spec, Stage,
    Status, Task, evolve::FILES_LISTED,
};
use crate::{Credits, Id, Time, allowance::PoolId, fill, templates};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    /// Fetch whatever the next model call [needs](Task::need).
    Prepare,
    CallModel {
        call: u64,
    },
    RunTool {
        call: u64,
        call_id: String,
    },
    Direct {
        child: Id,
        version: u64,
    },
    Report {
        dispatch: u32,
    },
    /// Have the parent pause too, for a cause that was met under this version of its orders.
    ReportPause {
        version: u64,
    },
    /// Notice a change to the files that this sign-off card pins.
    WatchFiles {
        card: Id,
    },
    /// Tell a pool's owner what a released allowance was used for.
    Return {
        pool: PoolId,
        epoch: u64,
        used: u64,
    },
    FollowUp {
        id: Id,
    },
}

impl FollowUp {
    pub fn id(&self) -> Id {
        let (Self::Successor { id, .. } | Self::Mention { id, .. }) = self;
        *id
    }
}

impl Task {
    pub(super) fn work(&self) -> Vec<Work> {
        let mut owed = Vec::from_iter(self.call.as_ref().map(|call| Work::CallModel { call: call.reservation.call }));
        let running = self.pending.iter().filter(|pending| matches!(pending.stage, Stage::Running { .. }));
        owed.extend(running.map(|pending| Work::RunTool { call: self.counts.calls, call_id: pending.call.id.clone() }));
        let released = self.allowances.iter().filter(|allowance| allowance.released);
        owed.extend(released.map(|it| Work::Return { pool: it.pool.clone(), epoch: it.epoch, used: it.used }));
        if owed.is_empty() && self.is_due() && self.turn.back_off.is_none() {
            owed.push(Work::Prepare);
        }
        // A report waits for the allowances and for the reports from below, so that a parent which has all reports
        // knows the whole spend and has all its money back.
        if owed.is_empty() && self.children.active.is_empty() && self.owes_report() {
            owed.push(Work::Report { dispatch: self.family.orders.dispatch });
        }
        let orders = self.family.orders;
        if self.spec.lineage().is_some() && !orders.paused && self.pause().is_some_and(|it| it.reason.is_shared()) {
            owed.push(Work::ReportPause { version: orders.version });
        }
        let pinning = self.cards.iter().filter(|card| card.kind == CardKind::SignOff && !card.versions.is_empty());
        owed.extend(pinning.map(|card| Work::WatchFiles { card: card.id }));
        let undirected = self.children.active().filter(|child| child.needs_directing());
        owed.extend(undirected.map(|child| Work::Direct { child: child.request.id, version: child.orders_version }));
        owed.extend(self.follow_ups.front().map(|follow_up| Work::FollowUp { id: follow_up.id() }));
        owed
    }

    /// The same for every run of one tool call, and different for any other call.
    pub fn call_key(&self, call_id: &str) -> Id {
        Id::derive(format_args!("{}/{}/{call_id}", self.spec.id, self.counts.calls))
    }

    /// Whether the task waits for nobody else.
    pub fn is_due(&self) -> bool {
        let waits_on_card = self.pending.iter().any(|pending| matches!(pending.stage, Stage::Asked { .. }));
        self.status == Status::Running && !self.parked && !waits_on_card
    }

    pub(super) fn has_running_tool(&self) -> bool {
        self.pending.iter().any(|pending| matches!(pending.stage, Stage::Running { .. }))
    }

    fn owes_report(&self) -> bool {
        self.ending().is_some() && self.family.reported_dispatch < self.family.orders.dispatch
    }

    pub(super) fn deadline(&self) -> Option<Time> {
        let left = self.spec.lineage()?.time_limit_ms?.saturating_sub(self.busy.total_ms);
        self.busy.running_since?.checked_add_signed(TimeDelta::try_milliseconds(left.try_into().ok()?)?)
    }

    /// What an ended child tells its parent.
    pub fn report(&self) -> Option<Report> {
        let ending = self.ending()?;
        let below = self.children.all.values().filter_map(|child| child.report.as_ref()).map(|report| report.spent);
        Some(Report {
            dispatch: self.family.orders.dispatch,
            outcome: ending.outcome,
            summary: ending.summary.clone(),
            output: ending.output.clone(),
            used_tools: self.family.used_tools,
            consulted: Some(self.family.consulted.lines()),
            proof: None,
            spent: self.spent + below.sum::<Credits>(),
            files: self.files_with_descendants(),
        })
    }

    /// The project files that the task has changed, or that its children have reported changing.
    pub(super) fn files_with_descendants(&self) -> BTreeSet<String> {
        let below = self.children.all.values().filter_map(|child| child.report.as_ref()).flat_map(|it| &it.files);
        self.files.iter().chain(below).take(FILES_LISTED).cloned().collect()
    }

    pub fn orders_for(&self, child: Id) -> Option<Orders> {
        let child = self.children.all.get(&child)?;
        let mark = OrdersMark {
            version: child.orders_version,
            dispatch: child.dispatch,
            paused: self.pause_requested || self.pause().is_some(),
            goal_edits: self.family.goal_edits,
        };
        let (feedback, edited_goal) = (child.feedback.clone(), self.family.edited_goal.clone());
        Some(Orders { mark, spec: self.spec_of(child), feedback, stopped: child.cancelled, edited_goal })
    }

    fn spec_of(&self, child: &Child) -> Spec {
        let (spec, request) = (&self.spec, &child.request);
        let above = spec.lineage();
        let then = |list: Option<&Vec<Id>>, add: bool| {
            list.into_iter().flatten().copied().chain(add.then_some(spec.id)).collect()
        };
        let lineage = Lineage {
            role: request.role,
            ancestors: then(above.map(|above| &above.ancestors), true),
            // The root always pays, because it can be given a budget later.
            funders: then(above.map(|above| &above.funders), above.is_none() || spec.budget.is_some()),
            agents: above.into_iter().flat_map(|above| &above.agents).chain(&spec.agent).cloned().collect(),
            time_limit_ms: request.time_limit_ms,
            output_schema: request.output_schema.clone(),
        };
        let inherited = request.authority(spec).levels_down(1);
        let briefing = (request.role == Role::Member).then(|| {
            let part_of = fill(templates::PART_OF, &[("goal", &spec.goal)]);
            spec.briefing.iter().fold(part_of, |text, briefing| format!("{text}\n\n{briefing}"))
        });
        Spec {
            id: request.id,
            purpose: Purpose::Child(Box::new(lineage)),
            goal: request.brief.clone(),
            session: spec.session.clone(),
            host: spec.host.clone(),
            agent: (request.role != Role::Container).then(|| request.agent.clone()),
            runner: spec.runner.clone(),
            budget: request.budget,
            on_failure: OnFailure::Explore,
            mode: Mode::Goal,
            max_turns: None,
            limits: spec.limits,
            capability: request.capability.as_ref().map_or(inherited.clone(), |asked| inherited.narrowed_by(asked)),
            source: spec.source.clone(),
            briefing,
            rerun: spec.rerun.clone(),
        }
    }
}
