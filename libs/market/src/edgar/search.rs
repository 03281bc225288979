//! Finds a filing by its accession number alone. EDGAR files it under its company, which the number need not name.

use std::collections::HashMap;

use bytes::Bytes;
use chrono::{Datelike, NaiveDate};
use deskhand_events::{Refusal, sources::Filing};

use super::{Accession, Edgar, Freshness, TICKERS_LAST, header, lists::Page};

/// How many companies are tried where there is no index, as on a partial mirror.
const LARGEST: usize = 20;

impl Edgar {
    /// Looks in the lists read so far, then in the sender's list and folder, then in that year's indexes of tagged filings.
    pub async fn find(&self, accession: Accession) -> Result<Option<Filing>, Refusal> {
        let number = accession.to_string();
        let pages = self.cache.all::<Page>();
        if let Some(filing) = pages.iter().flat_map(|page| &page.company.filings).find(|it| it.accession == number) {
            return Ok(Some(filing.clone()));
        }
        let sender = accession.sender();
        if let Some(filing) = self.find_under(sender, accession).await? {
            return Ok(Some(filing));
        }
        // A filing is in its company's folder before it is in the list.
        let whole = format!("/Archives/edgar/data/{sender}/{}/{number}.txt", number.replace('-', ""));
        if !self.companies().await?.tickers(sender).is_empty()
            && let Some(submission) = self.fetch(&self.www, &whole).await?
        {
            return Ok(header::filing(&submission, sender, accession));
        }
        for cik in self.candidates(accession).await? {
            if let Some(filing) = self.find_under(cik, accession).await? {
                return Ok(Some(filing));
            }
        }
        Ok(None)
    }

    async fn find_under(&self, cik: u64, accession: Accession) -> Result<Option<Filing>, Refusal> {
        // What comes on the last evening of a year is dated in the next.
        let day = |year, day| NaiveDate::from_yo_opt(year, day).unwrap_or_default();
        let days = day(accession.year(), 1)..=day(accession.year() + 1, 7);
        let (company, number) = (self.company(cik, days, Freshness::Recent).await?, accession.to_string());
        Ok(company.and_then(|company| company.filings.into_iter().find(|filing| filing.accession == number)))
    }

    async fn candidates(&self, accession: Accession) -> Result<Vec<u64>, Refusal> {
        let (now, year, mut has_index) = (self.clock.now(), accession.year(), false);
        for quarter in (1..=4).filter(|quarter| (year, *quarter) <= (now.year(), now.quarter())) {
            let path = format!("/Archives/edgar/full-index/{year}/QTR{quarter}/xbrl.idx");
            let index = self.cached(&self.www, &path, TICKERS_LAST, |body: Bytes| read_index(&body)).await?;
            has_index |= index.is_some();
            if let Some(cik) = index.and_then(|index| index.get(&accession.to_string()).copied()) {
                return Ok(vec![cik]);
            }
        }
        Ok(if has_index { Vec::new() } else { self.companies().await?.largest().take(LARGEST).collect() })
    }
}

/// From lines such as `1318605|Tesla, Inc.|10-K|2025-01-30|edgar/data/1318605/0001628280-25-003063.txt`.
fn read_index(body: &[u8]) -> Result<HashMap<String, u64>, String> {
    let text = String::from_utf8_lossy(body);
    let entry = |line: &str| {
        let accession = line.rsplit('/').next()?.trim_end().strip_suffix(".txt")?;
        Some((accession.to_owned(), line.split('|').next()?.parse().ok()?))
    };
    let (_, rows) = text.split_once("CIK|").ok_or("it is not an index")?;
    Ok(rows.lines().filter_map(entry).collect())
}
