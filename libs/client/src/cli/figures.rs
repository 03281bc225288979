//! Commands for figures and statements.

use clap::Subcommand;

use super::{Context, output::row};
use crate::{
    Failure,
    api::{
        Bound,
        figures::{Figure, NewFigure, StatementCell, Statements, WhichStatements},
    },
    query,
};

const EXAMPLES: &str = r#"Examples:
  deskhand figure 'fact("AAPL","revenue","FY2024") / fact("AAPL","revenue","FY2023") - 1'
  deskhand figure 'fact("AAPL","revenue","FY2024","Greater China")'
  deskhand figure 'fact("AAPL","eps_diluted","FY2019")' --as-of 2020-01-01
  deskhand figure 'move("NVDA","2025-01-27")'"#;

#[derive(Subcommand)]
pub enum Command {
    /// Evaluate a formula, and show its sources
    #[command(after_help = EXAMPLES)]
    Figure {
        #[arg(allow_hyphen_values = true)]
        formula: String,
        #[command(flatten)]
        moment: Moment,
    },
    /// Show a company's three statements
    Financials {
        /// Or the path of an uploaded filing
        ticker: String,
        /// Such as FY2024, FY2024Q4, TTM or latest [default: three years and the newest quarter]
        periods: Vec<String>,
        #[command(flatten)]
        moment: Moment,
    },
}

#[derive(clap::Args)]
pub struct Moment {
    /// Use only what was known at this time, or at the end of this day
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| Bound::try_from(text.to_owned()))]
    pub as_of: Option<Bound>,
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    let notes = match command {
        Command::Figure { formula, moment: Moment { as_of } } => {
            let answer = client.post::<Figure>(&context.in_project("figures"), &NewFigure { formula, as_of }).await?;
            output.show(&answer, |figure| format!("{}\n", figure.text))?;
            let Figure { sources, constants, mut notes, .. } = answer.read()?;
            output.rows(sources.into_iter().map(|it| {
                row! { "LABEL" => it.label, "PERIOD" => it.period, "VALUE" => it.value, "SOURCE" => it.source, "FILED" => it.filed }
            }));
            let constants = Vec::from_iter(constants.iter().map(ToString::to_string)).join(", ");
            notes.extend((!constants.is_empty()).then(|| format!("Constants: {constants}")));
            notes
        }
        Command::Financials { ticker, periods, moment: Moment { as_of } } => {
            let which = WhichStatements { ticker, periods: Some(periods.join(",")), as_of };
            let answer = client.get::<Statements>(&(context.in_project("financials") + &query(&which))).await?;
            output.show(&answer, |statements| format!("{}\n", statements.company))?;
            let Statements { columns, rows, mut notes, .. } = answer.read()?;
            let has_derived = rows.iter().flat_map(|row| row.cells.iter().flatten()).any(|cell| cell.derived);
            notes.extend(has_derived.then(|| "* Derived from periods that were filed.".to_owned()));
            output.rows(rows.into_iter().map(|row| {
                let shown = |cell: StatementCell| cell.text + if cell.derived { "*" } else { "" };
                let cells = row.cells.into_iter().map(|cell| cell.map_or("-".into(), shown));
                let headings = columns.iter().map(|column| column.period.clone());
                [("LINE".to_owned(), row.line)].into_iter().chain(headings.zip(cells)).collect()
            }));
            notes
        }
    };
    notes.iter().filter(|_| !output.json).for_each(|note| output.line(&(), note));
    Ok(())
}
