//! How each event changes a task.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{
    AfterFailure, AnsweredCard, Approval, Author, CallInFlight, CallOutcome, CallPurpose, CardDecision, CardKind,
    Child, Cleared, Event, FollowUp, Judgement, Note, PauseReason, PendingCall, Purpose, ReplySpend, Role, Settlement,
    Spec, Stage, Status, TASK_START, Task, TodoPhase, ToolOutcome, ToolStatus, TurnEnd, Verdict, Warning, size,
    state::{Context, Stopwatch, Trouble, Turn},
    tools::OwnTool,
};
use crate::{
    Credits, Effect, Reply, Stamp, Wait,
    allowance::{Allowance, PoolId},
    shorten,
};

const RECENT_CALLS_KEPT: usize = 16;
const ANSWERS_KEPT: usize = 32;
/// A container's driver reads each answer some time after it is given.
pub(super) const CONTAINER_CARDS: usize = 256;
pub(super) const FILES_LISTED: usize = 1000;
const LAST_WORDS_KEPT: usize = 2000;

pub(super) fn evolve(task: &mut Task, event: &Event, stamp: &Stamp<'_>) {
    match event {
        Event::TaskStarted(spec) => {
            task.spec = Arc::new(Spec::clone(spec));
            task.budget_as_set = spec.budget;
            task.parked = spec.is_container();
            task.started_at = stamp.at;
            task.begin_reply();
            task.set_status(Status::Running, stamp);
        }
        Event::SlotTaken { claim } => task.claim = *claim,
        Event::TaskEdited { goal, budget, budget_as_set, on_failure } => {
            if task.spec.budget != *budget {
                task.warned.remove(&Warning::Budget);
            }
            let spec = Arc::make_mut(&mut task.spec);
            (spec.budget, spec.on_failure, task.budget_as_set) = (*budget, *on_failure, *budget_as_set);
            if let Some(goal) = goal {
                let old = std::mem::replace(&mut spec.goal, goal.clone());
                task.original_goal.get_or_insert(old);
                task.contract.signed_off = false;
                task.pass_edit_down(goal);
            }
        }
        Event::RunnerChanged { runner } => {
            Arc::make_mut(&mut task.spec).runner = runner.clone();
            task.children.redirect(false);
        }
        Event::BudgetAdded { credits } => {
            let budget = &mut Arc::make_mut(&mut task.spec).budget;
            *budget = budget.map(|budget| budget.saturating_add(*credits));
            task.warned.remove(&Warning::Budget);
        }
        Event::PauseRequested => {
            task.pause_requested = true;
            task.children.redirect(false);
        }
        Event::TaskPaused(pause) => {
            if !task.pause_requested {
                task.children.redirect(false);
            }
            task.set_status(Status::Paused(pause.clone()), stamp);
        }
        Event::TaskResumed => task.resumed(stamp),
        Event::TaskEnded(ending) => {
            task.children.redirect(true);
            task.parked = false;
            task.set_status(Status::Ended(ending.clone()), stamp);
        }
        Event::TaskCleared { superseded } => {
            task.cleared = Some(if *superseded { Cleared::Superseded } else { Cleared::ByPerson });
        }
        Event::TaskErased => {
            task.is_erased = task.spec.purpose != Purpose::Chat;
            task.context = Context { from_revision: stamp.revision, ..Context::default() };
            task.last_words.clear();
            task.recent_calls.clear();
        }
        Event::TaskParked => task.parked = true,
        Event::TaskWoken => {
            task.parked = false;
            task.turn.end = None;
            if task.spec.purpose == Purpose::Chat {
                task.reset_streaks();
                task.reset_limits();
            }
            task.begin_reply();
        }
        Event::Warned { about } => drop(task.warned.insert(*about)),

        Event::NoteQueued(note) => task.notes.push(note.clone()),
        Event::NoteWithdrawn { note } => task.notes.retain(|queued| queued.id != *note),
        Event::Told { text, notes } => {
            let read: Vec<_> = task.notes.extract_if(.., |note| notes.contains(&note.id)).collect();
            task.turn.hops = read.iter().map(|note| note.hops).max().unwrap_or(task.turn.hops);
            task.turn.just_repeated = false;
            read.iter().for_each(|note| task.fund_reply(note));
            task.history_grew(size::of_text(text));
        }
        Event::DecisionsPinned { version } => task.context.decisions = *version,
        Event::TimeTold => task.context.dated = stamp.at,
        Event::ConversationOpened(conversation) => {
            let context = &mut task.context;
            context.dated = stamp.at;
            (context.setup, context.from_revision) = (Some(conversation.setup), conversation.from_revision);
            context.measured_tokens = 0;
            context.unmeasured_bytes = size::of_start(conversation) + context.history_bytes;
        }
        Event::ConversationClosed => task.context.setup = None,
        Event::HistorySummarised { summary, from_revision } => {
            let context = &mut task.context;
            let keeps_last_step = *from_revision <= context.last_reply_revision;
            context.history_bytes = if keeps_last_step { context.last_step_bytes } else { 0 };
            context.replies = keeps_last_step.into();
            (context.setup, context.summary, context.overflowed) = (None, Some(summary.clone()), false);
            context.from_revision = *from_revision;
            if !keeps_last_step && task.children.showing.take().is_some() {
                task.children.overflows += 1;
            }
        }

        Event::TurnStarted => task.turn = Turn { open: true, hops: task.turn.hops, ..Turn::default() },
        Event::TurnEnded { reason, detail } => task.turn_ended(*reason, detail.clone()),
        Event::RetryDue => task.turn.back_off = None,
        Event::CallReserved(reservation) => {
            if task.spec.agent.as_ref() != Some(&reservation.agent) {
                Arc::make_mut(&mut task.spec).agent = Some(reservation.agent.clone());
            }
            task.counts.calls = reservation.call;
            task.call = Some(CallInFlight { reservation: (**reservation).clone(), since: stamp.at });
        }
        Event::CallSettled(settlement) => task.call_settled(settlement, stamp),
        Event::ToolStarted { call_id, effect, .. } => {
            task.contract.verified &= *effect != Effect::Outside;
            if let Some(pending) = task.pending.iter_mut().find(|pending| pending.call.id == *call_id) {
                let earlier_runs = if let Stage::Running { runs, .. } = pending.stage { runs } else { 0 };
                pending.stage = Stage::Running { effect: *effect, runs: earlier_runs + 1 };
            }
        }
        Event::ToolFinished(outcome) => task.tool_finished(outcome, stamp),

        Event::CardOpened { card, call_id } => {
            if let Some(pending) = task.pending.iter_mut().find(|pending| Some(&pending.call.id) == call_id.as_ref()) {
                pending.stage = Stage::Asked { card: card.id };
            }
            task.contract.signed_off &= card.kind != CardKind::SignOff;
            task.cards.push((**card).clone());
        }
        Event::CardAnswered { card, answer } => {
            task.card_answered(AnsweredCard { card: *card, answer: answer.clone(), by: stamp.by.person().cloned() });
        }
        Event::CardWithdrawn { card } => task.cards.retain(|open| open.id != *card),
        Event::SignOffLapsed { .. } => task.contract.signed_off = false,

        Event::RoundStarted => task.children.round += 1,
        Event::ChildAssigned(request) => {
            let children = &mut task.children;
            if request.role == Role::Member {
                children.assignments.insert(request.agent.clone(), request.id);
            }
            let child = Child {
                request: (**request).clone(),
                number: children.all.len() + 1,
                round: children.round,
                dispatch: 1,
                feedback: None,
                report: None,
                verdict: None,
                cancelled: false,
                orders_version: 1,
                directed_version: 0,
                earlier: Vec::new(),
            };
            children.all.insert(request.id, Arc::new(child));
            children.active.insert(request.id);
        }
        Event::ChildSentBack { child, feedback } => {
            let round = task.children.round;
            task.children.unread.retain(|unread| unread != child);
            task.children.read_up_to.take_if(|(partly_read, _)| partly_read == child);
            task.children.change(*child, |child| child.send_back(round, feedback));
        }
        Event::ChildCancelled { child } => task.children.change(*child, |child| {
            child.cancelled = true;
            child.orders_version += 1;
        }),
        Event::ChildDirected { child, version } => {
            task.children.change(*child, |child| child.directed_version = *version);
        }
        Event::ChildReported { child, report, .. } => {
            task.children.tools_used_since_review |= report.used_tools;
            task.family.used_tools |= report.used_tools;
            if task.children.all.get(child).is_some_and(|child| child.request.role.is_read()) {
                task.children.unread.push(*child);
            }
            task.children.change(*child, |child| child.report = Some((**report).clone()));
        }
        Event::ReportsRead => task.children.unread.clear(),
        Event::ReportsShown(showing) => task.children.showing = Some(showing.clone()),
        Event::ReportsReviewed { verdicts } => task.reviewed(verdicts),
        Event::OrdersTaken { mark, edited_goal } => {
            if mark.dispatch > task.family.orders.dispatch {
                (task.family.used_tools, task.busy) = (false, Stopwatch::default());
            }
            task.family.orders = *mark;
            if let Some(goal) = edited_goal {
                task.pass_edit_down(goal);
            }
        }
        Event::ReportDelivered { dispatch } => task.family.reported_dispatch = *dispatch,

        Event::PoolChanged(change) => task.pool.evolve(change),
        Event::AllowanceGranted { pool, granted, is_all_there_is } => {
            let allowance = task.allowance_mut(pool);
            (allowance.granted, allowance.is_all_there_is) = (*granted, *is_all_there_is);
        }
        Event::AllowanceReleased { pool } => task.allowance_mut(pool).released = true,
        Event::AllowanceReturned { pool } => {
            let allowance = task.allowance_mut(pool);
            *allowance = Allowance::blank(pool.clone(), allowance.epoch + 1);
        }

        Event::RequirementsSet { requirements } => task.contract.requirements.clone_from(requirements),
        Event::TodosUpdated { todos } => {
            let completed = task.contract.newly_completed(todos);
            task.contract.verified |= completed.iter().any(|(todo, _)| todo.phase == TodoPhase::Verify);
            task.contract.todos.clone_from(todos);
        }
        Event::ProgressSet(progress) => task.progress = Some((**progress).clone()),
        Event::UserNotified(_) | Event::ChoiceMade { .. } => {}

        Event::FollowUpOwed(follow_up) => {
            if let FollowUp::Mention { .. } = follow_up {
                task.reply.share = Some(task.reply.spent);
            }
            task.follow_ups.push_back(follow_up.clone());
        }
        Event::FollowUpDone { .. } => drop(task.follow_ups.pop_front()),
    }
    let is_running = task.status == Status::Running;
    task.worked.run_while(is_running, stamp.at);
    if task.spec.lineage().is_some() {
        let waits = !task.cards.is_empty() || task.parked || task.turn.back_off.is_some();
        task.busy.run_while(is_running && !waits, stamp.at);
    }
}

