//! Commands that run finished tasks again, and compare the runs.

use std::path::PathBuf;

use clap::Subcommand;
use deskhand_events::{Id, Name};
use deskhand_projections::tasks::Bar;

use super::{
    Context,
    input::read_text,
    output::{Row, row},
};
use crate::{
    Answer, Failure,
    api::{
        Page,
        notes::{ChangeKind, LastFirings, NewRerun, Run, RunComparison},
    },
    query,
};

#[derive(Subcommand)]
pub enum Command {
    /// Run a finished task again as of its own moment, with no effect outside it
    #[command(
        after_help = "Examples:\n  deskhand rerun TASK --model fast --budget 50\n  deskhand rerun --automation big-move --last 3 --instructions-file new.md --budget 50"
    )]
    Rerun {
        /// A task's id, or the name of the agent or channel that had it
        #[arg(required_unless_present = "automation", conflicts_with = "automation")]
        task: Option<String>,
        /// Rerun this automation's last finished firings
        #[arg(long, value_name = "NAME")]
        automation: Option<Name>,
        /// How many of them [default: 5]
        #[arg(long, value_name = "N", requires = "automation")]
        last: Option<usize>,
        /// For every agent that takes part
        #[arg(long)]
        model: Option<Name>,
        /// In place of those of the agent, or of the lead
        #[arg(long, value_name = "FILE")]
        instructions_file: Option<PathBuf>,
        #[arg(long)]
        goal: Option<String>,
        /// In credits, for each rerun [default: the project's default budget]
        #[arg(long)]
        budget: Option<u64>,
    },
    /// Show a rerun beside its original
    Compare { rerun: Id },
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    match command {
        Command::Rerun { task, automation, last, model, instructions_file, goal, budget } => {
            let new = NewRerun {
                model,
                instructions: instructions_file.as_deref().map(read_text).transpose()?,
                goal,
                budget,
            };
            let started = |bar: Bar| row! { "RERUN" => bar.id, "STATE" => bar.state, "GOAL" => bar.goal };
            match automation {
                Some(name) => {
                    let path = context.in_project(format!("automations/{name}/rerun{}", query(&LastFirings { last })));
                    output.table(client.post::<Page<Answer<Bar>>>(&path, &new).await?.read()?.items, started)
                }
                None => {
                    let id = super::task_named(&client, context, &task.unwrap_or_default()).await?;
                    output.fields(&client.post(&format!("/v1/tasks/{id}/rerun"), &new).await?, started)
                }
            }
        }
        Command::Compare { rerun } => {
            let answer = client.get::<RunComparison>(&format!("/v1/tasks/{rerun}/comparison")).await?;
            let RunComparison { original, rerun, difference } = answer.read()?;
            let marked = difference.text.iter().map(|it| match it.change {
                ChangeKind::Same => it.text.clone(),
                ChangeKind::Removed => format!("[-{}-]", it.text),
                ChangeKind::Added => format!("{{+{}+}}", it.text),
            });
            output.line(&answer, String::from_iter(marked) + "\n");
            output.rows([side("original", original), side("rerun", rerun)]);
            if !difference.figures.is_empty() {
                output.rows(
                    difference
                        .figures
                        .into_iter()
                        .map(|it| row! { "FIGURE" => it.formula, "ORIGINAL" => it.before, "RERUN" => it.after }),
                );
            }
            Ok(())
        }
    }
}

fn side(name: &str, run: Run) -> Row {
    row! { "RUN" => name, "STATE" => run.state, "MODEL" => run.model, "STEPS" => run.steps, "CREDITS" => run.cost, "NOTE" => run.note }
}
