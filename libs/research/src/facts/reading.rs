//! What one filing says a line was, for one span.

use rust_decimal::Decimal;

use super::{
    Fact, Member, Report, Span, debt,
    lines::{Line, Sum, Way},
    report::is_currency,
    segments::exact_name,
};

const EQUITY_COLUMNS: &str = "us-gaap:StatementEquityComponentsAxis";

/// One fact in a sum.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub concept: &'a str,
    pub fact: &'a Fact,
    pub is_subtracted: bool,
}

#[derive(Clone)]
pub(super) struct Reading<'a> {
    pub value: Decimal,
    /// Never empty.
    pub parts: Vec<Part<'a>>,
}

/// Nothing if the filing does not say, and an error if it says two things.
pub(super) type Read<T> = Result<Option<T>, String>;

impl<'a> Reading<'a> {
    pub fn of(parts: Vec<Part<'a>>) -> Option<Self> {
        let value = parts.iter().map(|part| if part.is_subtracted { -part.fact.value } else { part.fact.value }).sum();
        (!parts.is_empty()).then_some(Self { value, parts })
    }

    pub fn first(&self) -> &'a Fact {
        self.parts[0].fact
    }

    /// The size of its last digit. Company facts do not say, but no statement rounds to more than millions.
    pub fn step(&self) -> Decimal {
        self.parts.iter().map(|part| step(part.fact)).sum()
    }

    /// Whether they are the same number, apart from rounding.
    pub fn agrees(&self, other: &Self) -> bool {
        let difference = (self.value - other.value).abs();
        self.first().unit == other.first().unit && difference < self.step().max(other.step())
    }
}

fn step(fact: &Fact) -> Decimal {
    let decimals = fact.decimals.unwrap_or_else(|| match fact.value.scale() {
        _ if fact.unit.contains('/') || &*fact.unit == "pure" => 8,
        0 => -(1..=6)
            .take_while(|zeros| (fact.value % Decimal::from(10_i64.pow(*zeros))).is_zero())
            .count()
            .cast_signed() as i8,
        places => places as i8,
    });
    match decimals.clamp(-18, 18) {
        places @ 0.. => Decimal::new(1, places.unsigned_abs().into()),
        zeros => 10_i64.pow(zeros.unsigned_abs().into()).into(),
    }
}