impl Task {
    fn set_status(&mut self, status: Status, stamp: &Stamp<'_>) {
        (self.status, self.changed_at, self.pause_requested) = (status, stamp.at, false);
    }

    fn resumed(&mut self, stamp: &Stamp<'_>) {
        if self.pause().is_some_and(|pause| pause.reason == PauseReason::Limit) {
            self.reset_limits();
        }
        if let Some(outcome) = self.outcome() {
            if self.spec.max_turns.is_some_and(|most| self.counts.turns >= most) {
                self.counts.turns = 0;
            }
            if outcome == super::Outcome::Done {
                (self.contract.signed_off, self.contract.verified) = (false, false);
            }
            self.parked = self.spec.is_container();
            self.recent_calls.clear();
        }
        self.reset_streaks();
        (self.cleared, self.turn.end) = (None, None);
        self.was_resumed = true;
        self.children.redirect(false);
        self.set_status(Status::Running, stamp);
    }

    fn reset_streaks(&mut self) {
        (self.counts.failed_turns, self.counts.idle_turns, self.children.idle_reviews) = (0, 0, 0);
        (self.counts.wasted_calls, self.counts.stalls, self.counts.cut_offs) = (0, 0, 0);
    }

    /// A chat's reply has only what the notes that it answers bring.
    fn begin_reply(&mut self) {
        if self.spec.purpose == Purpose::Chat {
            self.reply = ReplySpend { share: Some(Credits::ZERO), ..ReplySpend::default() };
        }
    }

