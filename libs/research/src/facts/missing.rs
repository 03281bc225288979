//! What to say when the books do not have a figure: what they have instead.

use super::{Period, Span, books::Asked, lines::Kind, nearest};

const PERIODS: usize = 8;
const SEGMENTS: usize = 20;
const CONCEPTS: usize = 6;

impl Asked<'_> {
    pub fn what_there_is(&self, period: Period) -> String {
        if let Some(emptiness) = self.books.emptiness() {
            return emptiness;
        }
        let (company, line) = (self.books.name, &self.line.name);
        let of = self.segment.map(|segment| format!(" of {segment:?}")).unwrap_or_default();
        let mut text = format!("{company} has no {line}{of} for {period}.");
        let periods = self.periods(period);
        if !periods.is_empty() {
            text += &format!(" The nearest periods that have it: {}.", periods.join(", "));
        }
        let segments = self.segments();
        if !segments.is_empty() && periods.is_empty() {
            let segments = nearest(self.segment.unwrap_or_default(), segments, SEGMENTS);
            text += &format!(" It has that line for these segments, which go in a fourth argument: {segments}.");
        } else if self.segment.is_some() && periods.is_empty() {
            text += " No segments of that line are tagged for that period.";
        } else if periods.is_empty() || (self.segment.is_none() && !self.line.is_concept() && self.knows(period)) {
            let newest = self.books.entries.iter().rev().take(4);
            let concepts = newest.flat_map(|entry| entry.report.concepts.keys().cloned());
            let like = self.line.title.replace(' ', "");
            text += &format!(" The nearest concepts, which fact() also takes: {}.", nearest(&like, concepts, CONCEPTS));
        }
        text
    }

    /// Whether the period is one that the company has reported.
    fn knows(&self, period: Period) -> bool {
        matches!(period, Period::Year(name) if self.books.year(name, 4).is_ok_and(|year| year.is_some()))
    }

    fn spans(&self, entry: usize) -> Vec<Span> {
        let report = self.books.entries[entry].report;
        let mut spans: Vec<_> =
            self.line.concepts().flat_map(|concept| report.of(concept)).map(|fact| fact.span).collect();
        if self.line.kind == Kind::Balance {
            spans.extend(report.own.map(|own| Span::at(own.end)));
        }
        spans.sort();
        spans.dedup();
        spans
    }

    fn periods(&self, wanted: Period) -> Vec<String> {
        let calendar = &self.books.calendar;
        let mut spans: Vec<_> = (0..self.books.entries.len()).flat_map(|entry| self.spans(entry)).collect();
        spans.sort();
        spans.dedup();
        let near = match wanted {
            Period::Year(year) => calendar.about(year, 4),
            Period::Quarter(year, quarter) | Period::YearToDate(year, quarter) | Period::TrailingTo(year, quarter) => {
                calendar.about(year, quarter)
            }
            Period::Dates(span) => Some(span.end),
            Period::Trailing | Period::Latest => spans.last().map(|span| span.end),
        };
        spans.sort_by_key(|span| near.map(|near| (span.end - near).abs()));
        let has_it = |span: &Span| self.standing(*span).is_ok_and(|standing| standing.is_some());
        let mut spans: Vec<_> = spans.into_iter().take(PERIODS * 10).filter(has_it).take(PERIODS).collect();
        spans.sort();
        let mut names: Vec<_> = spans.into_iter().map(|span| calendar.period_of(span).to_string()).collect();
        names.dedup();
        names
    }

    /// Those with one name, unless there are none.
    fn segments(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (at, entry) in self.books.entries.iter().enumerate() {
            let breakdowns = self.spans(at).into_iter().flat_map(|span| entry.report.breakdowns(self.line, span));
            names.extend(breakdowns.map(|members| format!("{:?}", entry.report.labels.name(members))));
        }
        let wanted = self.segment.unwrap_or_default().to_lowercase();
        let is_likely = |name: &String| !name.contains(super::segments::AND) || name.to_lowercase().contains(&wanted);
        if names.iter().any(is_likely) {
            names.retain(is_likely);
        }
        names
    }
}
