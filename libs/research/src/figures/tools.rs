//! The `financials`, `find_facts` and `calculate` tools.

use deskhand_events::Effect;
use deskhand_tools::{Invocation, Kit, Terms, Tool, ToolResult};
use serde::Deserialize;
use utoipa::ToSchema;

use super::Figures;
use crate::{facts::NoFigure, formula::Figure, sources::Viewpoint};

pub fn kit(figures: &Figures) -> Kit {
    Kit::default()
        .with::<Financials>(figures.clone())
        .with::<FindFacts>(figures.clone())
        .with::<Calculate>(figures.clone())
}

/// Get a company's three statements, with the line names that fact() takes.
#[derive(Deserialize, ToSchema)]
struct Financials {
    /// Or an uploaded filing's path.
    ticker: String,
    /// Such as FY2024, FY2024Q4, TTM, latest. Default: three years and the newest quarter.
    #[serde(default)]
    periods: Vec<String>,
}

impl Tool for Financials {
    type Needs = Figures;

    fn terms(_: &Figures) -> Terms {
        Terms::of::<Self>("financials", Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, figures: &Figures, call: &Invocation) -> ToolResult {
        Ok(figures.statements(Viewpoint::of(call), self.ticker, &self.periods).await?.to_string().into())
    }
}

/// Find tagged figures, such as revenue by segment, product or region, each with its formula.
#[derive(Deserialize, ToSchema)]
struct FindFacts {
    /// A ticker, an accession number or a path.
    source: String,
    /// A few words, such as: segment revenue FY2024
    query: String,
}

impl Tool for FindFacts {
    type Needs = Figures;

    fn terms(_: &Figures) -> Terms {
        Terms::of::<Self>("find_facts", Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, figures: &Figures, call: &Invocation) -> ToolResult {
        Ok(figures.find(Viewpoint::of(call), self.source, self.query).await?.into())
    }
}

/// Evaluate formulas. Never do arithmetic yourself. Use + - * / ^ < > on:
/// fact("AAPL","revenue","FY2024"), with a segment as an optional 4th argument;
/// close("NVDA","2025-01-27"); move(the same); cited(source,"exact passage","$1.2 million");
/// cell(path,"Sheet1","B7"); estimate(0.12,"why").
#[derive(Deserialize, ToSchema)]
struct Calculate {
    #[schema(min_items = 1, max_items = 50)]
    formulas: Vec<String>,
}

impl Tool for Calculate {
    type Needs = Figures;

    fn terms(_: &Figures) -> Terms {
        Terms::of::<Self>("calculate", Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, figures: &Figures, call: &Invocation) -> ToolResult {
        let outcomes = figures.figures(Viewpoint::of(call), self.formulas).await?;
        let lines = (1..).zip(outcomes).map(|(number, outcome)| match outcome {
            Ok(figure) => format!("{number}. {}", described(&figure)),
            Err(NoFigure::Refused(why)) => format!("{number}. Refused. {why}"),
            Err(NoFigure::Unreachable(why)) => format!("{number}. Not known now. {why}"),
        });
        Ok(Vec::from_iter(lines).join("\n").into())
    }
}

/// With its sources' own labels and periods, so that the model sees whether it got what it meant.
fn described(figure: &Figure) -> String {
    let sources = figure.sources().into_iter().map(|source| {
        let label = deskhand_events::shorten(&source.label, 80);
        source.period.as_ref().map_or_else(|| label.to_string(), |period| format!("{label}, {period}"))
    });
    let exact = figure.value.round_dp(6).normalize();
    let line = format!("{} = {exact} [{}]", figure.text(), Vec::from_iter(sources).join("; "));
    figure.notes.iter().fold(line, |line, note| line + " " + note)
}