    fn fund_reply(&mut self, note: &Note) {
        let passed_on = note.share.unwrap_or(Credits::UNLIMITED);
        match note.author {
            Author::Person(_) => self.reply = ReplySpend::default(),
            Author::Agent(_) | Author::Runtime => self.reply.share = self.reply.share.map(|share| share + passed_on),
        }
    }

    fn reset_limits(&mut self) {
        (self.counts.actions, self.counts.tokens) = (0, 0);
        self.warned.remove(&Warning::Limits);
    }

    fn pass_edit_down(&mut self, goal: &str) {
        self.family.goal_edits += 1;
        self.family.edited_goal = Some(goal.to_owned());
        self.children.redirect(false);
    }

    fn history_grew(&mut self, bytes: u64) {
        let context = &mut self.context;
        context.unmeasured_bytes += bytes;
        context.history_bytes += bytes;
        context.last_step_bytes += bytes;
        context.ends_with_reply = false;
    }

    fn turn_ended(&mut self, reason: TurnEnd, detail: Option<String>) {
        let counts = &mut self.counts;
        if self.turn.used_tool {
            (counts.idle_turns, counts.failed_turns) = (0, 0);
        }
        match reason {
            TurnEnd::Interrupted => {}
            TurnEnd::Failed => counts.failed_turns += 1,
            TurnEnd::Answered | TurnEnd::Concluded | TurnEnd::SpendCap | TurnEnd::Looping => {
                let waits_on_others = reason == TurnEnd::Concluded || self.children.running().next().is_some();
                counts.idle_turns += u32::from(!self.turn.used_tool && !waits_on_others);
                counts.failed_turns = 0;
                counts.turns += 1;
            }
        }
        self.turn = Turn { hops: self.turn.hops, end: Some((reason, detail)), ..Turn::default() };
    }

