//! Commands for workflows and their runs.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use clap::{Subcommand, ValueEnum};
use deskhand_events::{Id, Name};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Context,
    client::escape,
    input::read_text,
    output::{self, items, progress, text},
};
use crate::failure::Failure;

#[derive(Subcommand)]
pub enum Command {
    /// Check, plan, approve and run YAML workflows
    #[command(subcommand)]
    Workflow(Verb),
}

#[derive(Subcommand)]
pub enum Verb {
    /// Check a file, and say where each fault is
    Validate {
        /// A workflow file, or - for standard input
        file: PathBuf,
    },
    /// Make a file and its inputs into a plan, which its hash names
    Plan {
        /// A workflow file, or - for standard input
        file: PathBuf,
        /// An input of the workflow. Repeat it for each
        #[arg(long, short, value_name = "NAME=VALUE", value_parser = input)]
        input: Vec<(Name, String)>,
        /// Run under this task, on its budget
        #[arg(long, value_name = "TASK")]
        root_task: Option<Id>,
        /// Changes the hash, so that the same file and inputs can run again
        #[arg(long)]
        label: Option<String>,
    },
    /// List plans and their runs
    List,
    /// Approve a plan. Here and below, the first 8 characters of its hash will do
    Approve { hash: String },
    /// Start an approved plan
    Run {
        hash: String,
        /// Follow the run to its end
        #[arg(long)]
        watch: bool,
    },
    /// Follow a run to its end, and exit 1 unless it succeeds
    Watch { hash: String },
    /// Show a run and each of its steps
    Status { hash: String },
    /// Answer a review
    Review {
        hash: String,
        step: Name,
        verdict: Verdict,
        /// What to change, or why
        feedback: Option<String>,
    },
    /// Try a failed run's unfinished steps again
    Resume {
        hash: String,
        /// Add this much to the run's budget
        #[arg(long, value_name = "CREDITS")]
        add_budget: Option<u64>,
        /// Follow the run to its end
        #[arg(long)]
        watch: bool,
    },
    /// Stop a run for good
    Cancel { hash: String },
}

#[derive(Clone, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approve,
    Reject,
    RequestChanges,
}

fn input(text: &str) -> Result<(Name, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.parse::<Name>().map_err(|error| error.to_string())?, value.into()))
}

pub async fn run(Command::Workflow(verb): Command, context: &Context) -> Result<(), Failure> {
    let (client, all) = (context.client()?, context.in_project("workflows"));
    let (hash, action, body, then_watch) = match verb {
        Verb::Validate { file } => return validate(&file, context).await,
        Verb::Plan { file, input, root_task, label } => {
            let inputs = BTreeMap::from_iter(input);
            let body = json!({ "source": read_text(&file)?, "inputs": inputs, "root_task": root_task, "label": label });
            let plan = client.post(&all, &body).await?;
            show(&plan, context, &[("KIND", "/kind"), ("AGENT", "/agent"), ("NEEDS", "/needs"), ("PROMPT", "/prompt")]);
            progress(match plan["status"].as_str() {
                Some("planned") => format!("Next: deskhand workflow approve {}", short(&plan)),
                _ => "This plan was made before. For another run of it, plan it with --label.".into(),
            });
            return Ok(());
        }
        Verb::List => {
            let mut runs = client.list(&all, None).await?;
            runs.iter_mut().filter(|_| !context.output.json).for_each(|run| run["hash"] = short(run).into());
            let columns = [("HASH", "/hash"), ("NAME", "/name"), ("LABEL", "/label"), ("STATUS", "/status")];
            context.output.table(&runs, &[&columns[..], &[("PLANNED", "/planned_at")]].concat());
            return Ok(());
        }
        Verb::Status { hash } => {
            let run = client.get(&format!("{all}/{}", escape(&hash))).await?;
            show(
                &run,
                context,
                &[("STATE", "/state"), ("TASK", "/task"), ("SUMMARY", "/summary"), ("REASON", "/reason")],
            );
            return Ok(());
        }
        Verb::Watch { hash } => return watch(&hash, context).await,
        Verb::Approve { hash } => (hash, "approve", json!({}), false),
        Verb::Run { hash, watch } => (hash, "run", json!({}), watch),
        Verb::Resume { hash, add_budget, watch } => (hash, "resume", json!({ "add_budget": add_budget }), watch),
        Verb::Cancel { hash } => (hash, "cancel", json!({}), false),
        Verb::Review { hash, step, verdict, feedback } => {
            (hash, "reviews", json!({ "step": step, "verdict": verdict, "feedback": feedback }), false)
        }
    };
    let run = client.post(&format!("{all}/{}/{action}", escape(&hash)), &body).await?;
    if then_watch {
        return watch(&hash, context).await;
    }
    context.output.line(&run, headline(&run));
    Ok(())
}

