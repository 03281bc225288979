//! Works out the next model call: how large it may be, and what it must wait for.

use super::{CallPurpose, Facts, ModelTerms, Pause, PauseReason, Purpose, Reservation, Task, size};
use crate::{
    Credits, StreamId,
    allowance::{Allowance, Headroom, PoolId},
    templates,
};

/// A step with less room than this would only buy a reply that is cut off.
const LEAST_STEP_OUTPUT: u64 = 128;
/// Some providers refuse a smaller limit.
const LEAST_OUTPUT: u64 = 16;
/// What is held back for the closing summary. It gets whatever else is left too.
const CLOSING_OUTPUT: u64 = 400;
/// A model that thinks does so within this limit too.
const SUMMARY_OUTPUT: u64 = 16_000;
/// Room in the closing call for the results or reports that the history has yet to gain.
const UNSEEN_INPUT: u64 = 600;
/// A cap is drawn on for this many calls at once, which spares its owner most of the traffic.
const CALLS_PER_CAP_DRAW: u64 = 8;

/// What must be fetched before a call can be reserved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    Conversation,
    Allowance(Draw),
    /// The idle grants from this task's own budget.
    Recall,
    Slot,
}

/// Totals for the task's account in this epoch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draw {
    pub pool: PoolId,
    pub epoch: u64,
    /// Pays for the smallest useful call.
    pub least: u64,
    /// Pays for the call in full.
    pub wanted: u64,
    pub up_to: u64,
}

pub(super) enum Plan {
    Reserve(Box<Reservation>),
    Wait(Need),
    OutOfBudget,
    /// With the words for people.
    SpendCap(String),
    Capped(Pause),
}

/// A call before its output limit is fixed.
pub(super) struct Sizing {
    purpose: CallPurpose,
    instruction: Option<String>,
    pub input: u64,
    pub least: Credits,
    most: Credits,
    most_output: u64,
}

impl Task {
    /// What the task's next call is waiting for, if it is something that work can bring.
    pub fn need(&self, facts: &Facts) -> Option<Need> {
        match self.plan(facts, facts.terms(self)?) {
            Plan::Wait(Need::Conversation) => Some(Need::Conversation),
            Plan::Wait(need) if self.turn.open && self.pending.is_empty() => Some(need),
            Plan::Wait(_) | Plan::Reserve(_) | Plan::OutOfBudget | Plan::SpendCap(_) | Plan::Capped(_) => None,
        }
    }

    /// Spent or in flight, here or below.
    pub fn committed(&self) -> Credits {
        let reserved = self.call.as_ref().map_or(Credits::ZERO, |call| call.reservation.amount);
        self.spent + reserved + Credits(self.pool.committed())
    }

    fn uncommitted(&self) -> Credits {
        self.spec.budget.map_or(Credits::UNLIMITED, |budget| Credits::whole(budget) - self.committed())
    }

    /// How the budget stands for each descendant that it pays for. `None` if there is no budget.
    pub fn headroom(&self) -> Option<Headroom> {
        let budget = Credits::whole(self.spec.budget?);
        let sharers = self.pool.holders().count().max(self.children.active.len()).max(1) as u64;
        let left = (budget - self.spent - Credits(self.pool.used)).0 / sharers;
        let pool = PoolId::budget(self.spec.stream());
        Some(Headroom { pool, left, is_overdrawn: self.committed() > budget, is_counting: false })
    }

    /// What the task's own budget leaves for steps.
    pub(super) fn left_for_steps(&self, terms: &ModelTerms) -> Credits {
        self.uncommitted() - self.holdback(terms)
    }

    /// What the agent's spend cap leaves of this turn.
    pub(super) fn left_of_turn(&self, facts: &Facts) -> Credits {
        let cap = facts.definition().and_then(|agent| agent.spend_cap);
        cap.map_or(Credits::UNLIMITED, |cap| Credits::whole(cap) - self.turn.spent)
    }

    /// What the project's default budget leaves of a chat's or a query's reply.
    pub(super) fn left_of_reply(&self, facts: &Facts) -> Credits {
        if !self.spec.is_reply() {
            return Credits::UNLIMITED;
        }
        let budget = Credits::whole(facts.project.default_budget);
        self.reply.share.map_or(budget, |share| share.min(budget)) - self.reply.spent
    }

    /// How many whole credits the task's own budget lacks for another step.
    pub(super) fn shortfall(&self, facts: &Facts) -> Option<u64> {
        let terms = facts.terms(self)?;
        let needed = self.committed() + self.size(terms, self.next_purpose(terms)).least + self.holdback(terms);
        needed.rounded_up().checked_sub(self.spec.budget?).filter(|short| *short > 0)
    }

