use super::*;
use crate::{Code, Principal, testing::Scenario};

struct Case(Scenario<Notebook>);

fn session() -> StreamId {
    StreamId::agent(&Name::fixed("default"), &Name::fixed("analyst"))
}

fn id(number: u32) -> Id {
    Id::derive(number)
}

fn text() -> PlanText {
    PlanText { title: "Audit".into(), markdown: "Look twice.".into(), steps: vec!["Look".into()] }
}

fn seen(revision: u64) -> Seen {
    Seen { plan: id(1), revision }
}

fn execute(revision: u64, approving: bool) -> Action {
    Action::ExecutePlan { seen: seen(revision), execution: Execution::Direct, budget: None, approving }
}

fn decision(number: u32, title: &str, supersedes: Option<Id>) -> Action {
    let ruling = Ruling {
        title: title.into(),
        text: format!("Text {number}"),
        priority: Priority::Normal,
        rationale: "".into(),
    };
    Action::RecordDecision { id: id(number), ruling, supersedes }
}

impl Case {
    fn with_draft() -> Self {
        let mut case = Self(Scenario::new(session().notebook()));
        case.when(Action::WritePlan { id: id(1), prompt: "Plan it".into(), text: text() });
        case
    }

    fn when(&mut self, action: Action) -> Vec<Event> {
        self.0.when(Command { session: session(), action }, &()).unwrap()
    }

    fn refusal(&mut self, action: Action) -> String {
        self.0.when(Command { session: session(), action }, &()).unwrap_err().code.to_string()
    }
}

#[test]
fn only_active_decisions_are_pinned_and_their_titles_are_unique() {
    let mut case = Case::with_draft();
    case.when(decision(2, "Use euros", None));
    assert_eq!(case.refusal(decision(3, " use  EUROS", None)), "duplicate_decision");
    case.when(decision(3, "Use euros", Some(id(2))));
    assert_eq!(case.refusal(decision(4, "Other", Some(id(2)))), "decision_not_active");
    let pinned = case.0.pinned_decisions().unwrap();
    assert!(pinned.contains("Text 3") && !pinned.contains("Text 2"));
    case.when(Action::ArchiveDecision { id: id(3) });
    assert_eq!(case.0.pinned_decisions(), None);
}

#[test]
fn a_plan_is_changed_only_at_the_revision_seen_and_refined_only_as_a_draft() {
    let mut case = Case::with_draft();
    case.when(Action::RefinePlan { seen: seen(1), text: text() });
    assert_eq!(case.refusal(Action::ApprovePlan(seen(1))), "stale_revision");
    assert_eq!(case.refusal(execute(2, false)), "wrong_state");
    case.when(Action::ApprovePlan(seen(2)));
    assert_eq!(case.refusal(Action::RefinePlan { seen: seen(3), text: text() }), "wrong_state");
}

#[test]
fn an_agent_cannot_approve_discard_or_run_a_plan() {
    let mut case = Case::with_draft();
    case.0.by = Principal::Task(id(9));
    for action in [Action::ApprovePlan(seen(1)), Action::DiscardPlan(seen(1)), execute(1, true)] {
        assert_eq!(case.refusal(action), "forbidden");
    }
}

#[test]
fn a_plan_is_consumed_once_unless_its_task_never_started() {
    let mut case = Case::with_draft();
    case.when(Action::SelectPlan(Some(id(1))));
    case.when(execute(1, true));
    assert!(case.0.selected().is_none());
    assert_eq!(case.refusal(execute(3, false)), "wrong_state");
    let task = case.0.open_plan(id(1)).unwrap().run.as_ref().unwrap().task;
    case.when(Action::SettleRun { plan: id(1), task, refusal: Some(Refusal::new(Code::Busy, "Busy.")) });
    case.when(execute(4, false));
    assert_eq!(case.when(Action::SettleRun { plan: id(1), task, refusal: None }), [], "the first task's answer");
}

#[test]
fn a_turn_does_not_overwrite_a_plan_that_changed_under_it() {
    let mut case = Case::with_draft();
    case.when(Action::SelectPlan(Some(id(1))));
    case.when(Action::StartTurn { task: id(5), prompt: "Shorter".into(), refines: None });
    assert_eq!(case.refusal(Action::StartTurn { task: id(6), prompt: "Longer".into(), refines: None }), "busy");
    case.when(Action::RefinePlan { seen: seen(1), text: text() });
    let events = case.when(Action::EndTurn { task: id(5), answer: Ok(text()) });
    assert!(matches!(
        &events[..],
        [Event::RemarkQueued(_), Event::PlanTurnEnded { outcome: TurnOutcome::Failed(_), .. }]
    ));
}
