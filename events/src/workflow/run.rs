//! The rules of a run. A step starts once all that it needs has succeeded; a failure holds back only what follows it.
//!
//! Steps start and end only on results of the actor's own work, which has loaded the plan by then. So nothing is left
//! undone when the plan is absent.

use chrono::TimeDelta;

use super::{Command, Event, Facts, Graph, MAX_CONCURRENCY, Phase, Report, Status, StepAction, Ticket, Workflow};
use crate::{Code, Credits, Decision, Refusal, Time, shorten};

const MAX_REPORT_BYTES: usize = 256 << 10;
const MAX_REASON: usize = 2000;

type Run<'a> = Decision<'a, Workflow>;

pub(super) fn decide(run: &mut Run<'_>, command: Command, facts: &Facts) -> Result<(), Refusal> {
    let Some(limits) = run.outline.as_ref().map(|outline| outline.limits) else {
        let Command::Plan(outline) = command else { return Err(Workflow::unknown()) };
        run.emit(Event::WorkflowPlanned(outline));
        return Ok(());
    };
    let graph = || facts.graph.as_deref().ok_or_else(|| Refusal::unavailable("The plan is not loaded yet."));
    let deadline = after(run, limits.timeout_ms);
    let event = match (command, run.status) {
        (Command::Plan(_), _) | (Command::Approve, Status::Approved) | (Command::Cancel, Status::Cancelled) => None,
        (Command::Approve | Command::Run | Command::Resume { .. }, _) if run.by().person().is_none() => {
            return Err(Refusal::forbidden("Only a person can approve, run or resume a workflow."));
        }
        (Command::Approve, Status::Planned) => Some(Event::WorkflowApproved),
        (Command::Run, Status::Approved) | (Command::Resume { .. }, Status::Failed) if !facts.delegation => {
            let detail = "Delegation and workflows are switched off in this project. An admin can switch them on.";
            return Err(Refusal::new(Code::DelegationOff, detail));
        }
        (Command::Run, Status::Approved) => Some(Event::RunStarted { task: run.new_id(), deadline }),
        (Command::Resume { .. }, Status::Failed) if run.task_is_open => {
            return Err(Refusal::unavailable("The run is still ending. Try again in a moment."));
        }
        (Command::Resume { add_budget }, Status::Failed) => {
            Credits::check_whole("add_budget", add_budget)?;
            if add_budget.is_some() && limits.budget.is_none() {
                return Err(Refusal::invalid("This workflow has no budget to add to. Leave add_budget out."));
            }
            Some(Event::RunResumed { deadline, add_budget })
        }
        (Command::Resume { add_budget: None }, Status::Running) => None,
        (Command::Cancel, Status::Planned | Status::Approved | Status::Running | Status::Failed) => {
            Some(Event::RunCancelled { steps: run.active.keys().copied().collect() })
        }
        (Command::Approve | Command::Run | Command::Resume { .. } | Command::Cancel, status) => {
            return Err(wrong_state(status));
        }
        (Command::OpenTask { attempt, refusal }, Status::Running) if attempt == run.attempt && !run.task_is_open => {
            Some(match refusal {
                // A restore refuses it without having the plan.
                Some(reason) => Event::RunFailed { reason },
                None => {
                    let unstarted = |step: &usize| !run.succeeded.contains(*step);
                    let first_steps = graph()?.plan.steps.iter().enumerate().filter(|(_, step)| step.needs.is_empty());
                    Event::RunTaskOpened { ready: first_steps.map(|(index, _)| index).filter(unstarted).collect() }
                }
            })
        }
        (Command::CloseTask { attempt }, status) if status.has_ended() && attempt == run.attempt => {
            run.task_is_open.then_some(Event::RunTaskClosed)
        }
        (Command::OpenTask { .. } | Command::CloseTask { .. }, _) => None,
        (Command::EndStep { ticket, outcome }, _) => match (phase(run, ticket), outcome) {
            (None, _) | (Some(Phase::TimedOut | Phase::Revising { .. }), Ok(_)) => None,
            (Some(_), outcome) => Some(match outcome.and_then(check_size) {
                Ok(report) => success(run, graph()?, ticket.step, report),
                Err(reason) => failure(graph()?, ticket.step, &reason),
            }),
        },
        (Command::RequestChanges { ticket, reviewer, feedback }, _) => (phase(run, ticket) == Some(&Phase::InReview))
            .then_some(Event::ChangesRequested { step: ticket.step, reviewer, feedback }),
        (Command::Revise { ticket, report }, _) => match phase(run, ticket) {
            Some(Phase::Revising { .. }) => Some(reopening(run, graph()?, ticket.step, report)),
            _ => None,
        },
    };
    event.into_iter().for_each(|event| run.emit(event));
    Ok(())
}

