//! Commands for spend and caps.

use clap::Subcommand;
use deskhand_projections::{
    spend::{CapUse, SpendReport, SpendRow, Totals},
    spending,
};

use super::{
    Context, Output,
    output::{self, progress, row, text},
};
use crate::{Failure, api::projects::Selection, query};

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
            let query = query(&Selection { project: (!all_projects).then(|| context.project.clone()), from, to, by });
            match (csv, output.json) {
                (true, _) => output::write(&client.download(&format!("/v1/spend.csv{query}")).await?),
                (false, true) => output.line(&client.get::<SpendReport>(&format!("/v1/spend{query}")).await?, ""),
                (false, false) => show_report(client.read(&format!("/v1/spend{query}")).await?, output),
            }
            Ok(())
        }
        Command::Caps => output.table(client.list("/v1/caps", None).await?, |cap: CapUse| {
            row! {
                "CAP" => cap.kind, "PROJECT" => cap.project, "PERIOD" => cap.period,
                "LIMIT" => cap.limit, "USED" => cap.used,
            }
        }),
    }
}

fn show_report(SpendReport { from, to, by, rows, total }: SpendReport, output: Output) {
    output.rows(rows.into_iter().map(|SpendRow { key, totals: Totals { calls, credits, .. } }| {
        let keys = by.iter().map(|dimension| (text(dimension).to_uppercase(), text(&key.get(dimension))));
        keys.chain(row! { "CALLS" => calls, "CREDITS" => credits.as_f64(), "DOLLARS" => credits.dollars() }).collect()
    }));
    progress(format_args!("In all {}, from {from} to {to}.", spending::amount(total.credits.as_f64())));
}