impl Report {
    pub(super) fn read<'a>(&'a self, line: &Line, span: Span, segment: Option<&str>) -> Read<Reading<'a>> {
        let Some(segment) = segment else {
            let rows = if line.name == "debt" { debt::on_balance_sheet(self, span)? } else { None };
            return rows.map_or_else(|| self.read_members(line, span, &[]), |rows| Ok(Some(rows)));
        };
        let mut readings: Vec<Reading> = Vec::new();
        for members in self.best_fits(line, span, segment) {
            readings.extend(self.read_members(line, span, members)?);
        }
        if readings.iter().any(|reading| !reading.agrees(&readings[0])) {
            let one = |reading: &Reading| format!("{:?} ({})", exact_name(&reading.first().members), reading.value);
            let choices = Vec::from_iter(readings.iter().map(one)).join(", ");
            return Err(format!("{segment:?} could mean several things. Use one of these as the segment: {choices}."));
        }
        Ok(readings.into_iter().min_by_key(Reading::step))
    }

    /// Each way in which the line is broken down for this span.
    pub(super) fn breakdowns(&self, line: &Line, span: Span) -> Vec<&[Member]> {
        let facts = line.ways.iter().flat_map(|way| self.of(&way.sum.0[0].concept));
        let facts = facts.filter(|fact| !fact.members.is_empty() && span.is_same(fact.span));
        let mut all: Vec<_> = facts.map(|fact| &*fact.members).collect();
        all.sort();
        all.dedup();
        all
    }

    fn best_fits(&self, line: &Line, span: Span, segment: &str) -> Vec<&[Member]> {
        let fit = |members| Some((self.labels.fit(segment, members)?, members));
        let fits: Vec<_> = self.breakdowns(line, span).into_iter().filter_map(fit).collect();
        let best = fits.iter().map(|(fit, _)| *fit).min();
        fits.into_iter().filter(|(fit, _)| Some(*fit) == best).map(|(_, members)| members).collect()
    }

    fn read_members<'a>(&'a self, line: &Line, span: Span, members: &[Member]) -> Read<Reading<'a>> {
        for (rank, way) in line.ways.iter().enumerate() {
            let column = way.column.clone().map(|name| [Member { axis: EQUITY_COLUMNS.into(), name }]);
            let Some(reading) = self.sum(line, &way.sum, span, column.as_ref().map_or(members, |column| column))?
            else {
                continue;
            };
            let confirms =
                |sum| self.sum(line, sum, span, members).ok().flatten().is_some_and(|sum| sum.agrees(&reading));
            let is_unfit = (column.is_some() && !members.is_empty()) || !way.equals.iter().all(confirms);
            if is_unfit || self.rules_out(way, span) || self.means_otherwise(line, rank, !members.is_empty()) {
                continue;
            }
            for part in line.at_least.iter().filter_map(|part| self.sum(line, part, span, members).ok().flatten()) {
                if part.value > reading.value && !part.agrees(&reading) {
                    let [whole, part] =
                        [&reading, &part].map(|one| format!("{} ({})", one.parts[0].concept, one.value));
                    return Err(format!("It tags {whole} but also the larger {part}. Ask for one of those concepts."));
                }
            }
            return Ok(Some(reading));
        }
        Ok(None)
    }

    fn rules_out(&self, way: &Way, span: Span) -> bool {
        let mut facts = way.unless.iter().flat_map(|concept| self.of(concept));
        // A balance sheet has fewer dates than the other statements, so a balance counts for any span of time.
        facts.any(|fact| {
            let is_of_the_time = fact.span.end == span.end || span.start.is_some();
            fact.members.is_empty() && !fact.value.is_zero() && is_of_the_time
        })
    }

    /// Whether the filing shows, for some other span, that this way gives something else than a better one.
    /// A breakdown may leave out a little, as sales by product leave out membership fees.
    fn means_otherwise(&self, line: &Line, rank: usize, is_breakdown: bool) -> bool {
        let whole = |way: &Way, span| self.sum(line, &way.sum, span, &[]).ok().flatten();
        let way = &line.ways[rank];
        let mut facts = self.of(&way.sum.0[0].concept).iter().filter(|fact| rank > 0 && fact.members.is_empty());
        facts.any(|fact| {
            let better = line.ways[..rank].iter().find_map(|better| whole(better, fact.span));
            better.zip(whole(way, fact.span)).is_some_and(|(better, this)| {
                let is_close = is_breakdown && (better.value - this.value).abs() * Decimal::TEN < better.value.abs();
                !better.agrees(&this) && !is_close
            })
        })
    }

    fn sum<'a>(&'a self, line: &Line, sum: &Sum, span: Span, members: &[Member]) -> Read<Reading<'a>> {
        let mut parts = Vec::new();
        for term in &sum.0 {
            match self.fact(&term.concept, span, members, line.is_concept())? {
                Some(part) => parts.push(Part { is_subtracted: term.is_subtracted, ..part }),
                None if term.is_optional => {}
                None => return Ok(None),
            }
        }
        Ok(Reading::of(parts))
    }

    /// Whether the statements are repeated in this other currency, for convenience.
    fn translates_into(&self, unit: &str) -> bool {
        let mut assets = ["us-gaap:Assets", "ifrs-full:Assets"].into_iter().flat_map(|concept| self.of(concept));
        assets.any(|fact| fact.members.is_empty() && unit.starts_with(&*fact.unit))
    }

    /// A filing can show one fact many times, rounded in its prose. This is the first of the most exact.
    pub(super) fn fact(&self, concept: &str, span: Span, members: &[Member], any_unit: bool) -> Read<Part<'_>> {
        let Some((concept, facts)) = self.concepts.get_key_value(concept) else { return Ok(None) };
        let mut facts: Vec<_> =
            facts.iter().filter(|fact| span.is_same(fact.span) && *fact.members == *members).collect();
        let is_home = |fact: &&Fact| {
            let first = fact.unit.split('/').next().unwrap_or_default();
            first == self.currency || !is_currency(first)
        };
        facts.retain(|fact| is_home(fact) || (any_unit && !self.translates_into(&fact.unit)));
        if facts.iter().any(|fact| fact.span == span) {
            facts.retain(|fact| fact.span == span);
        }
        let Some(best) = facts.iter().copied().min_by_key(|fact| (step(fact), fact.label().is_none())) else {
            return Ok(None);
        };
        let differs = |fact: &&&Fact| fact.unit != best.unit || (fact.value - best.value).abs() >= step(fact);
        match facts.iter().find(differs) {
            Some(other) => Err(format!(
                "It tags {concept} for {span} as both {} {} and {} {}. Use cited() for the one that you mean.",
                best.value, best.unit, other.value, other.unit
            )),
            None => Ok(Some(Part { concept, fact: best, is_subtracted: false })),
        }
    }
}
