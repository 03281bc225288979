//! 8-K filings, from EDGAR's lists of a company's submissions and from its Atom feed.

use chrono::{NaiveDate, NaiveDateTime, TimeDelta, Timelike};
use deskhand_documents::html;
use deskhand_events::{
    Time,
    market::{
        Filing, MarketEvent, Ticker,
        calendar::{self, Day, ZONE},
    },
};
use feed_rs::model::Entry;

use super::{
    columns::Field,
    reading::{Hints, Place, Reading},
    table::{Row, Table},
    times::Stamp,
};

const ARCHIVE: &str = "https://www.sec.gov/Archives/edgar/data";

/// Whether a form is an 8-K/A, or `None` if it is no 8-K at all.
fn is_amendment(form: &str) -> Option<bool> {
    match form.trim().to_uppercase().as_str() {
        "8-K" | "8K" => Some(false),
        "8-K/A" | "8K/A" => Some(true),
        _ => None,
    }
}

pub(super) fn read_filings(table: &Table<'_>, reading: &mut Reading) -> Result<(), String> {
    table.require_ticker()?;
    let is_acceptance = table.heading(Field::Date).eq_ignore_ascii_case("acceptanceDateTime");
    let dated = table.dated(reading)?;
    let proofs = Proofs::among(dated.iter().map(|(_, stamp)| stamp.written()));
    for (row, stamp) in dated {
        let form = if table.columns.has(Field::Form) { table.cell(row, Field::Form) } else { "8-K" };
        let Some(amendment) = is_amendment(form) else {
            reading.note("Forms other than 8-K and 8-K/A were left out.");
            continue;
        };
        let filed = table.cell_under(row, "filingDate").parse().ok();
        let at = match (stamp, table.hints.zone) {
            (Stamp::Exact(exact), zone) if is_acceptance && exact.offset().local_minus_utc() == 0 => match zone {
                Some(zone) => released(Stamp::Local(stamp.written()).in_zone(zone), filed),
                None if proofs.show_utc(stamp.written()) => released(exact.to_utc(), filed),
                None => {
                    reading.note("EDGAR marks New York times as UTC too. Those that could be either were read as New York time, which is never early. Change that with --time-zone.");
                    accepted_by(stamp.written(), filed)
                }
            },
            _ => table.moment(row, stamp, reading),
        };
        reading.add(row.place, filing_in(table, row, at, amendment));
    }
    Ok(())
}

/// When a filing could first be read. EDGAR marks its times as UTC, but some are New York's. That reading is never
/// early, so it stands unless it is impossible: EDGAR is open from 06:00 to 22:00, and dates an 8-K that comes after
/// 17:30 on the next day.
pub(crate) fn accepted_by(written: NaiveDateTime, filed: Option<NaiveDate>) -> Time {
    let minute = written.num_seconds_from_midnight() / 60;
    let is_too_late_for_its_date = minute > 17 * 60 + 45 && filed == Some(written.date());
    let is_utc = is_too_late_for_its_date || !(6 * 60..=22 * 60 + 15).contains(&minute);
    released(if is_utc { written.and_utc() } else { Stamp::Local(written).in_zone(ZONE) }, filed)
}

/// EDGAR holds back what it dates on a later day until it opens on that day.
fn released(accepted: Time, filed: Option<NaiveDate>) -> Time {
    let later = filed.filter(|filed| *filed > calendar::date_of(accepted));
    later.map_or(accepted, |filed| Day::on(filed).start + TimeDelta::hours(6))
}

/// The times of a list that can only be UTC (`true`) or only New York's, oldest first. A list keeps to one clock for
/// long runs, and changes to New York's for its newest rows if at all.
struct Proofs(Vec<(NaiveDateTime, bool)>);

impl Proofs {
    fn among(times: impl Iterator<Item = NaiveDateTime>) -> Self {
        let proof = |time: NaiveDateTime| match time.num_seconds_from_midnight() / 60 {
            1..180 | 1350.. => Some((time, true)),
            360..600 => Some((time, false)),
            _ => None,
        };
        let mut proofs = Vec::from_iter(times.filter_map(proof));
        proofs.sort();
        Self(proofs)
    }

    /// Whether the nearest proofs on both sides are of UTC.
    fn show_utc(&self, time: NaiveDateTime) -> bool {
        let (older, newer) = self.0.split_at(self.0.partition_point(|(proved, _)| *proved < time));
        newer.first().is_some_and(|(_, is_utc)| *is_utc) && older.last().is_none_or(|(_, is_utc)| *is_utc)
    }
}

