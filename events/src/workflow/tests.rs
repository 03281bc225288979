use std::collections::BTreeMap;

use chrono::TimeDelta;
use serde_json::json;

use super::*;
use crate::{Principal, testing::Scenario};

struct Case {
    run: Scenario<Workflow>,
    facts: Facts,
}

impl Case {
    fn planned(body: &str) -> Self {
        let inputs = BTreeMap::new();
        let around = file::Surroundings { inputs: Some(&inputs), has_agent: &|_| true, check_schema: &|_| Ok(()) };
        let plan = file::read(&format!("version: 1\nname: x\n{body}"), &around).unwrap();
        let outline = plan.outline(plan.seal().unwrap().0);
        let run = Scenario::new(Workflow::stream(&Name::fixed("default"), &outline.hash));
        let mut case = Self { run, facts: Facts { graph: Some(Arc::new(plan.into())), delegation: true } };
        case.when(Command::Plan(outline));
        case
    }

    fn running(body: &str) -> Self {
        let mut case = Self::planned(body);
        case.when(Command::Approve);
        case.when(Command::Run);
        case.when(Command::OpenTask { attempt: 1, refusal: None });
        case
    }

    fn when(&mut self, command: Command) -> Vec<Event> {
        self.run.when(command, &self.facts).unwrap()
    }

    fn refusal(&mut self, command: Command) -> String {
        self.run.when(command, &self.facts).unwrap_err().code.to_string()
    }

    fn end(&mut self, step: usize, outcome: Result<Report, String>) -> Vec<Event> {
        self.when(Command::EndStep { ticket: self.run.ticket(step).unwrap(), outcome })
    }

    fn resume(&mut self) {
        self.when(Command::CloseTask { attempt: self.run.attempt });
        self.when(Command::Resume { add_budget: None });
        self.when(Command::OpenTask { attempt: self.run.attempt, refusal: None });
    }

    fn wait(&mut self, minutes: i64) -> Vec<Event> {
        self.run.now += TimeDelta::minutes(minutes);
        self.run.advance(&self.facts)
    }

    fn active(&self) -> Vec<usize> {
        self.run.active.keys().copied().collect()
    }
}

fn report() -> Report {
    Report { task: None, summary: "Done.".into(), output: json!("Done.") }
}

const REVIEWED: &str = "steps:
  draft: {agent: a, prompt: p}
  check: {needs: [draft], human_review: {title: t, timeout: 30m, feedback_target: {task: '${{ steps.draft.task_id }}'}}}
";

#[test]
fn only_a_person_approves_and_an_approved_plan_runs_once() {
    let mut case = Case::planned(REVIEWED);
    assert_eq!(case.refusal(Command::Run), "wrong_state");
    let person = std::mem::replace(&mut case.run.by, Principal::Task(Id::default()));
    assert_eq!(case.refusal(Command::Approve), "forbidden");
    case.run.by = person;
    case.when(Command::Approve);
    case.facts.delegation = false;
    assert_eq!(case.refusal(Command::Run), "delegation_off");
    case.facts.delegation = true;
    case.when(Command::Run);
    assert_eq!(case.refusal(Command::Run), "wrong_state");
}

#[test]
fn changes_replace_the_report_and_open_the_review_again_with_a_new_deadline() {
    let mut case = Case::running(REVIEWED);
    case.end(0, Ok(report()));
    let ticket = case.run.ticket(1).unwrap();
    case.when(Command::RequestChanges { ticket, reviewer: Name::fixed("editor"), feedback: "Shorter.".into() });
    assert_eq!(case.wait(60), []);
    let deadline = Some(case.run.now + TimeDelta::minutes(30));
    let reopened = Event::ReviewReopened { step: 1, revised: Some(0), report: report(), deadline };
    assert_eq!(case.when(Command::Revise { ticket, report: report() }), [reopened]);
    assert_eq!(case.when(Command::EndStep { ticket, outcome: Ok(report()) }), [], "an approval of the old round");
    assert_eq!(case.end(1, Ok(report())).last(), Some(&Event::RunSucceeded));
}

#[test]
fn a_review_that_times_out_fails_and_only_it_is_resumed() {
    let mut case = Case::running(REVIEWED);
    case.end(0, Ok(report()));
    assert_eq!(case.wait(30), [Event::StepTimedOut { step: 1 }]);
    assert_eq!(case.end(1, Ok(report())), [], "a late approval");
    case.end(1, Err("late".into()));
    assert_eq!(case.run.status, Status::Failed);
    case.resume();
    assert_eq!(case.active(), [1]);
}

#[test]
fn the_timeout_of_the_run_starts_nothing_more() {
    let mut case = Case::running(
        "limits: {timeout: 5m, max_concurrency: 1}\nsteps: {a: {agent: a, prompt: p}, b: {agent: a, prompt: p}}",
    );
    assert_eq!(case.wait(5), [Event::RunTimedOut, Event::StepTimedOut { step: 0 }]);
    case.end(0, Err("late".into()));
    assert_eq!((case.run.status, case.active(), case.run.alarm()), (Status::Failed, vec![], None));
}

#[test]
fn tasks_of_failed_attempts_count_toward_max_tasks() {
    let mut case = Case::running("limits: {max_tasks: 1}\nsteps: {a: {agent: a, prompt: p}}");
    case.end(0, Err("no".into()));
    case.resume();
    assert!(case.run.status == Status::Failed && case.run.failure.as_ref().unwrap().contains("max_tasks"));
}

#[test]
fn any_graph_keeps_its_order_and_limits_and_repeats_no_success() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (count, width) = (random.usize(1..80), random.usize(1..5));
        let needs: Vec<Vec<_>> = (0..count).map(|step| (0..step).filter(|_| random.u8(..20) == 0).collect()).collect();
        let step = |(at, needs)| format!("  {at}: {{agent: a, prompt: p, needs: {needs:?}}}\n");
        let steps: String = needs.iter().enumerate().map(step).collect();
        let mut case = Case::running(&format!("limits: {{max_concurrency: {width}}}\nsteps:\n{steps}"));
        let mut done = vec![false; count];
        while case.run.status != Status::Succeeded {
            let active = case.active();
            assert!(active.len() <= width, "seed {seed}");
            assert!(active.iter().all(|step| !done[*step] && needs[*step].iter().all(|need| done[*need])));
            match random.choice(active) {
                None => case.resume(),
                Some(step) => {
                    done[step] = random.u8(..5) > 0;
                    case.end(step, if done[step] { Ok(report()) } else { Err("no".into()) });
                }
            }
        }
        assert!(done.iter().all(|done| *done), "seed {seed}");
    }
}

#[test]
fn the_state_of_a_long_run_stays_small() {
    let steps: String = (0..1000).map(|step| format!("  s{step}: {{agent: a, prompt: p}}\n")).collect();
    let mut case = Case::running(&format!("steps:\n{steps}"));
    for step in 0..1000 {
        assert!(serde_json::to_vec(&case.run.state).unwrap().len() < 2000 && case.run.owed().len() <= 5);
        case.end(step, Ok(report()));
    }
    assert_eq!(case.run.status, Status::Succeeded);
}

#[test]
fn a_run_that_has_no_task_yet_can_be_failed_without_its_plan() {
    let mut case = Case::planned("steps:\n  only: { agent: analyst, prompt: Look }");
    case.when(Command::Approve);
    case.when(Command::Run);
    case.facts.graph = None;
    let failed = case.when(Command::OpenTask { attempt: 1, refusal: Some("Restored.".into()) });
    assert_eq!(failed, [Event::RunFailed { reason: "Restored.".into() }]);
}