    fn call_settled(&mut self, settlement: &Settlement, stamp: &Stamp<'_>) {
        let call = self.call.take();
        self.spent += settlement.cost;
        self.turn.spent += settlement.cost;
        if self.spec.is_reply() {
            self.reply.spent += settlement.cost;
        }
        self.counts.tokens = self.counts.tokens.saturating_add(settlement.usage.total());
        for allowance in self.allowances.iter_mut().filter(|allowance| allowance.granted > 0 && !allowance.released) {
            let used = if allowance.pool.counts_requests() { 1 } else { settlement.cost.0 };
            (allowance.used, allowance.is_all_there_is) = (allowance.used.saturating_add(used), false);
        }
        match &settlement.outcome {
            CallOutcome::Replied(reply) => {
                self.counts.replies += 1;
                self.answered_by.clone_from(&settlement.provider_model);
                let is_empty_summary = settlement.purpose == CallPurpose::Summary && reply.text.trim().is_empty();
                self.counts.cut_offs = if reply.truncated || is_empty_summary { self.counts.cut_offs + 1 } else { 0 };
                (self.turn.attempts, self.turn.trouble) = (0, None);
                (self.counts.wasted_calls, self.counts.stalls) = (0, 0);
                if settlement.purpose == CallPurpose::Step {
                    if !settlement.estimated {
                        (self.context.measured_tokens, self.context.unmeasured_bytes) = (settlement.usage.total(), 0);
                    }
                    self.replied(reply, stamp);
                }
            }
            CallOutcome::Failed { error, next, stalled } => {
                let since = self.turn.trouble.as_ref().map_or(stamp.at, |trouble| trouble.since);
                self.turn.trouble = Some(Trouble { since, error: error.clone(), stalled: *stalled });
                self.counts.wasted_calls += u32::from(settlement.estimated);
                self.counts.stalls += u32::from(*stalled);
                match next {
                    AfterFailure::RetryAt(time) => {
                        self.turn.back_off = Some(Wait { since: stamp.at, until: *time });
                        self.turn.attempts += 1;
                    }
                    AfterFailure::FallBack => {
                        (self.turn.on_fallback, self.turn.attempts) = (true, 0);
                        (self.counts.wasted_calls, self.counts.stalls) = (0, 0);
                    }
                    AfterFailure::Summarise => self.context.overflowed = true,
                    AfterFailure::GiveUp => {}
                }
            }
            CallOutcome::Aborted => {}
            // The server's downtime is not held against a child's time limit.
            CallOutcome::Lost => self.busy.run_while(false, call.map_or(stamp.at, |call| call.since)),
        }
    }

    fn replied(&mut self, reply: &Reply, stamp: &Stamp<'_>) {
        self.context.last_step_bytes = 0;
        self.history_grew(size::of_reply(reply));
        self.context.replies += 1;
        self.children.mark_shown_as_read();
        self.context.last_reply_revision = stamp.revision;
        self.context.ends_with_reply = reply.calls.is_empty();
        self.turn.steps += 1;
        (self.turn.step_is_fresh, self.turn.step_went_awry) = (false, false);
        self.pending = reply
            .calls
            .iter()
            .map(|call| PendingCall { call: call.clone().direct(), stage: Stage::New, approval: None })
            .collect();
        if !reply.text.trim().is_empty() {
            self.last_words = shorten(&reply.text, LAST_WORDS_KEPT);
        }
    }

