//! Finds tagged facts by words, and gives the formula for each.

use std::{cmp::Reverse, collections::BTreeMap};

use rust_decimal::Decimal;

use super::{
    Books, Company, Fact, Member, NoFigure, Period, Question, Report,
    lines::{Line, MAPPING},
    nearest, refuse,
    segments::exact_name,
    words_of,
};

const ROWS: usize = 24;
const PERIODS: usize = 4;
const IGNORED: [&str; 10] = ["a", "and", "by", "for", "from", "in", "of", "the", "to", "total"];

/// One concept for one set of members, in every period.
struct Series<'a> {
    report: &'a Report,
    concept: &'a str,
    members: &'a [Member],
    facts: Vec<&'a Fact>,
}

/// A row for each series that fits the query best: a formula, and its value in each period.
pub fn find(company: &mut Company, query: &str) -> Result<String, NoFigure> {
    company.read_newest()?;
    let (periods, words): (Vec<_>, Vec<_>) = query.split_whitespace().partition(|word| word.parse::<Period>().is_ok());
    let periods: Vec<Period> = periods.iter().filter_map(|word| word.parse().ok()).take(PERIODS).collect();
    for period in &periods {
        company.gather(*period, true)?;
    }
    let books = company.books();
    let wanted = stems(&words.join(" "));
    let all = books.series();
    let mut scored: Vec<_> = all.iter().map(|series| (series.score(&wanted), series)).collect();
    let best = scored.iter().map(|((matched, _), _)| *matched).max().unwrap_or_default();
    if best == 0 {
        let concepts = nearest(query, all.iter().map(|series| series.concept.to_owned()), 8);
        return refuse(
            books.emptiness().unwrap_or(format!("No tagged fact matches. The nearest concepts: {concepts}.")),
        );
    }
    scored.retain(|((matched, _), _)| *matched == best);
    scored.sort_by_key(|(score, series)| {
        (Reverse(*score), series.facts[0].shown.as_ref().map(|shown| shown.place.start))
    });

    let mut rows: Vec<String> = Vec::new();
    let mut left = scored.iter();
    for row in left.by_ref().filter_map(|(_, series)| books.row(series, &periods)) {
        if !rows.contains(&row) {
            rows.push(row);
        }
        if rows.len() == ROWS {
            break;
        }
    }
    if rows.is_empty() {
        return refuse(books.emptiness().unwrap_or("No fact that matches is tagged for that period.".into()));
    }
    let more =
        if left.len() > 0 { format!("\n{} more match. Add words to narrow it.", left.len()) } else { String::new() };
    Ok(format!("Put a period in place of P. M is millions.\n{}{more}", rows.join("\n")))
}

impl Books<'_> {
    fn series(&self) -> Vec<Series<'_>> {
        let mut all = BTreeMap::<(&str, &[Member]), Series>::new();
        for report in self.entries.iter().rev().map(|entry| entry.report) {
            for (concept, fact) in report.all() {
                let members = &*fact.members;
                let series =
                    all.entry((concept, members)).or_insert(Series { report, concept, members, facts: Vec::new() });
                series.facts.push(fact);
            }
        }
        all.into_values().collect()
    }

    /// Each value is what its formula gives, by the plainest names that give this very series.
    fn row(&self, series: &Series, periods: &[Period]) -> Option<String> {
        let mut periods = periods.to_vec();
        if periods.is_empty() {
            let mut spans: Vec<_> = series.facts.iter().map(|fact| fact.span).collect();
            spans.sort_by_key(|span| Reverse(*span));
            periods = spans.into_iter().map(|span| self.calendar.period_of(span)).collect();
            periods.dedup();
            let is_named = |period: &Period| matches!(period, Period::Year(_) | Period::Quarter(..));
            if periods.iter().any(is_named) {
                periods.retain(is_named);
            }
            let (years, others): (Vec<_>, Vec<_>) =
                periods.into_iter().partition(|period| matches!(period, Period::Year(_)));
            let newest = others.first().copied();
            let year_before = |period: &Period| matches!((newest, period), (Some(Period::Quarter(year, quarter)), Period::Quarter(y, q)) if *y == year - 1 && *q == quarter);
            periods = years.into_iter().take(3).chain(newest).chain(others.into_iter().find(year_before)).collect();
        }
        let exact = Some(exact_name(series.members)).filter(|name| !name.is_empty());
        let values = |line: &str, segment: Option<&str>| -> Vec<_> {
            let value = |period: &Period| self.answer_if_any(Question { line, period: *period, segment });
            periods
                .iter()
                .filter_map(|period| value(period).map(|answer| (*period, answer.value, answer.unit)))
                .collect()
        };
        let truth = values(series.concept, exact.as_deref());
        let unit = &truth.first()?.2;
        let plain = exact.as_ref().map(|_| series.report.labels.name(series.members));
        let lines = series.line().map(|line| line.name.as_str()).into_iter().chain([series.concept]);
        let mut names = lines.flat_map(|line| [(line, &plain), (line, &exact)]);
        let (line, segment) = names.find(|(line, segment)| values(line, segment.as_deref()) == truth)?;

        let segment = segment.as_ref().map(|segment| format!(",{segment:?}")).unwrap_or_default();
        let label = series.facts.iter().find_map(|fact| fact.label()).filter(|_| line.contains(':'));
        let label = label.map(|label| format!(" {label:?}")).unwrap_or_default();
        let values =
            Vec::from_iter(truth.iter().map(|(period, value, _)| format!("{period} {}", short(*value)))).join(", ");
        Some(format!("fact({:?},{line:?},P{segment}){label} {unit}: {values}", self.name))
    }
}

impl Series<'_> {
    fn line(&self) -> Option<&'static Line> {
        MAPPING
            .lines
            .iter()
            .find(|line| line.ways.iter().any(|way| way.sum.0.len() == 1 && way.sum.0[0].concept == self.concept))
    }

    /// How many of the words it has, and then how little else it is about.
    fn score(&self, wanted: &[String]) -> (usize, i64) {
        let line = self.line();
        let mut titles = vec![words_of(self.concept)];
        titles.extend(line.into_iter().flat_map(|line| [line.name.clone(), line.title.clone()]));
        titles.extend(self.facts.iter().find_map(|fact| fact.label()).map(String::from));
        let titles: Vec<_> = titles.iter().map(|title| stems(title)).collect();
        let mut others = self.report.labels.all_names(self.members);
        others.extend(self.members.iter().map(|member| axis_words(&member.axis)));
        let others = stems(&others.join(" "));
        let matched =
            wanted.iter().filter(|word| others.contains(word) || titles.iter().any(|title| title.contains(word)));
        let extra = titles.iter().map(|title| title.iter().filter(|word| !wanted.contains(word)).count()).min();
        let extra = extra.unwrap_or_default() + self.members.len() + if line.is_some() { 0 } else { 3 };
        (matched.count(), -(extra as i64))
    }
}

fn axis_words(axis: &str) -> String {
    let words = words_of(axis).replace("Statement", "");
    if axis.contains("Geograph") { words + " region country geography geographic" } else { words }
}

fn stems(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    let words =
        text.split(|next: char| !next.is_alphanumeric()).filter(|word| !word.is_empty() && !IGNORED.contains(word));
    words
        .map(|word| if word == "sales" { "revenue" } else { word.strip_suffix('s').unwrap_or(word) }.to_owned())
        .collect()
}

fn short(value: Decimal) -> String {
    let million = Decimal::from(1_000_000);
    if value.abs() >= million { format!("{}M", (value / million).normalize()) } else { value.to_string() }
}
