//! The `sh` and `toml` blocks, against the real binary and a scripted model.

use std::{env, fs, path::Path, process::Command};

use deskhand_tests::*;

use super::{blocks, pages, root};

/// Where the manual's server listens. No test goes there.
const DEFAULT_URL: &str = "http://127.0.0.1:7420";

/// Writes the Markdown file that its goal names and finishes. As a lead, it first has the analyst report.
fn model() -> Provider {
    Provider::start(|request| {
        let words = request.entries[0].text.rsplit("Your task:").next().unwrap().split_whitespace();
        let file = words.map(|word| word.trim_end_matches(['.', ','])).find(|word| word.ends_with(".md"));
        let is_due = |tool| request.offers(tool) && !request.has_called(tool);
        match file {
            _ if request.mentions("Never answer") => stall(),
            _ if is_due("save_plan") => {
                call("save_plan", json!({"title": "Audit", "markdown": "Add.", "steps": ["Add"]}))
            }
            _ if is_due("assign") => call("assign", json!({"assignments": [{"member": "analyst", "brief": "Look."}]})),
            _ if is_due("review") => call("review", json!({"verdicts": [{"member": "analyst", "verdict": "accept"}]})),
            _ if request.mentions("price of SAMPLE") && is_due("quote") => call("quote", json!({"ticker": "SAMPLE"})),
            Some(path) if is_due("write_file") => {
                call("write_file", json!({"path": path, "content": format!("A scripted note. {}", request.news())}))
            }
            _ if request.offers("finish") => finish("A scripted summary."),
            _ => say("A scripted reply."),
        }
    })
}

/// Runs a script in the server's folder, as the owner. Any command that fails ends it.
async fn shell(server: &Server, script: &str) -> Output {
    let client = server.command(&[]);
    let programs = Path::new(client.get_program()).parent().unwrap();
    let mut bash = Command::new("bash");
    bash.env_clear().envs(client.get_envs().filter_map(|(name, value)| Some((name, value?))));
    bash.env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()));
    bash.args(["-xeo", "pipefail", "-c", &script.replace(DEFAULT_URL, &server.url())]);
    bash.current_dir(server.folder()).stdin(std::process::Stdio::null());
    Output::of(bash).await
}

/// A page's `sh` blocks as one script, with each of these texts replaced.
fn script(page: &str, stand_ins: &[(&str, &str)]) -> String {
    let script = blocks(&root().join("docs").join(page), "sh").concat();
    stand_ins.iter().fold(script, |script, (text, stand_in)| {
        assert!(script.contains(text), "{page} no longer has {text}");
        script.replace(text, stand_in)
    })
}

#[tokio::test]
async fn getting_started_works_from_top_to_bottom() {
    let (model, sink) = (model(), Sink::start());
    let setup = Setup::default().env("OPENAI_BASE_URL", &model.base_url()).allow(&sink);
    let server = setup.env("DESKHAND_NOTICES_KEY", &"sample".repeat(8)).start().await;
    // The harness has started the server, and the demo has tests of its own.
    let stand_ins = [("deskhand demo", ":"), ("deskhand serve", ":"), ("https://example.com/hook", &sink.url("/hook"))];
    let printed = shell(&server, &script("getting-started.md", &stand_ins)).await.ok();

    assert!(printed.contains("A scripted note.") && printed.contains("Move since: -6.00 %"), "{printed}");
    assert_eq!(server.items("automations/dip/receipts").await[0]["outcome"], "fired");
    assert_eq!(server.items("tasks?automation=briefing&state=done").await.len(), 1);
    assert!(printed.contains("was 25.0%, now 15.0%"), "{printed}");
    for kind in ["note_published", "note_changed", "task_ended"] {
        until(kind, || sink.requests().iter().any(|request| request.body.contains(kind))).await;
    }
}

