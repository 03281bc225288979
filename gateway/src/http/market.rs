//! Routes for market events and market data.

use std::{num::NonZeroU32, time::Duration};

use actix_web::HttpRequest;
use chrono::{DateTime, Utc};
use deskhand_actors::automation;
use deskhand_client::api::market::{Filter, Posting};
use deskhand_events::{
    Id, Refusal,
    market::{EventKind, Mode, Ticker},
    shorten,
};
use deskhand_market::{
    Appended, Candle, FeedHealth, Intake, Quotation, Recorded,
    import::{Envelope, parse_events},
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::Settings;
use crate::routing::{
    Api, Caller, Description, Extract, Given, Incoming, Json, Page, Paging, Path, Problem, Query, RawBody, Reply,
};

const MAX_BODY_BYTES: usize = 32 << 20;
/// A larger body is parsed on a thread of its own, so that other requests do not wait for it.
const INLINE_BYTES: usize = 32 << 10;
const MAX_SOURCE: usize = 120;
const LIVE_MATCH_WAIT: Duration = Duration::from_secs(10);

pub fn routes(api: &mut Api) {
    api.post("/v1/market/events", "Take in one market event, an array, JSON Lines or CloudEvents", post)
        .body_limit(MAX_BODY_BYTES);
    api.get("/v1/market/events", "List recorded market events other than prices, newest first", list);
    api.get("/v1/market/tickers/{ticker}", "Give a ticker's last price and today's move", quote);
    api.get("/v1/market/tickers/{ticker}/prices", "List a ticker's latest bars, oldest first", prices);
    api.get("/v1/market/feeds", "List the live feeds and their health", feeds);
}

/// The owner, or a person whom the configuration trusts with data that every project acts on.
struct Poster(Caller);

impl Extract for Poster {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let caller = Caller::extract(incoming).await?;
        let Given(settings) = Given::<Settings>::extract(incoming).await?;
        if !caller.is_owner() && !settings.posters.contains(caller.person()) {
            let detail =
                "Market events reach every project. Only the owner, and people in [market] posters, may post them.";
            return Err(Refusal::forbidden(detail).into());
        }
        Ok(Self(caller))
    }

    fn describe(description: &mut Description) {
        Caller::describe(description);
    }
}

async fn post(
    Poster(caller): Poster,
    Query(posting): Query<Posting>,
    request: HttpRequest,
    body: RawBody,
) -> Reply<Appended> {
    let (desk, RawBody(body)) = (&caller.desk, body);
    let events = match binary_envelope(&request) {
        Some(envelope) => vec![envelope.open(&String::from_utf8_lossy(&body))?],
        None if body.len() <= INLINE_BYTES => parse_events(&body)?,
        None => desk.node.market().blocking(move |_| parse_events(&body)).await?,
    };
    let source = match posting.source.as_deref().filter(|source| !source.is_empty()) {
        Some(source) => format!("{}, from {}", shorten(source, MAX_SOURCE), caller.person()),
        None => format!("posted by {}", caller.person()),
    };
    let key = caller.origin().command.map(|command| Id::derive(format_args!("{} {}", command.key, command.content)));
    let appended = desk
        .node
        .market()
        .append(Intake { key, ..Intake::new(posting.mode, source, desk.node.clock().now()) }, events)
        .await?;
    // Waiting lets the caller read the receipts next, and holds a fast sender to the matcher's pace.
    match posting.mode {
        Mode::History => {}
        Mode::Replay => automation::matched(&desk.node, appended.sequence).await?,
        // The events are stored, so a slow matcher is no reason to have them sent again.
        Mode::Live => {
            drop(tokio::time::timeout(LIVE_MATCH_WAIT, automation::matched(&desk.node, appended.sequence)).await)
        }
    }
    Ok(Json(appended))
}

/// In CloudEvents' binary mode, the attributes are headers and the body is the data.
fn binary_envelope(request: &HttpRequest) -> Option<Envelope> {
    let header = |name| Some(request.headers().get(name)?.to_str().ok()?.to_owned());
    header("ce-specversion")?;
    Some(Envelope {
        id: header("ce-id"),
        source: header("ce-source"),
        r#type: header("ce-type"),
        time: header("ce-time"),
    })
}

async fn list(caller: Caller, Query(filter): Query<Filter>, paging: Paging) -> Reply<Page<Recorded>> {
    let kinds: Vec<_> = match filter.kind {
        Some(EventKind::Price) => {
            return Err(Refusal::invalid("Prices are listed at /v1/market/tickers/{ticker}/prices.").into());
        }
        Some(kind) => vec![kind],
        None => EventKind::ALL.into_iter().filter(|&kind| kind != EventKind::DailyBar).collect(),
    };
    // Both halves of a place, in one number.
    let before =
        paging.cursor::<i128>()?.map_or(Recorded::place_after(None), |place| ((place >> 64) as i64, place as i64));
    let limit = paging.limit + 1;
    caller.desk.node.market().caught_up().await?;
    let found =
        caller.desk.node.market().blocking(move |market| market.latest(filter.ticker, &kinds, before, limit)).await?;
    Ok(Json(paging.page(found, |recorded| i128::from(recorded.place.0) << 64 | i128::from(recorded.place.1))))
}

#[derive(Deserialize, IntoParams)]
struct AsOf {
    /// Without it, the latest.
    at: Option<DateTime<Utc>>,
}

async fn quote(caller: Caller, path: Path, Query(as_of): Query<AsOf>) -> Reply<Quotation> {
    let ticker = path.get::<Ticker>("ticker")?;
    caller.desk.node.market().caught_up().await?;
    let quotation = caller.desk.node.market().blocking(move |market| market.quotation(ticker, as_of.at)).await?;
    let missing =
        || Refusal::not_found(format!("No price is recorded for {ticker}. Import some, or configure a feed."));
    Ok(Json(quotation.ok_or_else(missing)?))
}

#[derive(Deserialize, IntoParams)]
struct Span {
    /// The length of a bar. Without it, a day.
    #[param(value_type = Option<u32>, minimum = 1)]
    minutes: Option<NonZeroU32>,
    from: Option<DateTime<Utc>>,
    /// The first moment that is left out.
    to: Option<DateTime<Utc>>,
}

/// The next page holds the bars before this one's.
async fn prices(caller: Caller, path: Path, Query(span): Query<Span>, paging: Paging) -> Reply<Page<Candle>> {
    let (ticker, limit) = (path.get::<Ticker>("ticker")?, paging.limit);
    let range =
        (span.from, paging.cursor::<i64>()?.and_then(|seconds| DateTime::from_timestamp(seconds, 0)).or(span.to));
    caller.desk.node.market().caught_up().await?;
    let mut candles = caller
        .desk
        .node
        .market()
        .blocking(move |market| market.candles(ticker, span.minutes, range, limit + 1))
        .await?;
    let next = (candles.len() > limit).then(|| {
        candles.remove(0);
        span.minutes.map_or_else(|| ticker.venue().day_of(candles[0].at).start, |_| candles[0].at).timestamp()
    });
    Ok(Json(Page::new(candles, next)))
}

async fn feeds(caller: Caller, paging: Paging) -> Reply<Page<FeedHealth>> {
    Ok(Json(paging.by_place(caller.desk.node.market().feeds().await?)?))
}
