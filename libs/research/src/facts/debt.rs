//! Debt as the balance sheet shows it. No concept means all of it, and the ones for its parts overlap: short-term
//! borrowings may or may not hold the current part of long-term debt. The rows of a balance sheet never do.

use std::sync::LazyLock;

use regex::Regex;
use rust_decimal::Decimal;

use super::{
    Fact, Report, Span,
    reading::{Part, Read, Reading},
    words_of,
};

static DEBT: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"debt|borrowings?|borrowed|commercial paper|(notes?|loans?|bonds?|mortgages?) payable|debentures|term loans?|(senior|convertible|subordinated|secured|unsecured) notes|lines? of credit|credit facilit(y|ies)|bank loans?|home loan bank";
    Regex::new(&format!(r"(?i)\b({words})\b")).expect("a valid pattern")
});
static NOT_DEBT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(accrued|interest|derivative|accounts payable|deposits|reserve)|\bequity\b")
        .expect("a valid pattern")
});

const TOTALS: [&str; 2] = ["us-gaap:LiabilitiesAndStockholdersEquity", "ifrs-full:EquityAndLiabilities"];
const ASSETS: [&str; 2] = ["us-gaap:Assets", "ifrs-full:Assets"];
const LIABILITIES: [&str; 2] = ["us-gaap:Liabilities", "ifrs-full:Liabilities"];
const STOCK: [&str; 2] = ["us-gaap:CommonStockValue", "us-gaap:CommonStocksIncludingAdditionalPaidInCapital"];
const CURRENT: [&str; 2] = ["us-gaap:LiabilitiesCurrent", "ifrs-full:CurrentLiabilities"];

pub(super) fn on_balance_sheet(report: &Report, span: Span) -> Read<Reading<'_>> {
    let first = |concepts: [&str; 2], table: Option<usize>| {
        let facts = concepts.into_iter().flat_map(|concept| report.of(concept));
        let places = facts.filter(|fact| fact.span == span && fact.members.is_empty()).filter_map(place);
        places.filter(|place| table.is_none_or(|table| table == place.0)).min()
    };
    let Some(last) = first(TOTALS, None) else { return Ok(None) };
    let last = first(LIABILITIES, Some(last.0)).or(first(STOCK, Some(last.0))).unwrap_or(last);
    let top = first(ASSETS, Some(last.0)).unwrap_or((last.0, 0));
    let is_debt = |part: &Part| {
        let label = part.fact.label().unwrap_or_default();
        (DEBT.is_match(label) || DEBT.is_match(&words_of(part.concept))) && !NOT_DEBT.is_match(label)
    };
    let mut rows: Vec<_> = (report.all().map(|(concept, fact)| Part { concept, fact, is_subtracted: false }))
        .filter(|part| part.fact.span == span && *part.fact.unit == report.currency)
        .filter(|part| place(part.fact).is_some_and(|place| top < place && place < last) && is_debt(part))
        .collect();
    rows.sort_by_key(|part| place(part.fact));
    // One number can be tagged twice, with one tag inside the other.
    rows.dedup_by(|inner, outer| end(inner.fact) < end(outer.fact));

    let mut parts: Vec<Part> = Vec::new();
    for row in &rows {
        let label = row.fact.label().unwrap_or_default().to_lowercase();
        let mut sums = parts.iter().rev().scan(Decimal::ZERO, |sum, part| {
            *sum += part.fact.value;
            Some(*sum)
        });
        let sums_rows_above = sums.position(|sum| sum == row.fact.value);
        match (label.starts_with("total"), sums_rows_above) {
            (true, Some(_)) => {}
            (false, None | Some(0)) if !label.starts_with("less") && row.fact.value >= Decimal::ZERO => {
                parts.push(*row)
            }
            (false, _) if row.fact.value.is_zero() => {}
            _ => return Err(unclear(&rows)),
        }
    }

    // Some leave what is due within a year among their accrued expenses, and give it in a note.
    let current = first(CURRENT, Some(last.0));
    if !parts.is_empty() && current.is_some() && parts.iter().all(|part| place(part.fact) > current) {
        let noted = |concept| report.fact(concept, span, &[], false);
        match noted("us-gaap:DebtCurrent")? {
            Some(all) => parts.push(all),
            None => parts
                .extend(noted("us-gaap:LongTermDebtCurrent")?.into_iter().chain(noted("us-gaap:ShortTermBorrowings")?)),
        }
    }
    Ok(Reading::of(parts))
}

fn unclear(rows: &[Part]) -> String {
    let rows = rows
        .iter()
        .map(|row| format!("{} ({}, {})", row.fact.label().unwrap_or_default(), row.concept, row.fact.value));
    format!("Its balance sheet's rows of debt may overlap. Add the ones you mean: {}.", Vec::from_iter(rows).join("; "))
}

/// Its table, and where it starts.
fn place(fact: &Fact) -> Option<(usize, usize)> {
    let shown = fact.shown.as_ref()?;
    Some((shown.row.as_ref()?.0, shown.place.start))
}

fn end(fact: &Fact) -> Option<usize> {
    Some(fact.shown.as_ref()?.place.end)
}
