//! The input is a workflow file. A first line such as `#{"ticker": "ACME"}` gives its inputs.

use std::collections::BTreeSet;

use deskhand_events::workflow::{
    Graph, MAX_PROMPT, Plan, StepAction, Target,
    file::{self, Faults, Surroundings},
};

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = crate::samples(include_str!("../seeds/workflows.txt"));
    let examples = [
        include_str!("../../../examples/workflows/earnings-note.yaml"),
        include_str!("../../../examples/workflows/second-opinion.yaml"),
    ];
    seeds.extend(examples.map(Vec::from));
    seeds
}

pub fn check(input: &[u8]) -> bool {
    let source = String::from_utf8_lossy(input);
    let inputs = source.lines().next().and_then(|line| serde_json::from_str(line.strip_prefix('#')?).ok());
    let surroundings =
        Surroundings { inputs: inputs.as_ref(), has_agent: &|name| name.as_str() != "x", check_schema: &|_| Ok(()) };
    match file::read(&source, &surroundings) {
        Ok(plan) => {
            check_plan(&plan);
            true
        }
        Err(Faults(faults)) => {
            let lines = 1..=source.matches(['\n', '\r']).count() as u64 + 2;
            assert!(!faults.is_empty());
            assert!(faults.iter().all(|fault| lines.contains(&fault.line) && fault.column > 0), "{faults:?}");
            false
        }
    }
}

fn check_plan(plan: &Plan) {
    let stored: Plan = serde_json::from_slice(&plan.seal().unwrap().1).expect("a stored plan can be read back");
    let names = BTreeSet::from_iter(plan.steps.iter().map(|step| &step.name));
    assert_eq!(names.len(), plan.steps.len(), "two steps have one name");
    for (index, step) in Graph::from(stored).plan.steps.iter().enumerate() {
        let (mut earlier, mut unvisited) = (BTreeSet::new(), step.needs.clone());
        while let Some(need) = unvisited.pop() {
            unvisited.extend(plan.steps[need].needs.iter().filter(|_| !earlier.contains(&need)));
            earlier.insert(need);
        }
        assert!(!earlier.contains(&index), "{} waits for itself", step.name);
        if let Some(Target::OfStep(target)) = step.action.target() {
            assert!(earlier.contains(&target));
        }
        let templates = match &step.action {
            StepAction::Agent { prompt, .. } | StepAction::Task { prompt, .. } => vec![prompt],
            StepAction::Review { title, summary, .. } => vec![title, summary],
        };
        for template in templates {
            assert!(template.references().all(|reference| earlier.contains(&reference.step)));
            assert!(template.render(MAX_PROMPT, |_| String::new()).is_some());
        }
    }
}
