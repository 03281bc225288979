//! The one client of SEC EDGAR. Every request of a node, the feed's and the agents', takes its turn here.

mod accession;
mod cache;
mod header;
mod lists;
mod reply;
mod search;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use deskhand_events::{BlobId, Code, Refusal, market::Ticker, sources::Filing, workspace::check_sec_contact};
use deskhand_io::{Clock, settings::from_environment};
use reqwest::{
    StatusCode,
    header::{HeaderMap, HeaderValue, USER_AGENT},
};
use serde::{Deserialize, de::IgnoredAny};
use tokio::sync::Semaphore;
use url::Url;

use self::cache::Cache;
pub use self::{accession::Accession, lists::Company, reply::is_block_page};
use crate::{
    feeds::{AFTER_REFUSAL, FeedError, FeedsConfig, Web, WebOptions, address, fixed_url},
    import::Companies,
};

const CONTACT_VARIABLE: &str = "DESKHAND_SEC_CONTACT";
const URL_VARIABLE: &str = "DESKHAND_SEC_URL";
/// The SEC allows ten a second, which leaves room for a second node behind the same address.
const PER_MINUTE: u32 = 300;
const MAX_WAITING: usize = 200;
/// How long each kind of reply is used before it is asked for again.
const TICKERS_LAST: Duration = Duration::from_secs(86_400);
const FACTS_LAST: Duration = Duration::from_secs(600);
const LISTS_LAST: Duration = Duration::from_secs(60);

pub struct Edgar {
    web: Web,
    www: Url,
    data: Url,
    clock: Clock,
    contact: Box<dyn Fn() -> Option<String> + Send + Sync>,
    cache: Cache,
    waiting: Semaphore,
}

/// All that a company has tagged, as EDGAR gives it.
pub struct CompanyFacts {
    pub json: Bytes,
    pub hash: BlobId,
}

/// Whether an answer may come from the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Freshness {
    #[default]
    Recent,
    Afresh,
}

impl Freshness {
    fn allows(self, age: Duration) -> Duration {
        if self == Self::Afresh { Duration::ZERO } else { age }
    }
}

impl Edgar {
    /// The contact is that of `[feeds.edgar]`, or else the environment's, or else what `owners_contact` gives.
    pub fn new(
        config: &FeedsConfig,
        clock: Clock,
        owners_contact: impl Fn() -> Option<String> + Send + Sync + 'static,
    ) -> Result<Arc<Self>, Refusal> {
        let feed = config.edgar.as_ref();
        let fixed = feed.map(|feed| ("[feeds.edgar] user_agent", feed.user_agent.clone()));
        let fixed = fixed.or_else(|| Some((CONTACT_VARIABLE, from_environment(CONTACT_VARIABLE)?)));
        let fixed =
            fixed.map(|(setting, contact)| check_sec_contact(setting, &contact).map(|()| contact)).transpose()?;
        let mirror = from_environment(URL_VARIABLE).map(|url| url.parse::<Url>()).transpose();
        let mirror = mirror.map_err(|error| Refusal::invalid(format!("{URL_VARIABLE} is not a URL: {error}.")))?;
        let mirror = feed.and_then(|feed| feed.base_url.clone()).or(mirror);
        let host = |usual| mirror.clone().unwrap_or_else(|| fixed_url(usual));
        let (www, data) = (host("https://www.sec.gov"), host("https://data.sec.gov"));
        let options = WebOptions {
            base: &www,
            headers: &[],
            secrets: Vec::new(),
            per_minute: PER_MINUTE,
            usual_hold: AFTER_REFUSAL,
        };
        let web = Web::new(options)?.taking_up_to(deskhand_log::MAX_BLOB_BYTES);
        let contact = Box::new(move || fixed.clone().or_else(&owners_contact));
        Ok(Arc::new(Self {
            web,
            www,
            data,
            cache: Cache::new(clock.clone()),
            clock,
            contact,
            waiting: Semaphore::new(MAX_WAITING),
        }))
    }

    pub fn has_contact(&self) -> bool {
        (self.contact)().is_some()
    }

    pub(crate) async fn companies(&self) -> Result<Arc<Companies>, Refusal> {
        let read = |body: Bytes| Companies::parse(&body);
        let found = self.cached(&self.www, "/files/company_tickers.json", TICKERS_LAST, read).await?;
        found.ok_or_else(|| Refusal::unavailable("EDGAR did not give its list of tickers. Try again later."))
    }

    /// An unknown ticker is refused with the nearest real ones.
    pub async fn identify(&self, ticker: &str) -> Result<(Ticker, u64), Refusal> {
        let companies = self.companies().await?;
        let known = ticker.parse().ok().and_then(|ticker| Some((ticker, companies.cik(ticker)?)));
        known.ok_or_else(|| {
            let ticker = deskhand_events::shorten(ticker, 60);
            let nearest = companies.nearest(&ticker).map(|(ticker, name)| format!("{ticker} ({name})"));
            let nearest = Vec::from_iter(nearest).join(", ");
            Refusal::not_found(format!("The SEC lists no ticker {ticker:?}. The nearest are: {nearest}."))
        })
    }