fn filing_in(table: &Table<'_>, row: &Row, at: Time, amendment: bool) -> Result<MarketEvent, String> {
    let tickers = table.tickers(row)?;
    let ticker = table.hints.ticker.filter(|ticker| tickers.contains(ticker)).map_or_else(|| table.ticker(row), Ok)?;
    let id = table.text(row, Field::Id);
    let address = |(cik, accession): (u64, &String)| {
        format!("{ARCHIVE}/{cik}/{}/{}", accession.replace('-', ""), table.cell_under(row, "primaryDocument"))
    };
    let url =
        table.text(row, Field::Url).or_else(|| table.cell_under(row, "cik").parse().ok().zip(id.as_ref()).map(address));
    let items = table.text(row, Field::Items).unwrap_or_default();
    let items = items.split([',', ';', ' ']).filter(|item| !item.is_empty()).map(str::to_owned).collect();
    let company = Some(table.cell_under(row, "company").to_owned()).filter(|name| !name.is_empty());
    Ok(MarketEvent::Sec8k(Box::new(Filing { id, ticker, at, items, amendment, company, url, text: None })))
}

pub(super) fn accession(entry: &Entry) -> Option<&str> {
    entry.id.split_once("accession-number=").map(|(_, accession)| accession.trim())
}

/// From a title such as `8-K - Flux Power Holdings, Inc. (0001083743) (Filer)`.
fn filer(entry: &Entry) -> Option<(u64, String)> {
    let title = entry.title.as_ref()?.content.replace('\u{a0}', " ");
    let (name, cik) = title.rmatch_indices('(').find_map(|(at, _)| {
        let cik = title[at + 1..].split(['(', ')']).next()?.parse().ok()?;
        Some((&title[..at], cik))
    })?;
    Some((cik, html::unescape(name.split_once(" - ").map_or(name, |(_, name)| name).trim())))
}

/// The feed names companies by CIK. One that no list gives a ticker gets `CIK` and its number.
pub(super) fn read_entries(entries: &[Entry], hints: &Hints, reading: &mut Reading) -> Result<(), String> {
    let filers: Vec<_> = entries.iter().map(filer).collect();
    let cik_of = |index: usize| filers[index].as_ref().map(|(cik, _)| *cik);
    let is_one_company = (0..entries.len()).all(|index| cik_of(index) == cik_of(0));
    if hints.ticker.is_some() && hints.companies.is_none() && !is_one_company {
        return Err(
            "it names companies by CIK. Give the SEC's list of tickers, as in --companies company_tickers.json.".into(),
        );
    }
    for (index, entry) in entries.iter().enumerate() {
        let Some(amendment) = entry.categories.iter().find_map(|category| is_amendment(&category.term)) else {
            reading.note("Forms other than 8-K and 8-K/A were left out.");
            continue;
        };
        let listed =
            hints.companies.as_ref().zip(cik_of(index)).map_or(&[][..], |(companies, cik)| companies.tickers(cik));
        let given = hints.ticker.filter(|ticker| listed.contains(ticker) || (listed.is_empty() && is_one_company));
        let ticker = given.or(listed.first().copied()).or_else(|| {
            reading.note("Companies with no known ticker were recorded as CIK and their number. --companies gives a list of tickers.");
            format!("CIK{}", cik_of(index)?).parse().ok()
        });
        let company = filers[index].as_ref().map(|(_, name)| name.clone());
        reading.add(Place::Record(index as u64 + 1), entry_filing(entry, ticker, company, amendment));
    }
    Ok(())
}

fn entry_filing(
    entry: &Entry,
    ticker: Option<Ticker>,
    company: Option<String>,
    amendment: bool,
) -> Result<MarketEvent, String> {
    let summary = entry.summary.as_ref().map(|summary| html::story(&summary.content)).unwrap_or_default();
    let filed = summary.split_once("Filed:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
    let item = |line: &str| Some(line.strip_prefix("Item")?.split(':').next()?.trim().to_owned());
    Ok(MarketEvent::Sec8k(Box::new(Filing {
        id: accession(entry).map(str::to_owned),
        ticker: ticker.ok_or("It names no company. Give one with --ticker.")?,
        at: released(entry.updated.or(entry.published).ok_or("It has no readable time.")?, filed),
        items: summary.lines().filter_map(item).collect(),
        amendment,
        company,
        url: entry.links.first().map(|link| link.href.clone()),
        text: None,
    })))
}
