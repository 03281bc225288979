//! `table()` and `chart()`. Each of their values is a figure like any other.

use chrono::{Datelike, NaiveDate, TimeDelta};
use deskhand_events::note::{Exhibit, ExhibitKind, ExhibitRow, FigureKind};
use deskhand_research::{facts::NoFigure, formula::call};

use crate::compose::{Composer, refuse};

const MAX_POINTS: usize = 64;
const MAX_ROWS_OF_PRICES: usize = 32;
const MAX_CELLS: usize = 120;
/// How far back a point of a chart looks for a day with a close.
const LONGEST_CLOSURE: i64 = 5;

impl Composer<'_, '_> {
    pub(crate) fn exhibit(
        &mut self,
        name: &str,
        arguments: &[Option<&str>],
        filters: &str,
    ) -> Result<Exhibit, NoFigure> {
        let day = |text: &str| text.parse::<NaiveDate>().ok().filter(|day| (1900..2200).contains(&day.year()));
        match *arguments {
            [Some(ticker), Some(from), Some(to)] if let Some(days) = day(from).zip(day(to)) => {
                self.prices(name == "chart", ticker, days, filters)
            }
            [Some(company), Some(lines), Some(periods)] => {
                self.lines(name == "chart", company, lines, periods, filters)
            }
            _ => refuse(format!(
                r#"Write it as {name}("AAPL", "revenue", "FY2023, FY2024") for lines, or {name}("NVDA", "2025-01-02", "2025-01-27") for prices."#
            )),
        }
    }

    fn lines(
        &mut self,
        is_chart: bool,
        company: &str,
        lines: &str,
        periods: &str,
        filters: &str,
    ) -> Result<Exhibit, NoFigure> {
        let [lines, periods] = [lines, periods].map(|list| Vec::from_iter(list.split(',').map(str::trim)));
        if lines.len() * periods.len() > MAX_CELLS {
            return refuse(format!("A table or a chart can have at most {MAX_CELLS} values."));
        } else if is_chart && lines.len() > 1 {
            return refuse("A chart shows one line. Draw one for each, or use table().");
        }
        let mut rows = Vec::new();
        for line in &lines {
            let cells = periods
                .iter()
                .map(|period| self.add(FigureKind::Point, &call("fact", &[company, line, period]), filters));
            let figures = cells.collect::<Result<Vec<_>, _>>()?;
            let sources = Vec::from_iter(self.figures[figures[0]].sources());
            let is_a_sum = sources.iter().any(|source| source.concept != sources[0].concept);
            let label = sources
                .first()
                .filter(|_| !is_a_sum)
                .map_or_else(|| line.replace('_', " "), |source| source.label.clone());
            rows.push(ExhibitRow { label, figures });
        }
        let columns = Vec::from_iter(periods.iter().zip(&rows[0].figures).map(|(period, figure)| {
            let meant = self.figures[*figure].pinned.as_ref().and_then(|call| call.rsplit('"').nth(1));
            meant.unwrap_or(period).to_owned()
        }));
        if !is_chart {
            return Ok(Exhibit { kind: ExhibitKind::Table, title: company.into(), columns, rows });
        }
        let ExhibitRow { label, figures } = rows.remove(0);
        let rows = columns
            .into_iter()
            .zip(figures)
            .map(|(label, figure)| ExhibitRow { label, figures: vec![figure] })
            .collect();
        Ok(Exhibit { kind: ExhibitKind::Bars, title: format!("{company}: {label}"), columns: vec![label], rows })
    }

    fn prices(
        &mut self,
        is_chart: bool,
        ticker: &str,
        (from, to): (NaiveDate, NaiveDate),
        filters: &str,
    ) -> Result<Exhibit, NoFigure> {
        let close = |day: NaiveDate| call("close", &[ticker, &day.to_string()]);
        let step = if is_chart { (to - from).num_days() / MAX_POINTS as i64 + 1 } else { 1 };
        if !is_chart && (to - from).num_days() >= MAX_ROWS_OF_PRICES as i64 {
            return refuse(format!("A table of prices covers at most {MAX_ROWS_OF_PRICES} days. Use chart()."));
        }
        let mut days = Vec::new();
        for end in (0..).map(|steps| to - TimeDelta::days(steps * step)).take_while(|day| *day >= from) {
            for day in
                (0..step.min(LONGEST_CLOSURE)).map(|back| end - TimeDelta::days(back)).take_while(|day| *day >= from)
            {
                match self.evaluator.figure(&close(day).parse()?) {
                    Ok(_) => {
                        days.insert(0, day);
                        break;
                    }
                    Err(NoFigure::Refused(_)) => {}
                    Err(unreachable) => return Err(unreachable),
                }
            }
        }
        let [first, .., last] = days[..] else {
            return refuse(format!("{ticker} has fewer than two closes on record from {from} to {to}."));
        };
        // Closes from the two sides of a split would look like a crash.
        if self.evaluator.figure(&format!("{} / {}", close(last), close(first)).parse()?).is_err() {
            return refuse(format!(
                "{ticker} split between {first} and {last}. Start after the split, or import adjusted prices."
            ));
        }
        let row = |day: NaiveDate| {
            Ok(ExhibitRow { label: day.to_string(), figures: vec![self.add(FigureKind::Point, &close(day), filters)?] })
        };
        let rows = days.into_iter().map(row).collect::<Result<_, NoFigure>>()?;
        let kind = if is_chart { ExhibitKind::Line } else { ExhibitKind::Table };
        Ok(Exhibit {
            kind,
            title: format!("{ticker}: closes from {first} to {last}"),
            columns: vec!["Close".into()],
            rows,
        })
    }
}