    pub async fn facts(&self, cik: u64, freshness: Freshness) -> Result<Option<Arc<CompanyFacts>>, Refusal> {
        let read = |json: Bytes| {
            #[derive(Deserialize)]
            struct Shape {
                #[serde(rename = "facts")]
                _facts: IgnoredAny,
            }
            serde_json::from_slice::<Shape>(&json).map_err(|error| error.to_string())?;
            Ok(CompanyFacts { hash: BlobId::of(&json), json })
        };
        let path = format!("/api/xbrl/companyfacts/CIK{cik:010}.json");
        self.cached(&self.data, &path, freshness.allows(FACTS_LAST), read).await
    }

    /// What a person would open: the main document, or for a current report all of it, exhibits included.
    pub async fn report(&self, filing: &Filing) -> Result<Option<Bytes>, Refusal> {
        let whole = format!("{}.txt", filing.accession);
        let names = match &filing.document {
            Some(main) if filing.is_current_report() => vec![&whole, main],
            Some(main) => vec![main],
            None => vec![&whole],
        };
        for name in names {
            if let Some(body) = self.document(filing, name).await? {
                return Ok(Some(body));
            }
        }
        Ok(None)
    }

    /// One file of a filing. Whoever reads it keeps it, so it is not cached.
    pub async fn document(&self, filing: &Filing, name: &str) -> Result<Option<Bytes>, Refusal> {
        let is_plain = |character: char| character.is_ascii_alphanumeric() || "._-/".contains(character);
        if name.is_empty() || name.contains("..") || !name.chars().all(is_plain) {
            return Ok(None);
        }
        let body = self.fetch(&self.www, &format!("{}/{name}", folder(filing))).await?;
        match body.as_deref().is_some_and(reply::is_cut) {
            true => Err(Refusal::unavailable("EDGAR's reply broke off before the document's end. Try again.")),
            false => Ok(body),
        }
    }

    /// The names of a filing's other documents that hold text.
    pub async fn exhibits(&self, filing: &Filing) -> Result<Vec<String>, Refusal> {
        let path = format!("{}/index.json", folder(filing));
        let names = self.cached(&self.www, &path, TICKERS_LAST, |body| reply::file_names(&body)).await?;
        let is_exhibit =
            |name: &&String| Some(*name) != filing.document.as_ref() && !name.starts_with(&filing.accession);
        Ok(names.unwrap_or_default().iter().filter(is_exhibit).cloned().collect())
    }

    /// Only a reply that `read` accepts is cached. It runs away from the async threads.
    async fn cached<T: Send + Sync + 'static>(
        &self,
        host: &Url,
        path: &str,
        lasts: Duration,
        read: impl FnOnce(Bytes) -> Result<T, String> + Send + 'static,
    ) -> Result<Option<Arc<T>>, Refusal> {
        let load = async {
            let Some(body) = self.fetch(host, path).await? else { return Ok(None) };
            let bytes = body.len();
            let read = tokio::task::spawn_blocking(move || read(body)).await.map_err(|error| error.to_string());
            let unreadable = |cause: String| {
                Refusal::unavailable(format!(
                    "EDGAR's reply cannot be read: {}. Try again.",
                    cause.trim_end_matches('.')
                ))
            };
            Ok(Some((read.flatten().map_err(unreadable)?, bytes)))
        };
        self.cache.get(path, lasts, load).await
    }

    async fn fetch(&self, host: &Url, path: &str) -> Result<Option<Bytes>, Refusal> {
        if !self.has_contact() {
            return Err(Refusal::new(
                Code::NotSetUp,
                format!(
                    "The SEC gives filings only to those who leave a contact address, and none is set. The owner \
                     can set one in the console's settings or in {CONTACT_VARIABLE}. An uploaded filing needs none."
                ),
            ));
        }
        let full =
            |_| Refusal::too_many("Too many requests are waiting for their turn at the SEC. Try again in a minute.");
        let _place = self.waiting.try_acquire().map_err(full)?;
        let body = self.get(address(host, path, &[])).await;
        Ok(body
            .map_err(|error| Refusal::unavailable(format!("EDGAR cannot be read. {}", error.detail)))?
            .map(Into::into))
    }

    /// A page of the latest 8-Ks of all companies, as Atom.
    pub(crate) async fn latest_8ks(&self, start: usize, count: usize) -> Result<Option<Vec<u8>>, FeedError> {
        let (count, start) = (count.to_string(), start.to_string());
        let query =
            [("action", "getcurrent"), ("type", "8-K"), ("count", &count), ("start", &start), ("output", "atom")];
        self.get(address(&self.www, "/cgi-bin/browse-edgar", &query)).await
    }

    pub(crate) async fn submissions(&self, cik: u64) -> Result<Option<Vec<u8>>, FeedError> {
        self.get(address(&self.data, &lists::path(cik), &[])).await
    }

    async fn get(&self, url: Url) -> Result<Option<Vec<u8>>, FeedError> {
        let contact = (self.contact)().and_then(|contact| HeaderValue::try_from(contact).ok());
        let headers = HeaderMap::from_iter(contact.map(|contact| (USER_AGENT, contact)));
        let answer = self.web.ask(url, headers, &self.clock).await?;
        match answer.status {
            StatusCode::NOT_FOUND => Ok(None),
            _ if is_block_page(&answer.body) => {
                Err("The SEC sent its own notice instead. Check the contact address, and try later.".to_owned().into())
            }
            _ => answer.whole().map(Some),
        }
    }
}

fn folder(filing: &Filing) -> String {
    format!("/Archives/edgar/data/{}/{}", filing.cik, filing.accession.replace('-', ""))
}
