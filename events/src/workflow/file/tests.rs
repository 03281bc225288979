use proptest::prelude::*;
use serde_json::json;

use super::*;

const NOTE: &str = r#"version: 1
name: note
inputs:
  ticker: { type: string, required: true }
limits: { budget: 500, timeout: 45m, max_tasks: 6, max_concurrency: 3 }
steps:
  numbers:
    agent: analyst
    prompt: |
      Read the filing.
      What changed for ${{ inputs.ticker }}?
    output:
      schema: { type: object, properties: { changes: { type: string } }, required: [changes] }
  editor:
    needs: [numbers]
    human_review: { title: Ready?, summary: "${{ steps.numbers.output.changes }}", timeout: 30m,
                    feedback_target: { task: "${{ steps.numbers.task_id }}" } }
  send:
    needs: [editor]
    agent: writer
    prompt: "Send this: ${{ steps.numbers.output.changes }}"
"#;

fn read_with(source: &str, inputs: Value) -> Result<Plan, Faults> {
    let inputs: Option<BTreeMap<_, _>> = serde_json::from_value(inputs).unwrap();
    let has_agent = |agent: &Name| agent.as_str() != "nobody";
    read(source, &Surroundings { inputs: inputs.as_ref(), has_agent: &has_agent, check_schema: &|_| Ok(()) })
}

fn faults(source: &str) -> String {
    Refusal::from(read_with(source, Value::Null).unwrap_err()).detail
}

fn hash(source: &str, ticker: &str) -> crate::BlobId {
    read_with(source, json!({"ticker": ticker})).unwrap().seal().unwrap().0
}