    /// The most that descendants may have committed.
    pub(super) fn pool_limit(&self, facts: Option<&Facts>) -> u64 {
        let Some(budget) = self.spec.budget.map(Credits::whole) else { return u64::MAX };
        let held_back = facts.and_then(|facts| facts.terms(self)).map_or(Credits::ZERO, |terms| self.holdback(terms));
        let own = self.committed() - Credits(self.pool.committed());
        (budget - own - held_back.min(Credits(budget.0 / 3))).0
    }

    /// The shared limits that each call draws on.
    pub(super) fn pools<'a>(&'a self, facts: &'a Facts) -> impl Iterator<Item = PoolId> + 'a {
        let funders = self.spec.lineage().into_iter().flat_map(|lineage| &lineage.funders);
        let budgets = funders.map(|funder| PoolId::budget(StreamId::task(&self.spec.host.project, *funder)));
        budgets.chain(facts.caps.iter().map(|cap| cap.pool.clone()))
    }

    /// Whether the task has its share of `pool`, and is drawing on a later one for the same call. All tasks draw in one
    /// order, so one of them gets through. If they gave way here, they could take from each other for ever.
    pub(super) fn has_drawn_for_next_call(&self, pool: &PoolId, facts: &Facts) -> bool {
        let is_preparing = self.is_due() && self.turn.back_off.is_none();
        let Some(Need::Allowance(next)) = self.need(facts).filter(|_| is_preparing) else { return false };
        self.pools(facts).take_while(|earlier| *earlier != next.pool).any(|earlier| earlier == *pool)
    }

    /// A likely size of the next prompt in tokens, as opposed to its bound.
    pub(super) fn estimated_prompt(&self) -> u64 {
        self.context.measured_tokens.saturating_add(self.context.unmeasured_bytes.div_ceil(3))
    }

    /// What is kept for the closing summary.
    fn holdback(&self, terms: &ModelTerms) -> Credits {
        let Some(budget) = self.spec.budget.filter(|_| self.gives_closing_summary()) else { return Credits::ZERO };
        let unseen = UNSEEN_INPUT * (1 + self.children.running().count() as u64);
        let output = terms.prices.output.times(CLOSING_OUTPUT.min(terms.max_output_tokens));
        let output = output.min(Credits(Credits::whole(budget).0 / 10));
        terms.prices.worst_case(self.estimated_prompt().saturating_add(unseen), LEAST_OUTPUT) + output
    }

    fn gives_closing_summary(&self) -> bool {
        matches!(self.spec.purpose, Purpose::Goal | Purpose::Lead | Purpose::Child(_))
    }

    fn next_purpose(&self, terms: &ModelTerms) -> CallPurpose {
        let room_for_reply = terms.max_output_tokens.min(terms.context_tokens / 4);
        let is_near_window = self.estimated_prompt().saturating_add(room_for_reply) > terms.context_tokens / 10 * 9;
        let must_summarise = self.context.overflowed || (is_near_window && self.context.replies >= 2);
        if must_summarise { CallPurpose::Summary } else { CallPurpose::Step }
    }

    pub(super) fn size(&self, terms: &ModelTerms, purpose: CallPurpose) -> Sizing {
        let (instruction, least_output, most_output) = match purpose {
            CallPurpose::Step => {
                let least = if self.counts.replies == 0 { LEAST_OUTPUT } else { LEAST_STEP_OUTPUT };
                (None, least, terms.context_tokens.saturating_sub(self.estimated_prompt()).max(2 * LEAST_STEP_OUTPUT))
            }
            CallPurpose::Summary => (
                Some(if self.counts.cut_offs == 0 { templates::SUMMARISE } else { templates::SUMMARISE_SHORTER }),
                LEAST_STEP_OUTPUT,
                (terms.context_tokens / 8).clamp(LEAST_STEP_OUTPUT, SUMMARY_OUTPUT),
            ),
            CallPurpose::Closing => (Some(templates::CLOSING), LEAST_OUTPUT, SUMMARY_OUTPUT),
        };
        let unmeasured = self.context.unmeasured_bytes + instruction.map_or(0, size::of_text);
        let input = self.context.measured_tokens.saturating_add(unmeasured);
        let most_output = most_output.min(terms.max_output_tokens);
        Sizing {
            purpose,
            instruction: instruction.map(str::to_owned),
            input,
            least: terms.prices.worst_case(input, least_output.min(most_output)),
            most: terms.prices.worst_case(input, most_output),
            most_output,
        }
    }