async fn validate(file: &Path, context: &Context) -> Result<(), Failure> {
    let body = json!({ "source": read_text(file)? });
    let check = context.client()?.post(&context.in_project("workflows/validate"), &body).await?;
    if check["valid"] == true {
        let steps = items(&check["steps"]).len();
        context.output.line(&check, format!("{} is valid, with {steps} step(s).", text(&check["name"])));
        return Ok(());
    }
    let place =
        |fault: &Value| format!("{}:{}:{}: {}", file.display(), fault["line"], fault["column"], text(&fault["cause"]));
    let faults: Vec<_> = items(&check["faults"]).iter().map(place).collect();
    context.output.line(&check, faults.join("\n"));
    Err(Failure::Shown)
}

async fn watch(hash: &str, context: &Context) -> Result<(), Failure> {
    let (client, path) = (context.client()?, context.in_project(format_args!("workflows/{}", escape(hash))));
    let mut run = client.get(&path).await?;
    let names: Vec<_> = items(&run["steps"]).iter().map(|step| text(&step["name"])).collect();
    let (mut states, mut after) = (vec![String::new(); names.len()], json!(0));
    loop {
        run = client.get(&format!("{path}/changes?after={after}&wait=60s")).await?;
        let changed: BTreeMap<usize, Value> = serde_json::from_value(run["changed"].take()).unwrap_or_default();
        for (index, step) in changed.iter().filter(|(index, _)| **index < names.len()) {
            let (name, state) = (&names[*index], text(&step["state"]));
            let more = match state.as_str() {
                "in_review" => {
                    format!("deskhand workflow review {} {name} approve|reject|request-changes", short(&run))
                }
                "failed" => text(&step["reason"]),
                _ => output::brief(&text(&step["summary"]), 100),
            };
            let line = format!("{name}: {}  {more}", state.replace('_', " "));
            if states[*index] != line {
                progress(line.trim_end());
                states[*index] = line;
            }
        }
        after = run["revision"].clone();
        if run["status"] != "running" {
            break;
        }
    }
    context.output.line(&client.get(&path).await?, headline(&run));
    if run["status"] == "succeeded" { Ok(()) } else { Err(Failure::Shown) }
}

fn show(run: &Value, context: &Context, columns: &[(&str, &str)]) {
    context.output.line(run, headline(run));
    if let Some(steps) = run["steps"].as_array().filter(|_| !context.output.json) {
        context.output.table(steps, &[&[("STEP", "/name")], columns].concat());
    }
}

fn headline(run: &Value) -> String {
    let [hash, name, status, done, all, spent, failure] =
        ["hash", "name", "status", "steps_succeeded", "step_count", "credits_spent", "failure"]
            .map(|key| text(&run[key]));
    format!("{hash}\n{name}: {status}, {done} of {all} steps, {spent} credits. {failure}").trim_end().into()
}

fn short(run: &Value) -> String {
    text(&run["hash"]).chars().take(12).collect()
}
