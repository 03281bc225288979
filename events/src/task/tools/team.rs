//! A lead's rounds: `assign` and `review`.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{Done, Tried, check_text};
use crate::{
    Id, Name, fill,
    task::{
        ChildRequest, Event, Facts, Judgement, MAX_TEXT_CHARACTERS, Outcome, Role, Verdict,
        rules::{Deciding, check_send_back, check_spawn},
    },
    templates,
};

/// How often one assignment can be sent out.
const MAX_DISPATCHES: u32 = 3;
const PARKED: &str = "You will be woken when all the reports are in.";

/// Give members their briefs. They work in parallel, and you sleep until all their reports are in. A member takes one
/// brief at a time.
#[derive(Deserialize, ToSchema)]
pub(super) struct Assign {
    assignments: Vec<Assignment>,
}

#[derive(Deserialize, ToSchema)]
struct Assignment {
    /// A member's name.
    member: String,
    /// What to find and report, in full sentences. It must make sense by itself.
    brief: String,
}

/// Give a verdict on each report that you have read. accept keeps it, revise sends the member back to work (twice at
/// most), and drop discards it.
#[derive(Deserialize, ToSchema)]
pub(super) struct Review {
    verdicts: Vec<Said>,
}

#[derive(Deserialize, ToSchema)]
struct Said {
    /// Whose report it is.
    member: String,
    verdict: Verdict,
    /// What is missing or wrong. Required with revise.
    feedback: Option<String>,
}

fn join<'a>(names: impl Iterator<Item = &'a Name>) -> String {
    names.map(Name::as_str).collect::<Vec<_>>().join(", ")
}

pub(super) fn assign(task: &mut Deciding<'_>, Assign { assignments }: Assign, facts: &Facts) -> Tried {
    let channel = facts.channel.as_ref().ok_or("The channel is gone.")?;
    let mut requests: Vec<ChildRequest> = Vec::new();
    for Assignment { member, brief } in assignments {
        let Some(member) = channel.members.iter().find(|name| name.as_str() == member.trim_start_matches('@')) else {
            return Err(format!("{member:?} is not a member. The members are: {}.", join(channel.members.iter())));
        };
        if requests.iter().any(|request| request.agent == *member) {
            return Err(format!("{member} is named twice. Give each member one brief."));
        } else if task.children.assignments.contains_key(member) {
            return Err(format!("{member} already has an assignment. Wait for its report and review it first."));
        }
        let id = Id::derive(format_args!("{}/{member}", task.new_id()));
        let request = ChildRequest::new(id, member.clone(), brief, Role::Member);
        let request = ChildRequest { time_limit_ms: Some(channel.member_timeout_ms()), ..request };
        check_spawn(task, &request, requests.len(), facts).map_err(|refusal| refusal.detail)?;
        requests.push(request);
    }
    if requests.is_empty() {
        return Err(format!("Give at least one assignment. The members are: {}.", join(channel.members.iter())));
    }
    let members = join(requests.iter().map(|request| &request.agent));
    start_round(task);
    for request in requests {
        task.emit(Event::ChildAssigned(Box::new(request)));
    }
    Ok(Done::Said(format!("Round {}: assigned to {members}. {PARKED}", task.children.round)))
}

fn start_round(task: &mut Deciding<'_>) {
    if !task.children.running().any(|child| child.request.role == Role::Member) {
        task.emit(Event::RoundStarted);
    }
    if !task.parked {
        task.emit(Event::TaskParked);
    }
}

pub(super) fn review(task: &mut Deciding<'_>, Review { verdicts: said }: Review, facts: &Facts) -> Tried {
    let mut verdicts: Vec<Judgement> = Vec::new();
    let mut remarks = Vec::new();
    for said in said {
        let judgement = judge(task, said, &mut remarks, facts)?;
        if verdicts.iter().any(|earlier| earlier.child == judgement.child) {
            return Err(format!("{} is named twice. Give each report one verdict.", judgement.member));
        }
        verdicts.push(judgement);
    }
    if verdicts.is_empty() {
        return Err("Give at least one verdict.".into());
    }
    let round = task.children.round;
    let accepted = join(verdicts.iter().filter(|it| it.verdict == Verdict::Accept).map(|it| &it.member));
    task.emit(Event::ReportsReviewed { verdicts: verdicts.clone() });
    for Judgement { child, feedback, .. } in verdicts.into_iter().filter(|it| it.verdict == Verdict::Revise) {
        start_round(task);
        task.emit(Event::ChildSentBack { child, feedback: feedback.unwrap_or_default() });
    }
    let next = match task.children.assignments.len() {
        _ if task.parked => PARKED.to_owned(),
        0 if !accepted.is_empty() && task.files_with_descendants().is_empty() => {
            fill(templates::WRITE_UP, &[("members", &accepted)])
        }
        0 => "Assign more work, or call finish.".to_owned(),
        _ => format!("Still open: {}.", join(task.children.assignments.keys())),
    };
    remarks.push(next);
    Ok(Done::Said(format!("The verdicts of round {round} are recorded. {}", remarks.join(" "))))
}

fn judge(task: &Deciding<'_>, said: Said, remarks: &mut Vec<String>, facts: &Facts) -> Result<Judgement, String> {
    let children = &task.children;
    let assignment = children.assignments.get(said.member.trim_start_matches('@'));
    let Some(child) = assignment.and_then(|id| children.all.get(id)) else {
        let open = if children.assignments.is_empty() { "none".into() } else { join(children.assignments.keys()) };
        return Err(format!("{:?} has no report to review. Open: {open}.", said.member));
    };
    let member = child.request.agent.clone();
    // A verdict is bound to the report that the lead has read.
    let Some(report) = child.report.as_ref().filter(|_| !children.unread.contains(&child.request.id)) else {
        return Err(format!(
            "You have not had the report of {member} yet, or not all of it. No verdict was recorded. Review only \
             those that you have read, or end your turn to wait."
        ));
    };
    let mut verdict = said.verdict;
    match verdict {
        Verdict::Accept if report.outcome != Outcome::Done => {
            verdict = Verdict::Drop;
            remarks.push(format!("{member} did not finish, so its report is dropped, not accepted."));
        }
        Verdict::Revise => {
            check_text("feedback", said.feedback.as_deref().unwrap_or_default(), MAX_TEXT_CHARACTERS)?;
            check_send_back(child).map_err(|refusal| refusal.detail)?;
            if child.dispatch >= MAX_DISPATCHES {
                return Err(format!("{member} has been sent out {MAX_DISPATCHES} times. Accept or drop its report."));
            } else if !facts.project.delegation {
                return Err("An admin has switched delegation off, so nothing can be sent back.".into());
            }
        }
        Verdict::Accept | Verdict::Drop => {}
    }
    Ok(Judgement { child: child.request.id, member, dispatch: report.dispatch, verdict, feedback: said.feedback })
}
