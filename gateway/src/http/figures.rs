//! Routes for figures and statements.

use chrono::TimeDelta;
use deskhand_client::api::{
    Bound,
    figures::{Figure, NewFigure, StatementCell, StatementColumn, StatementRow, Statements, WhichStatements},
};
use deskhand_events::market::calendar::ZONE;
use deskhand_research::{facts::Answer, figures::Figures, formula, sources::Viewpoint};

use crate::routing::{Api, Given, Json, Query, Reply, Viewer};

pub fn routes(api: &mut Api) {
    api.post("/v1/projects/{project}/figures", "Evaluate a formula, and give the figure with its sources", figure);
    api.get("/v1/projects/{project}/financials", "Give a company's three statements", financials);
}

fn view(viewer: &Viewer, as_of: Option<Bound>) -> Viewpoint {
    Viewpoint::new(&viewer.project, as_of.map(|as_of| as_of.end(ZONE) - TimeDelta::nanoseconds(1)))
}

async fn figure(viewer: Viewer, Given(figures): Given<Figures>, Json(new): Json<NewFigure>) -> Reply<Figure> {
    let figure = figures.figure(view(&viewer, new.as_of), &new.formula).await?;
    let (unit, text) = (figure.unit_name(), figure.text());
    let sources = figure.sources().into_iter().cloned().collect();
    let (value, constants, notes) = (figure.value, figure.constants, figure.notes);
    Ok(Json(Figure { value, unit, text, sources, constants, notes }))
}

async fn financials(
    viewer: Viewer,
    Given(figures): Given<Figures>,
    Query(which): Query<WhichStatements>,
) -> Reply<Statements> {
    let periods = which.periods.iter().flat_map(|periods| periods.split(',')).filter(|period| !period.is_empty());
    let periods = Vec::from_iter(periods.map(String::from));
    let statements = figures.statements(view(&viewer, which.as_of), which.ticker, &periods).await?;
    let cell = |answer: Answer| StatementCell {
        text: formula::amount_text(answer.value, &answer.unit),
        value: answer.value,
        unit: answer.unit,
        derived: answer.is_derived,
    };
    let rows = statements.rows.into_iter().map(|row| StatementRow {
        statement: row.statement.into(),
        line: row.line.into(),
        title: row.title.into(),
        cells: row.cells.into_iter().map(|answer| answer.map(cell)).collect(),
    });
    let columns =
        statements.columns.into_iter().map(|column| StatementColumn { period: column.period, end: column.end });
    Ok(Json(Statements {
        company: statements.company,
        columns: columns.collect(),
        rows: rows.collect(),
        notes: statements.notes,
    }))
}
