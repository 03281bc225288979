//! `deskhand plan`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};
use deskhand_projections::notebook::PlanView;
use serde_json::{Value, json};

use super::{Named, Place};
use crate::{
    cli::{
        Context,
        input::read_text,
        output::{progress, text},
    },
    failure::{Failure, OrFail},
};

const COLUMNS: [(&str, &str); 5] =
    [("ID", "/id"), ("REVISION", "/revision"), ("STATUS", "/status"), ("TITLE", "/title"), ("CHANGED", "/updated_at")];

#[derive(Subcommand)]
pub enum Verb {
    /// List plans, newest first
    List {
        #[command(flatten)]
        place: Place,
        #[arg(long, value_parser = ["draft", "approved", "executed", "discarded"])]
        status: Option<String>,
    },
    /// Have the agent draft a plan
    New {
        #[command(flatten)]
        place: Place,
        prompt: String,
    },
    /// Have the agent refine a draft
    Refine {
        #[command(flatten)]
        plan: AsSeen,
        prompt: String,
    },
    /// Write a draft yourself
    Write {
        #[command(flatten)]
        place: Place,
        title: String,
        /// The plan in Markdown, or - for standard input
        file: PathBuf,
        /// One step. Repeat it for each
        #[arg(long = "step", value_name = "TEXT", required = true)]
        steps: Vec<String>,
    },
    /// Change a draft yourself
    #[command(group = ArgGroup::new("change").args(["title", "file", "steps"]).required(true).multiple(true))]
    Edit {
        #[command(flatten)]
        plan: AsSeen,
        #[arg(long)]
        title: Option<String>,
        /// New Markdown, or - for standard input
        #[arg(long)]
        file: Option<PathBuf>,
        /// One step. Repeat it for each: they replace the old ones
        #[arg(long = "step", value_name = "TEXT")]
        steps: Option<Vec<String>>,
    },
    /// Show a plan
    Show(Named),
    /// List a plan's revisions
    Revisions(Named),
    /// Select a plan for chat commands and plan turns
    Use(Named),
    /// Approve a draft
    Approve(AsSeen),
    /// Discard a plan, which is kept
    Discard(AsSeen),
    /// Run an approved plan, once
    Execute {
        #[command(flatten)]
        plan: AsSeen,
        /// As one turn, or as a task of several
        #[arg(value_parser = ["direct", "goal"])]
        way: String,
        /// For a goal: 1 to 50 [default: 5]
        #[arg(long)]
        turns: Option<u32>,
        /// [default: the project's default budget]
        #[arg(long, value_name = "CREDITS")]
        budget: Option<u64>,
    },
}

#[derive(Args)]
pub struct AsSeen {
    #[command(flatten)]
    plan: Named,
    /// The revision that you read. If the plan has changed since, the command is refused
    #[arg(long, short)]
    revision: u64,
}

pub async fn run(verb: Verb, context: &Context) -> Result<(), Failure> {
    let client = context.client()?;
    let at = async |seen: &AsSeen, action: &str| seen.plan.path(context, "plans").await.map(|path| path + action);
    let plan = match verb {
        Verb::List { place, status } => return place.list(context, "plans", status, &COLUMNS).await,
        Verb::Revisions(plan) => {
            return plan.place.list(context, &format!("plans/{}/revisions", plan.id), None, &COLUMNS[1..]).await;
        }
        Verb::New { place, prompt } => {
            client.delete(&place.path(context, "planning/selection").await?).await?;
            turn(&place, json!({ "prompt": prompt }), context).await
        }
        Verb::Refine { plan: AsSeen { plan, revision }, prompt } => {
            turn(
                &plan.place,
                json!({ "prompt": prompt, "refines": { "plan": plan.id, "revision": revision } }),
                context,
            )
            .await
        }
        Verb::Write { place, title, file, steps } => {
            let body = json!({ "title": title, "markdown": read_text(&file)?, "steps": steps });
            client.post(&place.path(context, "plans").await?, &body).await
        }
        Verb::Edit { plan, title, file, steps } => {
            let markdown = file.as_deref().map(read_text).transpose()?;
            let body = json!({ "revision": plan.revision, "title": title, "markdown": markdown, "steps": steps });
            client.patch(&at(&plan, "").await?, &body).await
        }
        Verb::Show(plan) => client.get(&plan.path(context, "plans").await?).await,
        Verb::Use(plan) => {
            client.post(&(plan.path(context, "plans").await? + "/select"), &json!({})).await?;
            client.get(&plan.path(context, "plans").await?).await
        }
        Verb::Approve(plan) => client.post(&at(&plan, "/approve").await?, &json!({ "revision": plan.revision })).await,
        Verb::Discard(plan) => client.post(&at(&plan, "/discard").await?, &json!({ "revision": plan.revision })).await,
        Verb::Execute { plan, way, turns, budget } => {
            let body = json!({ "revision": plan.revision, "as": way, "turns": turns, "budget": budget });
            client.post(&at(&plan, "/execute").await?, &body).await
        }
    };
    let plan: PlanView = serde_json::from_value(plan?).or_fail("The server's answer is not a plan")?;
    let task = plan.task.map(|task| format!(", as task {task}")).unwrap_or_default();
    let heading = format!("Plan {}, revision {}, {}{task}", plan.id, plan.revision, plan.status.as_str());
    context.output.line(&plan, format!("{heading}\n\n{}", plan.text.document()));
    Ok(())
}

/// Runs a plan turn, and gives the plan that it saved.
async fn turn(place: &Place, body: Value, context: &Context) -> Result<Value, Failure> {
    let (client, turns) = (context.client()?, place.path(context, "plan-turns").await?);
    let mut turn = client.post(&turns, &body).await?;
    progress(format_args!("Planning, as task {}.", text(&turn["id"])));
    while turn["outcome"].is_null() {
        turn = client.get(&format!("{turns}/{}?wait=60s", text(&turn["id"]))).await?;
    }
    match turn["outcome"]["saved"]["plan"].as_str() {
        Some(plan) => client.get(&place.path(context, &format!("plans/{plan}")).await?).await,
        None => Err(Failure::new(format!("No plan was saved. {}", text(&turn["outcome"]["failed"])))),
    }
}
