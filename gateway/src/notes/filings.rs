//! Looks at the SEC's lists for the companies that notes cite or `sec_filing` triggers follow.
//!
//! A list or a company's facts that differ from the project's last copy are kept in the log, and that record is what
//! has notes checked.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    convert::Infallible,
    time::Duration,
};

use chrono::TimeDelta;
use deskhand_events::{
    Name, Refusal, Time,
    automation::Source,
    market::{AnyFiling, EventKind, MarketEvent, Mode, Ticker},
    note::Subject,
    sources::Filing,
};
use deskhand_market::{Intake, Recorded};
use deskhand_projections::automation;
use deskhand_research::sources::Viewpoint;

use super::{Press, triggers};

/// After this many in a round, one list is read each second, which leaves most of the SEC's limit to agents.
const AT_ONCE: usize = 10;
const PACE: Duration = Duration::from_secs(1);
/// The SEC adds a filing to its company's facts some time after it lists it.
const FACTS_LAG: TimeDelta = TimeDelta::days(7);
/// Of a company that was not followed before, only filings this new can fire a trigger.
const NEW_FOR: TimeDelta = TimeDelta::minutes(10);
/// Of one that was, filings that were missed get a receipt for this long, if only to say that they are late.
const MISSED_FOR: TimeDelta = TimeDelta::days(7);
const UNREACHED: &str = "notes.unreached";

/// Why each of these companies' lists could not be read in the last round.
pub type Unreached = BTreeMap<Ticker, String>;

pub async fn unreached(press: &Press) -> Result<Unreached, Refusal> {
    press.node.market().feed_cursor(UNREACHED).await
}

#[derive(Default)]
struct Interest {
    /// The projects whose notes cite the company.
    noted: BTreeSet<Name>,
    /// One of those that has a trigger on it.
    triggered: Option<Name>,
}

#[derive(Default)]
struct Memory {
    facts_read: HashMap<Ticker, Time>,
    announced: HashSet<Ticker>,
}

pub async fn run(press: &Press, every: Duration) -> Result<Infallible, Refusal> {
    let (clock, mut memory, mut before) = (press.node.clock(), Memory::default(), unreached(press).await?);
    loop {
        let (started, mut failed) = (clock.now(), Unreached::new());
        let followed = interests(press).await?;
        memory.facts_read.retain(|ticker, _| followed.contains_key(ticker));
        memory.announced.retain(|ticker| followed.get(ticker).is_some_and(|it| it.triggered.is_some()));
        for (count, (ticker, interest)) in followed.iter().enumerate() {
            if count >= AT_ONCE {
                tokio::time::sleep(PACE).await;
            }
            if let Err(refusal) = look(press, *ticker, interest, &mut memory).await {
                failed.insert(*ticker, refusal.detail);
            }
        }
        if failed != before {
            press.node.market().save_feed_cursor(UNREACHED, &failed).await?;
            before = failed;
        }
        clock.wait_out(started, TimeDelta::from_std(every).unwrap_or(FACTS_LAG)).await;
    }
}

async fn interests(press: &Press) -> Result<BTreeMap<Ticker, Interest>, Refusal> {
    let (views, mut interests) = (press.node.views(), BTreeMap::<Ticker, Interest>::new());
    for (subject, project) in views.followed_subjects(press.node.clock().now()).await? {
        if let Subject::Filings(ticker) = subject {
            interests.entry(ticker).or_default().noted.insert(project);
        }
    }
    for (stream, trigger) in views.read(|db| automation::triggers(db, Source::SecFiling)).await? {
        for ticker in triggers::tickers(press, &stream.project, &trigger)?.unwrap_or_default() {
            interests.entry(ticker).or_default().triggered = Some(stream.project.clone());
        }
    }
    Ok(interests)
}

async fn look(press: &Press, ticker: Ticker, interest: &Interest, memory: &mut Memory) -> Result<(), Refusal> {
    let (sources, now) = (&press.sources, press.node.clock().now());
    let (mut filings, mut changed_at) = (Vec::new(), None);
    for (count, project) in interest.noted.iter().chain(&interest.triggered).enumerate() {
        filings = sources.company(&Viewpoint::checking(project, count == 0), ticker.as_str(), None).await?.filings;
        changed_at = changed_at.max(sources.list_kept_at(project, ticker).await?);
    }
    if interest.triggered.is_some() {
        announce(press, ticker, &filings, memory.announced.contains(&ticker)).await?;
        memory.announced.insert(ticker);
    }
    // The facts are large, so they are read again each time that the wait since the list changed has doubled.
    let is_due = |changed_at: Time| {
        let last = memory.facts_read.get(&ticker).copied().unwrap_or(changed_at);
        now - changed_at < FACTS_LAG && now - last >= last - changed_at
    };
    if changed_at.is_some_and(is_due) {
        for (count, project) in interest.noted.iter().enumerate() {
            sources.company_facts(&Viewpoint::checking(project, count == 0), ticker.as_str()).await?;
        }
        memory.facts_read.insert(ticker, now);
    }
    Ok(())
}

/// Puts the filings that are not yet on the market log there, oldest first.
async fn announce(press: &Press, ticker: Ticker, filings: &[Filing], was_followed: bool) -> Result<(), Refusal> {
    let (market, now) = (press.node.market(), press.node.clock().now());
    market.caught_up().await?;
    let newest = market
        .blocking(move |market| market.latest(Some(ticker), &[EventKind::SecFiling], Recorded::place_after(None), 1));
    let known_until = newest.await?.pop().map(|recorded| recorded.event.at());
    let unseen = filings.iter().rev().filter(|filing| Some(filing.known_at) >= known_until).map(|filing| {
        let (id, form) = (Some(filing.accession.clone()), filing.form.clone());
        MarketEvent::SecFiling(Box::new(AnyFiling { id, ticker, at: filing.known_at, form, period: filing.period }))
    });
    let new_for = if known_until.is_some() { MISSED_FOR } else { NEW_FOR };
    let is_new = |event: &MarketEvent| was_followed || now - event.at() < new_for;
    let (live, past) = unseen.filter(|event| event.check().is_ok()).partition(is_new);
    for (mode, events) in [(Mode::History, past), (Mode::Live, live)] {
        market.append(Intake { only_new: true, ..Intake::new(mode, "edgar", now) }, events).await?;
    }
    Ok(())
}