#[test]
fn each_fault_has_its_line_column_and_cause() {
    let cases = [
        ("version: 1", "version: 2", "line 1, column 10", "version: 1"),
        ("name: note", "name: my note", "line 2, column 7", "not a valid name"),
        ("type: string, required", "type: text, required", "line 4, column 19", "text"),
        ("timeout: 45m", "timeout: 45", "line 5, column 33", "has a unit"),
        ("timeout: 45m", "timeout: 18446744073709551615s1000ms", "line 5, column 33", "from 1s"),
        ("budget: 500", "budget: 0", "line 5, column 19", "from 1"),
        ("max_tasks: 6", "max_tasks: 1", "line 5, column 49", "need 2 tasks"),
        ("agent: analyst", "agnet: analyst", "line 8, column 5", "agnet"),
        ("agent: analyst", "agent: nobody", "line 8, column 12", "no agent nobody"),
        ("agent: analyst", "needs: [send]\n    agent: analyst", "line 8, column 13", "numbers needs send needs editor"),
        ("    agent: analyst\n", "", "line 7, column 3", "exactly one of"),
        ("inputs.ticker", "inputs.tiker", "line 11, column 24", "no input \"tiker\""),
        ("inputs.ticker }}", "inputs.ticker }", "line 11, column 24", "has no }}"),
        ("inputs.ticker", "steps.send.summary", "line 11, column 24", "Add it to needs"),
        ("{ type: string } }", "{ $ref: 'https://example.com/s' } }", "line 13, column 15", "nothing is fetched"),
        ("needs: [editor]", "needs: [editor, edtor]", "line 19, column 21", "no step \"edtor\""),
        ("numbers.task_id", "numbers.summary", "line 17, column 46", "task must be"),
        (
            "this: ${{ steps.numbers.output.changes",
            "this: ${{ steps.numbers.output.x",
            "line 21, column 25",
            "no \"x\"",
        ),
        ("  send:", "  numbers:", "line 18, column 3", "duplicate"),
        ("    agent: writer", "\tagent: writer", "line 20", "tab"),
    ];
    let wrong = cases.iter().filter_map(|(good, bad, place, cause)| {
        let found = faults(&NOTE.replace(good, bad));
        (!found.starts_with(place) || !found.contains(cause)).then(|| format!("{bad:?} gave {found}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn several_faults_are_reported_together_in_file_order() {
    let found = faults(&NOTE.replace("[editor]", "[editor, x]").replace("inputs.ticker", "inputs.y"));
    assert_eq!(found, "line 11, column 24: there is no input \"y\"\nline 19, column 21: there is no step \"x\"");
}

#[test]
fn line_endings_a_byte_order_mark_and_comments_leave_the_hash_alone() {
    let saved =
        format!("\u{feff}# A note.\n---\n{}", NOTE.replace("analyst", "analyst  # reads")).replace('\n', "\r\n");
    assert_eq!(hash(&saved, "NVDA"), hash(NOTE, "NVDA"));
    assert_ne!(hash(NOTE, "AAPL"), hash(NOTE, "NVDA"));
}

#[test]
fn inputs_must_be_declared_present_and_of_their_type() {
    let cause = |inputs| read_with(NOTE, inputs).unwrap_err().0.remove(0).to_string();
    assert!(cause(json!({})).starts_with("line 4, column 3: the input ticker is required"));
    assert!(cause(json!({"ticker": 5})).ends_with("must be a string"));
    assert!(cause(json!({"ticker": "A", "other": 1})).ends_with("no such input"));
    let plan = read_with(&NOTE.replace("string, required", "integer, required"), json!({"ticker": "7"})).unwrap();
    assert_eq!(plan.inputs["ticker"], 7);
}

#[test]
fn an_alias_bomb_is_refused_but_a_shared_anchor_is_not() {
    let mut bomb =
        String::from("version: 1\nname: x\nsteps:\n  a:\n    output:\n      schema:\n        l0: &l0 [x, x]\n");
    for level in 1..12 {
        bomb += &format!("        l{level}: &l{level} [{}]\n", vec![format!("*l{}", level - 1); 10].join(", "));
    }
    assert!(faults(&bomb).contains("aliases expanded"), "{}", faults(&bomb));
    let wide = format!("version: 1\nname: x\ndescription: &d {}\nsteps:\n", "x".repeat(500_000));
    let uses: String = (0..1000).map(|step| format!("  s{step}: {{agent: a, prompt: *d}}\n")).collect();
    assert!(faults(&(wide + &uses)).contains("aliases expanded"));
    let shared = format!("version: 1\nname: x\ndescription: &d Go\nsteps:\n{uses}");
    assert_eq!(read_with(&shared, json!({})).unwrap().steps.len(), 1000);
}

#[test]
fn the_longest_chain_is_read_and_one_step_more_is_refused() {
    let chain = |count: usize| {
        let step = |at: usize| format!("  s{at}: {{agent: a, prompt: p, needs: [s{}]}}\n", at + 1);
        let steps: String = (1..count).map(step).collect();
        format!("version: 1\nname: x\nsteps:\n{steps}  s{count}: {{agent: a, prompt: p}}\n")
    };
    assert!(read_with(&chain(MAX_STEPS), json!({})).is_ok());
    assert!(faults(&chain(MAX_STEPS + 1)).starts_with("line 2004, column 3: a workflow has 1 to 2000 steps"));
}

#[test]
fn an_input_too_deep_for_a_stored_plan_is_a_fault() {
    let source = NOTE.replace("type: string, required", "type: array, required");
    let given = |levels| json!({"ticker": "[".repeat(levels) + &"]".repeat(levels)});
    let (_, stored) = read_with(&source, given(64)).unwrap().seal().unwrap();
    assert!(serde_json::from_slice::<Plan>(&stored).is_ok());
    let refusal = Refusal::from(read_with(&source, given(127)).unwrap_err());
    assert_eq!(refusal.detail, "line 4, column 3: the input ticker is nested more than 64 levels deep");
}

#[test]
fn an_input_that_is_too_large_is_filled_in_nowhere() {
    let Faults(faults) = read_with(NOTE, json!({"ticker": "x".repeat(900_000)})).unwrap_err();
    assert!(matches!(&faults[..], [only] if only.cause.contains("over 32768 bytes")), "{faults:?}");
}

fn tricky_text() -> impl Strategy<Value = String> {
    let words = [
        "${{",
        "}}",
        "$",
        "{{",
        "'",
        "\"",
        " ",
        "\n",
        "é",
        ".",
        ": ",
        "- ",
        "*a",
        "&a ",
        "[",
        "inputs.ticker",
        "${{ inputs.ticker }}",
        "${{ steps.numbers.output.changes }}",
    ];
    prop::collection::vec(prop::sample::select(words.to_vec()), 0..8).prop_map(|words| words.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_value_is_expanded_again(input in tricky_text(), output in tricky_text()) {
        let source = NOTE.replace("Send this: ", "${{ '${{' }}${{ inputs.ticker }}");
        let (_, stored) = read_with(&source, json!({"ticker": input})).unwrap().seal().unwrap();
        let plan: Plan = serde_json::from_slice(&stored).unwrap();
        let StepAction::Agent { prompt, .. } = &plan.steps[2].action else { panic!("not an agent step") };
        prop_assert_eq!(prompt.render(1000, |_| output.clone()), Some(["${{", &input, &output].concat()));
    }

    #[test]
    fn a_damaged_file_gives_a_plan_or_a_fault(at in 0..NOTE.len(), cut in 0..20_usize, text in tricky_text()) {
        let source = [&NOTE[..at], &text, &NOTE[(at + cut).min(NOTE.len())..]].concat();
        if let Err(Faults(faults)) = read_with(&source, Value::Null) {
            prop_assert!(!faults.is_empty() && faults.iter().all(|fault| fault.line > 0 && fault.column > 0));
        }
    }
}
