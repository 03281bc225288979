//! A company's list of filings: its latest thousand or so, and the older pages that this names.

use std::{ops::RangeInclusive, sync::Arc};

use bytes::Bytes;
use chrono::{NaiveDate, TimeDelta};
use deskhand_events::{
    Refusal, Time,
    market::calendar::Day,
    sources::{Filing, is_listed_form},
};
use serde::{Deserialize, Serialize};

use super::{Accession, Edgar, Freshness, LISTS_LAST, TICKERS_LAST};
use crate::import::accepted_by;

/// The largest banks fill a page a month.
const MAX_OLDER_PAGES: usize = 120;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Company {
    pub cik: u64,
    pub name: String,
    /// The month and day, as in `0926`.
    pub fiscal_year_end: Option<String>,
    /// Newest first.
    pub filings: Vec<Filing>,
}

/// One reply. Only a company's first has `older`.
pub(super) struct Page {
    pub company: Company,
    older: Vec<Older>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Submissions {
    #[serde(default)]
    name: String,
    fiscal_year_end: Option<String>,
    filings: Filings,
}

#[derive(Deserialize)]
struct Filings {
    recent: Columns,
    #[serde(default)]
    files: Vec<Older>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Older {
    name: String,
    filing_from: NaiveDate,
    filing_to: NaiveDate,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Columns {
    accession_number: Vec<String>,
    form: Vec<String>,
    #[serde(default)]
    filing_date: Vec<Option<String>>,
    #[serde(default)]
    report_date: Vec<Option<String>>,
    #[serde(default)]
    acceptance_date_time: Vec<Option<String>>,
    #[serde(default)]
    items: Vec<Option<String>>,
    #[serde(default)]
    primary_document: Vec<Option<String>>,
}

impl Columns {
    fn filings(&self, cik: u64, company: &str) -> Vec<Filing> {
        let filing = |(row, (accession, form)): (usize, (&String, &String))| {
            let cell = |column: &[Option<String>]| column.get(row)?.clone().filter(|cell| !cell.is_empty());
            let filed = cell(&self.filing_date)?.parse().ok()?;
            Some(Filing {
                accession: Accession::parse(accession)?.to_string(),
                cik,
                company: company.into(),
                form: form.clone(),
                period: cell(&self.report_date).and_then(|date| date.parse().ok()),
                filed,
                known_at: known_at(cell(&self.acceptance_date_time).and_then(|time| time.parse().ok()), filed),
                items: cell(&self.items).iter().flat_map(|items| items.split(',')).map(Into::into).collect(),
                document: cell(&self.primary_document),
            })
        };
        let rows = self.accession_number.iter().zip(&self.form).enumerate();
        rows.filter(|(_, (_, form))| is_listed_form(form)).filter_map(filing).collect()
    }
}

/// Old filings have midnight for an hour. One whose hour is unknown counts from the end of its day.
pub(super) fn known_at(accepted: Option<Time>, filed: NaiveDate) -> Time {
    let is_real = |at: &Time| at.timestamp() % 3600 != 0 || (6 * 3600..=22 * 3600).contains(&(at.timestamp() % 86_400));
    let exact = accepted.filter(is_real).map(|at| accepted_by(at.naive_utc(), Some(filed)));
    exact.unwrap_or_else(|| Day::on(filed).end - TimeDelta::microseconds(1))
}

pub(super) fn path(cik: u64) -> String {
    format!("/submissions/CIK{cik:010}.json")
}

impl Edgar {
    /// Its latest filings, and the older pages that reach into `days`. `None` if the CIK has no list.
    pub async fn company(
        &self,
        cik: u64,
        days: RangeInclusive<NaiveDate>,
        freshness: Freshness,
    ) -> Result<Option<Company>, Refusal> {
        let read = move |body: Bytes| {
            let Submissions { name, fiscal_year_end, filings } =
                serde_json::from_slice(&body).map_err(|error| error.to_string())?;
            let company = Company { cik, filings: filings.recent.filings(cik, &name), name, fiscal_year_end };
            Ok(Page { company, older: filings.files })
        };
        let Some(first) = self.cached(&self.data, &path(cik), freshness.allows(LISTS_LAST), read).await? else {
            return Ok(None);
        };
        let mut company = first.company.clone();
        let wanted = |older: &&Older| older.filing_from <= *days.end() && older.filing_to >= *days.start();
        for older in first.older.iter().filter(wanted).take(MAX_OLDER_PAGES) {
            let page = self.older_page(&first.company, &older.name).await?;
            company.filings.extend(page.iter().flat_map(|page| page.company.filings.iter().cloned()));
        }
        // A page that was cached before the list moved on can repeat a filing.
        company
            .filings
            .sort_by(|left, right| (right.known_at, &right.accession).cmp(&(left.known_at, &left.accession)));
        company.filings.dedup_by(|left, right| left.accession == right.accession);
        Ok(Some(company))
    }

    async fn older_page(&self, of: &Company, name: &str) -> Result<Option<Arc<Page>>, Refusal> {
        if name.contains(['/', '\\']) {
            return Ok(None);
        }
        let company = Company { cik: of.cik, name: of.name.clone(), fiscal_year_end: None, filings: Vec::new() };
        let read = move |body: Bytes| {
            let columns: Columns = serde_json::from_slice(&body).map_err(|error| error.to_string())?;
            let filings = columns.filings(company.cik, &company.name);
            Ok(Page { company: Company { filings, ..company }, older: Vec::new() })
        };
        self.cached(&self.data, &format!("/submissions/{name}"), TICKERS_LAST, read).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filing_is_never_known_early() {
        for (accepted, filed, known) in [
            ("2025-02-26T21:48:33Z", "2025-02-26", "2025-02-26T21:48:33Z"),
            ("2024-11-01T06:01:36Z", "2024-11-01", "2024-11-01T10:01:36Z"),
            ("2024-08-01T18:03:34Z", "2024-08-02", "2024-08-02T10:00:00Z"),
            ("1999-12-22T00:00:00Z", "1999-12-22", "1999-12-23T04:59:59.999999Z"),
            ("1999-12-22T05:00:00Z", "1999-12-22", "1999-12-23T04:59:59.999999Z"),
            ("", "1999-12-22", "1999-12-23T04:59:59.999999Z"),
        ] {
            assert_eq!(known_at(accepted.parse().ok(), filed.parse().unwrap()), known.parse::<Time>().unwrap());
        }
    }
}