#[tokio::test]
async fn the_examples_of_the_other_pages_run() {
    let model = model();
    let server = Server::start(&model).await;
    for agent in ["editor", "reporter"] {
        server.agent(agent, json!({})).await;
    }
    fs::write(server.folder().join("nvda.csv"), "Date,Close\n2025-01-24,100\n2025-01-27,90\n").unwrap();
    fs::write(server.folder().join("gme-minutes.csv"), "Time,Price\n2025-01-27T15:00:00Z,27\n").unwrap();
    let live_task = "deskhand task wait analyst && deskhand task give analyst 'Never answer'";
    let token = "export DESKHAND_TOKEN=$(cat deskhand-data/owner-token)";
    let newest = |kind| format!("analyst $(deskhand {kind} list analyst --json | jq -r '.items[0].id')");
    let (plan, item) = (newest("plan"), format!("item set {}", newest("item")));

    for script in [
        script("api.md", &[(token, ""), ("curl -sS", "curl -sS --fail-with-body")]),
        script("cli.md", &[("deskhand serve &", "")]),
        script("tasks.md", &[("not the press release.", "Never answer"), ("api ", "# ")]),
        script("teams.md", &[]),
        script("monitoring.md", &[("curl", "curl --fail-with-body")]),
        script("market-data.md", &[]),
        script("automations.md", &[]),
        script("money.md", &[("curl", "curl --fail-with-body")]),
        script("plans.md", &[("item set analyst ID", &item), ("analyst ID", &plan)]),
        format!("{live_task}\n{}", script("people.md", &[])),
    ] {
        shell(&server, &script).await.ok();
    }
}

#[tokio::test]
#[cfg_attr(not(has_filings), ignore = "needs the recorded filings")]
async fn the_way_to_a_sourced_figure_works_from_top_to_bottom() {
    let (model, edgar) = (model(), crate::sources::recorded::recorded_edgar());
    let setup = Server::with(&model).sqlite().env("DESKHAND_SEC_URL", &edgar.url(""));
    let server = setup.env("DESKHAND_SEC_CONTACT", "Desk owner@example.com").start().await;
    let note = &blocks(&root().join("docs/notes.md"), "sh")[0];
    let printed = shell(&server, &(script("research.md", &[("deskhand serve &", "")]) + note)).await.ok();
    for figure in ["to $391.0 billion[2]", "2.0%", "$67.0 billion", "$36.5 billion"] {
        assert!(printed.contains(figure), "{figure}");
    }
}

#[tokio::test]
async fn the_workflow_example_runs_to_its_end() {
    let model = Provider::start(|request| match request.system.contains("desk's analyst") {
        true => call("finish", json!({"summary": "Read.", "output": {"findings": "Scripted.", "outlook": "better"}})),
        false => finish("A scripted summary."),
    });
    let server = Server::start(&model).await;
    let examples = format!("'{}'/examples/", root().display());
    let hash = "$(deskhand workflow list --json | jq -r '.items[0].hash')";
    // A reader watches in one terminal, and reviews in another.
    let until_review = "\nuntil deskhand inbox --json | jq -e '.items[0]'; do sleep 0.1; done";
    let stand_ins = [("examples/", &*examples), ("--watch", until_review), ("HASH", hash)];
    shell(&server, &script("workflows.md", &stand_ins)).await.ok();
    server.get_when("workflows", |page| page["items"][0]["status"] == "succeeded").await;
}

#[tokio::test]
async fn every_command_shown_has_only_subcommands_and_flags_that_exist() {
    let mut script = String::new();
    for block in pages().iter().flat_map(|page| blocks(page, "sh")) {
        for line in block.replace("\\\n", " ").lines().filter(|line| line.trim_start().starts_with("deskhand ")) {
            let command = [" #", " &", " |", " >", " <"].iter().fold(line, |line, end| line.split(end).next().unwrap());
            // With `--help` last, the arguments are read and nothing is done.
            script += &format!("{} --help >/dev/null || true\n", command.replace(['$', '`'], ""));
        }
    }
    let said = shell(&Setup::default().sqlite().prepare(), &script).await;
    assert!(said.code == Some(0) && said.stderr.contains("+ deskhand task give"), "{said:?}");
    let faults = ["error: unexpected argument", "error: unrecognized subcommand"];
    let faults = said.stderr.split("+ deskhand").filter(|run| faults.iter().any(|fault| run.contains(fault)));
    assert_eq!(faults.collect::<Vec<_>>(), [""; 0]);
}

#[tokio::test]
async fn every_toml_block_is_a_valid_configuration() {
    for page in pages() {
        for block in blocks(&page, "toml") {
            // The last table is refused once all the others have been read, so no server starts and calls out.
            let refusal = Setup::default().sqlite().config(block).config("[zzz]").fails().await.stderr;
            assert!(refusal.contains("unknown field `zzz`"), "{}: {refusal}", page.display());
        }
    }
}
