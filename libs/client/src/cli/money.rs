//! Commands for spend and caps.

use clap::Subcommand;
use deskhand_projections::{
    spend::{CapUse, Dimension, SpendReport, SpendRow, Totals},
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
        /// Any of day, project, person, agent, channel, task, model, provider_model, automation and ticker [default:
        /// day, or with --csv all but channel, task and provider_model]
        #[arg(long, value_name = "KEY,…")]
        by: Option<String>,
        /// The first day [default: the first of the month]
        #[arg(long, value_name = "YYYY-MM-DD")]
        from: Option<String>,
        /// The last day [default: today]
        #[arg(long, value_name = "YYYY-MM-DD")]
        to: Option<String>,
        /// In place of --from and --to: how far back to count, such as 24h
        #[arg(long, conflicts_with_all = ["from", "to"])]
        period: Option<String>,
        /// Where days start and end, such as Asia/Tokyo [default: UTC]
        #[arg(long, value_name = "ZONE")]
        time_zone: Option<String>,
        /// Only the calls behind one row, such as agent:analyst
        #[arg(long, value_name = "KEY:VALUE")]
        only: Option<String>,
        /// Only this many rows, the costliest first [default: all, or 1000 by task]
        #[arg(long, value_name = "ROWS")]
        top: Option<usize>,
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
        Command::Spend { by, from, to, period, time_zone, only, top, all_projects, csv } => {
            let project = (!all_projects).then(|| context.project.clone());
            let query = query(&Selection { project, from, to, period, time_zone, by, only, top });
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

fn show_report(SpendReport { from, to, by, rows, rows_left_out, total }: SpendReport, output: Output) {
    output.rows(rows.into_iter().map(|SpendRow { key, goal, totals: Totals { calls, credits, .. }, .. }| {
        let keys = by.iter().map(|dimension| (text(dimension).to_uppercase(), text(&key.get(dimension))));
        let goal = by.contains(&Dimension::Task).then(|| row! { "GOAL" => goal }).into_iter().flatten();
        let figures = row! { "CALLS" => calls, "CREDITS" => credits.as_f64(), "DOLLARS" => credits.dollars() };
        keys.chain(figures).chain(goal).collect()
    }));
    let rest = if rows_left_out > 0 { format!(", with {rows_left_out} cheaper rows") } else { String::new() };
    progress(format_args!("In all {}{rest}, from {from} to {to}.", spending::amount(total.credits.as_f64())));
}