    fn tool_finished(&mut self, outcome: &ToolOutcome, stamp: &Stamp<'_>) {
        let Some(at) = self.pending.iter().position(|pending| pending.call.id == outcome.result.call_id) else {
            return;
        };
        let PendingCall { call, stage, .. } = self.pending.remove(at);
        self.history_grew(size::of_result(&outcome.result));
        self.counts.actions += 1;
        let own = OwnTool::named(&call.name);
        if let Some(progress) = self.progress.as_mut().filter(|_| own != Some(OwnTool::TaskBoundary)) {
            progress.calls_made += 1;
        }
        self.turn.step_went_awry |= outcome.status != ToolStatus::Ok;
        let ran = matches!(outcome.status, ToolStatus::Ok | ToolStatus::Failed);
        if ran {
            *self.tools_used.entry(call.name.clone()).or_default() += 1;
        }
        let has_read =
            matches!(stage, Stage::Running { effect: Effect::ReadOnly, .. }) && outcome.status == ToolStatus::Ok;
        if has_read && self.spec.lineage().is_some() {
            self.family.consulted.add(&call, &outcome.result.text);
        }
        self.reply.started_task |= call.name == TASK_START && outcome.status == ToolStatus::Ok;
        if let Some(change) = outcome.files.first() {
            (self.contract.verified, self.files_changed_at) = (false, stamp.revision);
            if self.contract.signed_off {
                self.contract.edited = Some(change.path.clone());
            }
        }
        let room = FILES_LISTED.saturating_sub(self.files.len());
        self.files.extend(outcome.files.iter().take(room).map(|change| change.path.clone()));

        let digest = digest([&call.name, &call.arguments, &outcome.result.text]);
        if !self.recent_calls.contains(&digest) {
            let is_use = own.is_none_or(|own| own.counts_as_use() && ran);
            self.turn.step_is_fresh = true;
            self.turn.used_tool |= is_use;
            if self.spec.lineage().is_some() {
                self.family.used_tools |= own.is_none() && ran;
            }
            self.recent_calls.truncate(RECENT_CALLS_KEPT - 1);
            self.recent_calls.push_front(digest);
        }
        if self.pending.is_empty() {
            self.turn.stale_steps = if self.turn.step_is_fresh { 0 } else { self.turn.stale_steps + 1 };
            self.turn.just_repeated = !self.turn.step_is_fresh;
        }
    }

    fn card_answered(&mut self, answered: AnsweredCard) {
        let Some(card) = self.cards.extract_if(.., |open| open.id == answered.card).next() else { return };
        if answered.answer.decision == CardDecision::Approve {
            if card.kind == CardKind::SignOff {
                let contract = &mut self.contract;
                (contract.signed_off, contract.approved, contract.edited) = (true, card.versions, None);
            }
            let asked = Stage::Asked { card: card.id };
            if let Some(pending) = self.pending.iter_mut().find(|pending| pending.stage == asked) {
                pending.stage = Stage::Approved { price: card.price };
                pending.approval =
                    answered.by.clone().zip(card.proposal).map(|(by, content)| Approval { by, content }.into());
            }
        }
        self.answered.truncate(if card.tool.is_none() { CONTAINER_CARDS } else { ANSWERS_KEPT } - 1);
        self.answered.push_front(answered);
    }

    fn reviewed(&mut self, verdicts: &[Judgement]) {
        let children = &mut self.children;
        let accepted = verdicts.iter().any(|judgement| judgement.verdict == Verdict::Accept);
        children.tools_used_since_review |= accepted;
        // The reviews of a round that is read in parts count as one.
        if !children.have_news() {
            let moved = std::mem::take(&mut children.tools_used_since_review);
            children.idle_reviews = if moved { 0 } else { children.idle_reviews + 1 };
        }
        for judgement in verdicts {
            children.change(judgement.child, |child| child.verdict = Some(judgement.verdict));
            if judgement.verdict != Verdict::Revise {
                children.assignments.remove(&judgement.member);
            }
        }
    }

    fn allowance_mut(&mut self, pool: &PoolId) -> &mut Allowance {
        self.allowances.retain(|old| old.pool.owner != pool.owner || old.pool.period >= pool.period || !old.is_blank());
        let at = self.allowances.iter().position(|allowance| allowance.pool == *pool).unwrap_or_else(|| {
            self.allowances.push(Allowance::blank(pool.clone(), 0));
            self.allowances.len() - 1
        });
        &mut self.allowances[at]
    }
}

fn digest(parts: [&String; 3]) -> u32 {
    let hash = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0])).finalize();
    u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])
}
