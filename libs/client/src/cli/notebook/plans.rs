//! `deskhand plan`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};
use deskhand_events::notebook::{PlanStatus, Seen, TurnOutcome};
use deskhand_projections::notebook::{PlanView, TurnView};

use super::{Named, Place};
use crate::{
    Answer, Failure,
    api::{
        Empty,
        notebook::{AtRevision, NewPlan, NewPlanTurn, PlanChange, PlanFilter, PlanRun, Planning, WayToRun},
    },
    cli::{
        Context,
        input::{one_of, read_text},
        output::{progress, row},
    },
    query,
};

#[derive(Subcommand)]
pub enum Verb {
    /// List plans, newest first
    List {
        #[command(flatten)]
        place: Place,
        #[arg(long, value_parser = one_of::<PlanStatus>())]
        status: Option<PlanStatus>,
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
        #[arg(value_parser = one_of::<WayToRun>())]
        way: WayToRun,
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
    let row = |it: PlanView| {
        row! { "REVISION" => it.revision, "STATUS" => it.status, "TITLE" => it.text.title, "CHANGED" => it.updated_at }
    };
    let plan = match verb {
        Verb::List { place, status } => {
            let plans =
                client.list(&(place.path(context, "plans").await? + &query(&PlanFilter { status })), None).await?;
            return context.output.table(plans, |plan: PlanView| [row! { "ID" => plan.id }, row(plan)].concat());
        }
        Verb::Revisions(plan) => {
            let revisions = client.list(&(plan.path(context, "plans").await? + "/revisions"), None).await?;
            return context.output.table(revisions, row);
        }
        Verb::New { place, prompt } => {
            client.delete(&place.path(context, "planning/selection").await?).await?;
            turn(&place, NewPlanTurn { prompt, refines: None }, context).await
        }
        Verb::Refine { plan: AsSeen { plan, revision }, prompt } => {
            turn(&plan.place, NewPlanTurn { prompt, refines: Some(Seen { plan: plan.id, revision }) }, context).await
        }
        Verb::Write { place, title, file, steps } => {
            let plan = NewPlan { title, markdown: read_text(&file)?, steps, prompt: String::new() };
            client.post(&place.path(context, "plans").await?, &plan).await
        }
        Verb::Edit { plan, title, file, steps } => {
            let markdown = file.as_deref().map(read_text).transpose()?;
            client.patch(&at(&plan, "").await?, &PlanChange { revision: plan.revision, title, markdown, steps }).await
        }
        Verb::Show(plan) => client.get(&plan.path(context, "plans").await?).await,
        Verb::Use(plan) => {
            client.post::<Planning>(&(plan.path(context, "plans").await? + "/select"), &Empty {}).await?;
            client.get(&plan.path(context, "plans").await?).await
        }
        Verb::Approve(plan) => {
            client.post(&at(&plan, "/approve").await?, &AtRevision { revision: plan.revision }).await
        }
        Verb::Discard(plan) => {
            client.post(&at(&plan, "/discard").await?, &AtRevision { revision: plan.revision }).await
        }
        Verb::Execute { plan, way, turns, budget } => {
            client.post(&at(&plan, "/execute").await?, &PlanRun { revision: plan.revision, way, turns, budget }).await
        }
    };
    context.output.show(&plan?, |PlanView { id, revision, status, task, text, .. }| {
        let task = task.map(|task| format!(", as task {task}")).unwrap_or_default();
        format!("Plan {id}, revision {revision}, {}{task}\n\n{}", status.as_str(), text.document())
    })
}

/// Runs a plan turn, and gives the plan that it saved.
async fn turn(place: &Place, wanted: NewPlanTurn, context: &Context) -> Result<Answer<PlanView>, Failure> {
    let (client, turns) = (context.client()?, place.path(context, "plan-turns").await?);
    let mut turn: TurnView = client.post(&turns, &wanted).await?.read()?;
    progress(format_args!("Planning, as task {}.", turn.id));
    loop {
        match turn.outcome {
            None => turn = client.read(&format!("{turns}/{}?wait=60s", turn.id)).await?,
            Some(TurnOutcome::Saved(Seen { plan, .. })) => {
                return client.get(&place.path(context, &format!("plans/{plan}")).await?).await;
            }
            Some(TurnOutcome::Failed(why)) => return Err(Failure::new(format!("No plan was saved. {why}"))),
        }
    }
}
