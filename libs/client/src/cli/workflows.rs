//! Commands for workflows and their runs.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use deskhand_events::{
    Id, Name,
    workflow::{Status, file::Fault},
};
use deskhand_io::text::brief;
use deskhand_projections::workflow::StepState;

use super::{
    Context, Output,
    input::read_text,
    output::{progress, row, text},
};
use crate::{
    Client, Failure,
    api::{
        Empty,
        workflows::{
            NewWorkflowPlan, ReviewAnswer, ReviewVerdict, Since, WorkflowChanges, WorkflowCheck, WorkflowFile,
            WorkflowGraph, WorkflowResumption, WorkflowRun, WorkflowStep,
        },
    },
    escape, query,
};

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
        verdict: ReviewVerdict,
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

fn input(text: &str) -> Result<(Name, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.parse::<Name>().map_err(|error| error.to_string())?, value.into()))
}

pub async fn run(Command::Workflow(verb): Command, context: &Context) -> Result<(), Failure> {
    let (client, output, all) = (context.client()?, context.output, context.in_project("workflows"));
    let at = |hash: &str, action: &str| format!("{all}/{}{action}", escape(hash));
    let (run, to_watch) = match verb {
        Verb::Validate { file } => return validate(&file, context).await,
        Verb::Plan { file, input, root_task, label } => {
            let inputs = input.into_iter().map(|(name, value)| (name, value.into())).collect();
            let plan =
                client.post(&all, &NewWorkflowPlan { source: read_text(&file)?, inputs, root_task, label }).await?;
            let WorkflowGraph { run, steps, .. } = plan.read()?;
            output.line(&plan, headline(&run));
            output.rows(steps.into_iter().map(|WorkflowStep { definition: step, .. }| {
                row! {
                    "STEP" => step.name, "KIND" => step.kind, "AGENT" => step.agent,
                    "NEEDS" => step.needs, "PROMPT" => step.prompt,
                }
            }));
            progress(match run.status {
                Status::Planned => format!("Next: deskhand workflow approve {}", short(&run)),
                _ => "This plan was made before. For another run of it, plan it with --label.".into(),
            });
            return Ok(());
        }
        Verb::List => {
            return output.table(client.list(&all, None).await?, |run: WorkflowRun| {
                row! {
                    "HASH" => short(&run), "NAME" => run.name, "LABEL" => run.label,
                    "STATUS" => run.status, "PLANNED" => run.planned_at,
                }
            });
        }
        Verb::Status { hash } => {
            let graph = client.get(&at(&hash, "")).await?;
            let WorkflowGraph { run, steps, .. } = graph.read()?;
            output.line(&graph, headline(&run));
            output.rows(steps.into_iter().map(|WorkflowStep { definition, progress: step, .. }| {
                row! {
                    "STEP" => definition.name, "STATE" => step.state, "TASK" => step.task,
                    "SUMMARY" => step.summary, "REASON" => step.reason,
                }
            }));
            return Ok(());
        }
        Verb::Watch { hash } => return watch(&client, &at(&hash, ""), output).await,
        Verb::Approve { hash } => (client.post(&at(&hash, "/approve"), &Empty {}).await?, None),
        Verb::Run { hash, watch } => (client.post(&at(&hash, "/run"), &Empty {}).await?, watch.then_some(hash)),
        Verb::Resume { hash, add_budget, watch } => {
            (client.post(&at(&hash, "/resume"), &WorkflowResumption { add_budget }).await?, watch.then_some(hash))
        }
        Verb::Cancel { hash } => (client.post(&at(&hash, "/cancel"), &Empty {}).await?, None),
        Verb::Review { hash, step, verdict, feedback } => {
            (client.post(&at(&hash, "/reviews"), &ReviewAnswer { step, verdict, feedback, card: None }).await?, None)
        }
    };
    match to_watch {
        Some(hash) => watch(&client, &at(&hash, ""), output).await,
        None => output.show(&run, |run| headline(&run)),
    }
}

async fn validate(file: &Path, context: &Context) -> Result<(), Failure> {
    let body = WorkflowFile { source: read_text(file)? };
    let check = context.client()?.post(&context.in_project("workflows/validate"), &body).await?;
    let WorkflowCheck { valid, faults, name, steps, .. } = check.read()?;
    if valid {
        return context.output.show(&check, |_| format!("{} is valid, with {} step(s).", text(&name), steps.len()));
    }
    let place = |Fault { line, column, cause }| format!("{}:{line}:{column}: {cause}", file.display());
    context.output.line(&check, faults.into_iter().map(place).collect::<Vec<_>>().join("\n"));
    Err(Failure::Shown)
}

async fn watch(client: &Client, path: &str, output: Output) -> Result<(), Failure> {
    let WorkflowGraph { steps, .. } = client.read(path).await?;
    let (mut told, mut after) = (vec![String::new(); steps.len()], 0);
    let run = loop {
        let WorkflowChanges { run, changed } =
            client.read(&format!("{path}/changes{}&wait=60s", query(&Since { after }))).await?;
        for (&index, step) in changed.range(..steps.len()) {
            let name = &steps[index].definition.name;
            let more = match step.state {
                StepState::InReview => {
                    format!("deskhand workflow review {} {name} approve|reject|request-changes", short(&run))
                }
                StepState::Failed => text(&step.reason),
                _ => brief(&text(&step.summary), 100),
            };
            let line = format!("{name}: {}  {more}", text(&step.state).replace('_', " "));
            if told[index] != line {
                progress(line.trim_end());
                told[index] = line;
            }
        }
        after = run.revision;
        if run.status != Status::Running {
            break run;
        }
    };
    output.line(&client.get::<WorkflowGraph>(path).await?, headline(&run));
    if run.status == Status::Succeeded { Ok(()) } else { Err(Failure::Shown) }
}

fn headline(run: &WorkflowRun) -> String {
    let WorkflowRun { hash, name, steps_succeeded: done, step_count: all, .. } = run;
    let (status, spent, failure) = (text(&run.status), text(&run.credits_spent), text(&run.failure));
    format!("{hash}\n{name}: {status}, {done} of {all} steps, {spent} credits. {failure}").trim_end().into()
}

fn short(run: &WorkflowRun) -> String {
    text(&run.hash).chars().take(12).collect()
}
