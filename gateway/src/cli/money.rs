//! Commands for spend and caps.

use clap::Subcommand;
use deskhand_projections::spending;
use serde_json::Value;

use super::{
    Context, Output,
    bar::amount,
    client::query,
    output::{self, items, progress, text},
};
use crate::failure::Failure;

#[derive(Subcommand)]
pub enum Command {
    /// Report what was spent
    #[command(after_help = "Example:\n  deskhand spend --by agent,model --from 2026-01-01")]
    Spend {
        /// Any of day, project, person, agent, model, provider_model, automation and ticker [default: day, or with
        /// --csv all but provider_model]
        #[arg(long, value_name = "KEY,…")]
        by: Option<String>,
        /// The first day, in UTC [default: the first of the month]
        #[arg(long, value_name = "YYYY-MM-DD")]
        from: Option<String>,
        /// The last day [default: today]
        #[arg(long, value_name = "YYYY-MM-DD")]
        to: Option<String>,
        /// Cover all of your projects
        #[arg(long)]
        all_projects: bool,
        /// Print CSV, with exact credits
        #[arg(long, conflicts_with = "json")]
        csv: bool,
    },
    /// List the workspace's and the projects' caps, with their use
    Caps,
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    match command {
        Command::Spend { by, from, to, all_projects, csv } => {
            let project = (!all_projects).then(|| context.project.to_string());
            let query = query([("by", by), ("from", from), ("to", to), ("project", project)]);
            match csv {
                true => output::write(&client.download(&format!("/v1/spend.csv{query}")).await?),
                false => show_report(&client.get(&format!("/v1/spend{query}")).await?, output),
            }
        }
        Command::Caps => output.table(
            &client.list("/v1/caps", None).await?,
            &[("CAP", "/kind"), ("PROJECT", "/project"), ("PERIOD", "/period"), ("LIMIT", "/limit"), ("USED", "/used")],
        ),
    }
    Ok(())
}

fn show_report(report: &Value, output: Output) {
    if output.json {
        return output.line(report, "");
    }
    let keys = items(&report["by"]).iter().map(text).map(|key| (key.to_uppercase(), format!("/key/{key}")));
    let keys: Vec<_> = keys.collect();
    let columns = keys.iter().map(|(heading, pointer)| (heading.as_str(), pointer.as_str()));
    let columns: Vec<_> =
        columns.chain([("CALLS", "/calls"), ("CREDITS", "/credits"), ("DOLLARS", "/dollars")]).collect();
    let mut rows = items(&report["rows"]).to_vec();
    rows.iter_mut()
        .for_each(|row| row["dollars"] = spending::credits(row["credits"].as_f64().unwrap_or(0.0)).dollars().into());
    output.table(&rows, &columns);
    let [from, to] = ["from", "to"].map(|field| text(&report[field]));
    progress(format_args!("In all {}, from {from} to {to}.", amount(&report["total"]["credits"])));
}
