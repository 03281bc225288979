//! News from any RSS or Atom feed.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use deskhand_events::{
    Id, Refusal,
    market::{MarketEvent, Mode, Ticker},
};
use reqwest::{
    StatusCode,
    header::{ETAG, HeaderMap, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED},
};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    config::RssConfig,
    run::{Feed, FeedError, Run},
    web::{Web, WebOptions},
};
use crate::{
    edgar::Edgar,
    import::{Companies, Hints, read_feed},
};

/// How many stories are remembered. A feed is a window of some tens.
const MAX_SEEN: usize = 5000;

pub(super) struct Rss {
    web: Web,
    url: Url,
    ticker: Option<Ticker>,
    names: BTreeMap<Ticker, Vec<String>>,
    directory: Option<Arc<Edgar>>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Cursor {
    /// Stands for the URL, which can hold a key. A feed at another URL starts afresh.
    feed: Id,
    etag: Option<String>,
    last_modified: Option<String>,
    /// Newest first. The history cannot tell: a story's tickers change with what is followed.
    seen: Vec<Id>,
}

impl Rss {
    pub fn new(
        config: &RssConfig,
        names: &BTreeMap<Ticker, Vec<String>>,
        directory: Option<Arc<Edgar>>,
    ) -> Result<Arc<Self>, Refusal> {
        let usual_hold = Duration::from_secs(300);
        let web = Web::new(WebOptions {
            base: &config.url,
            headers: &Vec::from_iter(config.user_agent.as_deref().map(|name| ("user-agent", name))),
            secrets: Vec::new(),
            per_minute: 6000,
            usual_hold,
        })?;
        Ok(Arc::new(Self { web, url: config.url.clone(), ticker: config.ticker, names: names.clone(), directory }))
    }

    async fn companies(&self, run: &Run<'_>) -> Companies {
        let listed = match &self.directory {
            // EDGAR's own feed reports it when the list is not to be had.
            Some(edgar) => edgar.companies().await.unwrap_or_default(),
            None => Arc::default(),
        };
        let mut companies = listed.narrowed(&run.tickers());
        for (&ticker, names) in &self.names {
            names.iter().for_each(|name| companies.name(ticker, name));
        }
        companies
    }
}

#[async_trait]
impl Feed for Rss {
    async fn round(&self, run: &Run<'_>) -> Result<(), FeedError> {
        let feed = Id::derive(&self.url);
        let before = Some(run.cursor::<Cursor>().await?).filter(|cursor| cursor.feed == feed).unwrap_or_default();
        let conditions = [(IF_NONE_MATCH, &before.etag), (IF_MODIFIED_SINCE, &before.last_modified)];
        let conditions = conditions.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?.parse().ok()?)));
        let answer = self.web.ask(self.url.clone(), HeaderMap::from_iter(conditions), run.clock()).await?;
        match answer.status {
            StatusCode::NOT_MODIFIED => return Ok(()),
            StatusCode::NOT_FOUND => return Err("The server has no such feed. Check its url.".to_owned().into()),
            _ => {}
        }
        let header = |name| Some(answer.headers.get(name)?.to_str().ok()?.to_owned());
        let (etag, last_modified, now) = (header(ETAG), header(LAST_MODIFIED), run.now());
        let companies = Some(Arc::new(self.companies(run).await));
        let (body, hints) =
            (answer.whole()?, Hints { ticker: self.ticker, companies, undated: Some(now), ..Hints::default() });
        let mut events = run.read(move || read_feed(body, &hints)).await?;

        let name = |event: &MarketEvent| Id::derive(event.id().unwrap_or_default());
        let mut seen: Vec<_> = events.iter().rev().map(name).collect();
        let (present, known): (HashSet<_>, HashSet<_>) = (seen.iter().copied().collect(), before.seen.iter().collect());
        seen.extend(before.seen.iter().filter(|id| !present.contains(id)));
        seen.truncate(MAX_SEEN);
        events.retain(|event| !known.contains(&name(event)));
        for event in &mut events {
            if let MarketEvent::News(news) = event {
                news.at = news.at.min(now);
            }
        }
        // What the first poll finds is backlog.
        run.store(if before.feed == feed { Mode::Live } else { Mode::History }, events).await?;
        let after = Cursor { feed, etag, last_modified, seen };
        if after == before { Ok(()) } else { run.save_cursor(&after).await }
    }

    fn needs_tickers(&self) -> bool {
        false
    }
}
