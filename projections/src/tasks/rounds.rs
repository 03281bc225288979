//! A team's rounds, as its bar shows them.

use std::collections::BTreeMap;

use deskhand_events::{
    Credits, Id, Name, shorten,
    task::{Child, Role, SentBack, State, Verdict},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::family::{self, Family};

/// Past this, the briefs, feedback and reports on one bar each get an equal share of it.
const MAX_CHARACTERS: usize = 1_000_000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Round {
    pub number: u32,
    pub assignments: Vec<Assignment>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Assignment {
    pub task: Id,
    pub member: Name,
    pub brief: String,
    /// How often it had been sent out by this round.
    pub attempt: u32,
    /// What it was sent back with for this attempt.
    pub feedback: Option<String>,
    pub state: State,
    pub report: Option<String>,
    pub verdict: Option<Verdict>,
    /// Spent in this round.
    pub credits: f64,
    /// The brief, feedback or report was cut to keep a large team's bar small. The team's timeline has them whole.
    pub shortened: bool,
}

/// One time that an assignment was sent out.
struct Attempt<'a> {
    child: &'a Child,
    round: u32,
    number: u32,
    feedback: Option<&'a str>,
    state: State,
    report: Option<&'a str>,
    verdict: Option<Verdict>,
    spent: Credits,
}

pub(super) fn rounds(family: &Family<'_>) -> Vec<Round> {
    let members = family::children(family.top).into_iter().filter(|child| child.request.role == Role::Member);
    let attempts: Vec<_> = members.flat_map(|child| attempts(family, child)).collect();
    let lengths: Vec<_> = attempts.iter().flat_map(Attempt::texts).map(|text| text.chars().count()).collect();
    let share = (lengths.iter().sum::<usize>() > MAX_CHARACTERS).then(|| MAX_CHARACTERS / lengths.len());
    let mut rounds = BTreeMap::<_, Vec<_>>::new();
    for attempt in attempts {
        rounds.entry(attempt.round).or_default().push(attempt.shown(share));
    }
    rounds.into_iter().map(|(number, assignments)| Round { number, assignments }).collect()
}

fn attempts<'a>(family: &Family<'_>, child: &'a Child) -> Vec<Attempt<'a>> {
    let (mut attempts, mut spent_before) = (Vec::new(), Credits::ZERO);
    for SentBack { round, feedback, report } in &child.earlier {
        attempts.push(Attempt {
            child,
            round: *round,
            number: report.dispatch,
            feedback: feedback.as_deref(),
            state: report.outcome.state(),
            report: Some(&report.summary),
            verdict: Some(Verdict::Revise),
            spent: report.spent - spent_before,
        });
        spent_before = report.spent;
    }
    let running = || family.get(child.request.id).map(|task| task.state.state());
    let state = match &child.report {
        Some(report) => report.outcome.state(),
        // A member that was sent back still shows its last ending until its new orders arrive.
        None => running().filter(|state| state.is_live() || child.cancelled).unwrap_or(State::Working),
    };
    attempts.push(Attempt {
        child,
        round: child.round,
        number: child.dispatch,
        feedback: child.feedback.as_deref(),
        state,
        report: child.report.as_ref().map(|report| report.summary.as_str()),
        verdict: child.verdict,
        spent: family.spent_by(child) - spent_before,
    });
    attempts
}

impl Attempt<'_> {
    fn texts(&self) -> impl Iterator<Item = &str> {
        [Some(self.child.request.brief.as_str()), self.feedback, self.report].into_iter().flatten()
    }

    /// With at most `share` characters of each text.
    fn shown(&self, share: Option<usize>) -> Assignment {
        let request = &self.child.request;
        let show = |text: &str| share.map_or_else(|| text.to_owned(), |most| shorten(text, most));
        Assignment {
            task: request.id,
            member: request.agent.clone(),
            brief: show(&request.brief),
            attempt: self.number,
            feedback: self.feedback.map(show),
            state: self.state,
            report: self.report.map(show),
            verdict: self.verdict,
            credits: self.spent.as_f64(),
            shortened: share.is_some_and(|most| self.texts().any(|text| text.chars().nth(most).is_some())),
        }
    }
}