    /// The next call as the task's own budget and spend cap allow it, and what they leave for it.
    fn afford(&self, facts: &Facts, terms: &ModelTerms) -> Result<(Sizing, Credits), Plan> {
        let call = self.size(terms, self.next_purpose(terms));
        let uncommitted = self.uncommitted();
        let mut available = self.left_for_steps(terms);
        if available < call.least {
            if self.pool.holders().next().is_some() {
                return Err(Plan::Wait(Need::Recall));
            }
            if self.counts.replies > 0 {
                let closing = self.size(terms, CallPurpose::Closing);
                let can_close = self.gives_closing_summary() && uncommitted >= closing.least;
                return if can_close { Ok((closing, uncommitted)) } else { Err(Plan::OutOfBudget) };
            }
            // Before the first step there is nothing to sum up, so it may use what would be held back.
            available = Some(call.least).filter(|least| *least <= uncommitted).ok_or(Plan::OutOfBudget)?;
        }
        let (of_turn, of_reply) = (self.left_of_turn(facts), self.left_of_reply(facts));
        if of_turn < call.least {
            Err(Plan::SpendCap("The agent's spend cap cannot pay for another step in this turn.".into()))
        } else if of_reply < call.least {
            Err(Plan::SpendCap(format!(
                "This reply has spent {} credits, and its next step needs {}. The project's default budget allows {} \
                 for one message. Write again to go on, or give a task with a budget of its own.",
                self.reply.spent,
                call.least.rounded_up(),
                facts.project.default_budget
            )))
        } else {
            Ok((call, available.min(of_turn).min(of_reply)))
        }
    }

    /// Whether a budget that is small beside one step would be used up before the agent heard of its 80 %.
    pub(super) fn is_on_last_steps(&self, terms: &ModelTerms) -> bool {
        let two_steps = self.size(terms, CallPurpose::Step).least.times(2);
        let is_known = self.counts.replies > 0 && self.pool.holders().next().is_none();
        is_known && self.left_for_steps(terms) < two_steps
    }

    pub(super) fn affords_step(&self, facts: &Facts) -> bool {
        let is_more_than_closing = |(call, _): (Sizing, _)| call.purpose != CallPurpose::Closing;
        facts.terms(self).is_some_and(|terms| self.afford(facts, terms).is_ok_and(is_more_than_closing))
    }

    pub(super) fn plan(&self, facts: &Facts, terms: &ModelTerms) -> Plan {
        let Some((agent, _)) = facts.agent.as_ref().filter(|_| self.context.setup == Some(terms.setup)) else {
            return Plan::Wait(Need::Conversation);
        };
        let (call, mut available) = match self.afford(facts, terms) {
            Ok(afforded) => afforded,
            Err(plan) => return plan,
        };
        available = available.min(call.most);
        for pool in self.pools(facts) {
            let (least, wanted) = if pool.counts_requests() { (1, 1) } else { (call.least.0, available.0) };
            let blank = Allowance::blank(pool.clone(), 0);
            let allowance = self.allowance(&pool).unwrap_or(&blank);
            if allowance.released || (allowance.left() < wanted && !allowance.is_all_there_is) {
                let total = |amount: u64| allowance.used.saturating_add(amount);
                let up_to = total(wanted.saturating_mul(if pool.is_budget() { 1 } else { CALLS_PER_CAP_DRAW }));
                let draw = Draw { pool, epoch: allowance.epoch, least: total(least), wanted: total(wanted), up_to };
                return Plan::Wait(Need::Allowance(draw));
            } else if allowance.left() < least {
                return if pool.is_budget() { Plan::OutOfBudget } else { Plan::Capped(cap_reached(&pool)) };
            } else if !pool.counts_requests() {
                available = available.min(Credits(allowance.left()));
            }
        }
        if facts.free_slot.as_ref() != Some(&terms.name) {
            return Plan::Wait(Need::Slot);
        }
        let max_output_tokens =
            terms.prices.affordable_output(available, call.input).unwrap_or(0).min(call.most_output);
        Plan::Reserve(Box::new(Reservation {
            call: self.counts.calls + 1,
            purpose: call.purpose,
            agent: agent.clone(),
            model: terms.name.clone(),
            provider_model: Some(terms.provider_model.to_string()),
            prices: terms.prices,
            max_input_tokens: call.input,
            max_output_tokens,
            amount: terms.prices.worst_case(call.input, max_output_tokens),
            instruction: call.instruction,
        }))
    }

    /// A cap that cannot pay for the next step, whatever is recalled.
    pub(super) fn exhausted_cap(&self, facts: &Facts) -> Option<Pause> {
        let least = facts.terms(self).map_or(0, |terms| self.size(terms, CallPurpose::Step).least.0);
        let is_short = |cap: &&Headroom| cap.left < if cap.pool.counts_requests() { 1 } else { least };
        facts.caps.iter().find(is_short).map(|cap| cap_reached(&cap.pool))
    }
}

fn cap_reached(pool: &PoolId) -> Pause {
    let period = &pool.period;
    if pool.counts_requests() {
        let detail = format!("The model requests for {period} are used up. Raise daily_requests, or resume tomorrow.");
        return Pause { reason: PauseReason::DailyRequests, detail };
    }
    let whose = match pool.owner.key.parse::<crate::Id>() {
        Ok(_) => "automation's",
        Err(_) if pool.owner.is_workspace_wide() => "workspace's",
        Err(_) => "project's",
    };
    let detail = format!("The {whose} cap for {period} cannot pay for another step. Raise it, or resume next month.");
    Pause { reason: PauseReason::MonthlyCap, detail }
}