pub(super) fn advance(run: &mut Run<'_>, facts: &Facts) {
    if run.status != Status::Running || !run.task_is_open {
        return;
    }
    let now = run.now();
    let is_due = |deadline: Option<Time>| deadline.is_some_and(|deadline| deadline <= now);
    let all_succeeded = run.outline.as_ref().is_some_and(|outline| outline.steps == run.succeeded.len());
    if all_succeeded {
        return run.emit(Event::RunSucceeded);
    }
    if is_due(run.deadline) {
        run.emit(Event::RunTimedOut);
    }
    let in_time = run.active.iter().filter(|(_, active)| active.phase != Phase::TimedOut);
    let late = in_time.filter(|(_, active)| run.out_of_time || is_due(active.deadline));
    for step in late.map(|(step, _)| *step).collect::<Vec<_>>() {
        run.emit(Event::StepTimedOut { step });
    }
    if let Some(graph) = facts.graph.as_deref().filter(|_| !run.out_of_time) {
        start_steps(run, graph, facts.delegation);
    }
    if run.active.is_empty()
        && let Some(reason) = run.failure.clone()
    {
        run.emit(Event::RunFailed { reason });
    }
}

fn start_steps(run: &mut Run<'_>, graph: &Graph, delegation: bool) {
    let limits = graph.plan.limits;
    for (kind, most) in [(&graph.reviews, MAX_CONCURRENCY), (&graph.prompts, limits.max_concurrency)] {
        let running = run.active.keys().filter(|step| kind.contains(**step)).count();
        for _ in running..most {
            let Some(index) = run.ready.first_among(kind) else { break };
            let step = &graph.plan.steps[index];
            let is_review = matches!(step.action, StepAction::Review { .. });
            let task = matches!(step.action, StepAction::Agent { .. }).then(|| run.new_id());
            run.emit(if !delegation && !is_review {
                failure(graph, index, "delegation is switched off in this project. Switch it on, then resume.")
            } else if task.is_some() && limits.max_tasks.is_some_and(|most| run.tasks_created >= most) {
                failure(graph, index, "the run has used all of max_tasks. Plan the workflow again with more.")
            } else {
                let deadline = after(run, step.timeout_ms);
                Event::StepStarted { step: index, name: step.name.clone(), task, is_review, deadline }
            });
        }
    }
}

fn phase(run: &Workflow, ticket: Ticket) -> Option<&Phase> {
    run.active.get(&ticket.step).filter(|_| run.ticket(ticket.step) == Some(ticket)).map(|active| &active.phase)
}

fn success(run: &Workflow, graph: &Graph, step: usize, report: Report) -> Event {
    // From the back, because in a wide join the later steps are the ones still to come.
    let is_free = |next: &usize| {
        graph.plan.steps[*next].needs.iter().rev().all(|need| *need == step || run.succeeded.contains(*need))
    };
    Event::StepSucceeded { step, report, unlocks: graph.dependents[step].iter().copied().filter(is_free).collect() }
}

fn failure(graph: &Graph, step: usize, reason: &str) -> Event {
    Event::StepFailed { step, name: graph.plan.steps[step].name.clone(), reason: shorten(reason, MAX_REASON) }
}

fn reopening(run: &Run<'_>, graph: &Graph, step: usize, report: Report) -> Event {
    let review = &graph.plan.steps[step];
    let revised = graph.plan.revised_by(step);
    match check_size(report) {
        Ok(report) => Event::ReviewReopened { step, revised, report, deadline: after(run, review.timeout_ms) },
        Err(reason) => failure(graph, step, &reason),
    }
}

fn check_size(report: Report) -> Result<Report, String> {
    match report.summary.len() + report.output.to_string().len() {
        bytes if bytes > MAX_REPORT_BYTES => {
            Err(format!("its report has {bytes} bytes, and the most is {MAX_REPORT_BYTES}. Have it write a file."))
        }
        _ => Ok(report),
    }
}

fn after(run: &Run<'_>, timeout_ms: Option<u64>) -> Option<Time> {
    run.now().checked_add_signed(TimeDelta::try_milliseconds(timeout_ms?.try_into().ok()?)?)
}

fn wrong_state(status: Status) -> Refusal {
    const AGAIN: &str = "A plan runs once: for another run, plan it with a new label.";
    let detail = match status {
        Status::Planned => "This plan is not approved yet. A person has to approve it first.".into(),
        Status::Approved => "This plan has not been run yet. Run it.".into(),
        Status::Running => format!("This plan is already running. {AGAIN}"),
        Status::Succeeded => format!("This plan has already run. {AGAIN}"),
        Status::Failed => "This plan has run and failed. Resume it to try the failed steps again.".into(),
        Status::Cancelled => format!("This plan was cancelled. {AGAIN}"),
    };
    let actions = status.actions().iter().map(ToString::to_string).collect();
    Refusal { actions, ..Refusal::new(Code::WrongState, detail) }
}
