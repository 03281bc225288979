//! A company's list of filings and its tagged facts. Both grow, so a kept copy serves only while EDGAR is out of reach.

use bytes::Bytes;
use chrono::{Months, NaiveDate};
use deskhand_events::{
    BlobId, Name, Refusal, Time,
    market::{Ticker, calendar::date_of},
    sources::KeptSource,
};
use deskhand_market::edgar;

use super::{Document, Filing, SEC, Sources, Viewpoint};

const USUAL_REACH: Months = Months::new(24);
const JSON: &str = "application/json";
pub(super) const LIST: &str = "filings";
pub(super) const FACTS: &str = "facts";

#[derive(Clone, Debug)]
pub struct Company {
    pub ticker: Ticker,
    pub cik: u64,
    pub name: String,
    /// The month and day, as in `0926`.
    pub fiscal_year_end: Option<String>,
    /// Those known from the viewpoint, newest first.
    pub filings: Vec<Filing>,
    /// EDGAR cannot be reached, and this list is from then.
    pub stale_since: Option<Time>,
}

impl Sources {
    /// The list reaches back at least to `since`, or else two years.
    pub async fn company(&self, view: &Viewpoint, ticker: &str, since: Option<NaiveDate>) -> Result<Company, Refusal> {
        let (ticker, listed, stale_since) = match self.listed(view, ticker, since).await {
            Ok((ticker, listed)) => (ticker, listed, None),
            Err(refusal) => {
                let (ticker, kept) = self.fall_back(view, ticker, LIST, &refusal).await?;
                (ticker, serde_json::from_slice(&self.bytes(&kept).await?).map_err(|_| refusal)?, kept.stale_since)
            }
        };
        let edgar::Company { cik, name, fiscal_year_end, mut filings } = listed;
        filings.retain(|filing| view.knows(filing));
        Ok(Company { ticker, cik, name, fiscal_year_end, filings, stale_since })
    }

    pub fn today(&self, view: &Viewpoint) -> NaiveDate {
        date_of(view.as_of.unwrap_or_else(|| self.0.clock.now()))
    }

    async fn listed(
        &self,
        view: &Viewpoint,
        ticker: &str,
        since: Option<NaiveDate>,
    ) -> Result<(Ticker, edgar::Company), Refusal> {
        let (ticker, cik) = self.0.edgar.identify(ticker).await?;
        let today = self.today(view);
        let days = since.or(today.checked_sub_months(USUAL_REACH)).unwrap_or(today)..=today;
        let listed = self.0.edgar.company(cik, days, view.freshness()).await?;
        let listed = listed.ok_or_else(|| Refusal::not_found(format!("EDGAR has no list of filings for {ticker}.")))?;
        self.keep_list(view, ticker, &listed).await?;
        Ok((ticker, listed))
    }

    /// When the project's kept list of the company's filings last changed.
    pub async fn list_kept_at(&self, project: &Name, ticker: Ticker) -> Result<Option<Time>, Refusal> {
        Ok(self.0.archive.latest(project, &name(ticker, LIST), None).await?.map(|(_, at)| at))
    }

    /// Once for each list, so that calls which read further back and less far do not take turns.
    async fn keep_list(&self, view: &Viewpoint, ticker: Ticker, listed: &edgar::Company) -> Result<(), Refusal> {
        let (source, newest) = (name(ticker, LIST), listed.filings.first().map(|filing| &filing.accession));
        let key = (view.project.clone(), format!("{source}/{newest:?}/{}", listed.filings.len()));
        if self.0.kept.get(&key).is_none() {
            let json = Bytes::from(serde_json::json!(listed).to_string());
            let kept = as_json(source, BlobId::of(&json), &json);
            self.keep(&view.project, kept.clone(), json).await?;
            self.0.kept.insert(key, kept);
        }
        Ok(())
    }

    /// All of EDGAR's file, later rows included: the reader holds them to `as_of`. `None` if the company has none.
    pub async fn company_facts(&self, view: &Viewpoint, ticker: &str) -> Result<Option<Document>, Refusal> {
        let fetch = async {
            let (ticker, cik) = self.0.edgar.identify(ticker).await?;
            Ok((ticker, self.0.edgar.facts(cik, view.freshness()).await?))
        };
        match fetch.await {
            Ok((_, None)) => Ok(None),
            Ok((ticker, Some(facts))) => {
                let kept = as_json(name(ticker, FACTS), facts.hash.clone(), &facts.json);
                self.keep(&view.project, kept, facts.json.clone()).await.map(Some)
            }
            Err(refusal) => Ok(Some(self.fall_back(view, ticker, FACTS, &refusal).await?.1)),
        }
    }

    /// The kept copy, if `refusal` only says that EDGAR cannot be asked. It is not stale for a moment before it was read.
    async fn fall_back(
        &self,
        view: &Viewpoint,
        ticker: &str,
        what: &str,
        refusal: &Refusal,
    ) -> Result<(Ticker, Document), Refusal> {
        let may = !view.must_reach && (refusal.is_transient() || !self.0.edgar.has_contact());
        let ticker = ticker.parse().ok().filter(|_| may).ok_or_else(|| refusal.clone())?;
        let kept = self.0.archive.latest(&view.project, &name(ticker, what), None).await?;
        let (kept, read_at) = kept.ok_or_else(|| refusal.clone())?;
        let stale_since = Some(read_at).filter(|read_at| view.as_of.is_none_or(|as_of| as_of > *read_at));
        Ok((ticker, Document { stale_since, ..kept.into() }))
    }
}

fn name(ticker: Ticker, what: &str) -> String {
    format!("{SEC}{ticker}/{what}")
}

fn as_json(source: String, blob: BlobId, json: &Bytes) -> KeptSource {
    KeptSource { source, blob, bytes: json.len() as u64, media_type: JSON.into(), filing: None }
}
