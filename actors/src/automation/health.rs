//! Whether an automation can fire, and what to do if it cannot.

use std::collections::BTreeSet;

use deskhand_events::{
    Name, Refusal, StreamId, Time,
    automation::{Automation, Health, Schedule, Source, Trigger},
    market::{Ticker, Venue},
    project::Project,
    session::{Definition, Session},
};
use deskhand_market::{Market, Recorded, triggers::some_of};

use crate::Node;

/// The gravest first.
pub type Problems = Vec<(Health, String)>;

pub async fn problems(
    node: &Node,
    project: &Name,
    automation: &Automation,
    has_sec_contact: bool,
) -> Result<Problems, Refusal> {
    let Some(definition) = &automation.definition else { return Ok(Vec::new()) };
    let (views, now, mut problems) = (node.views(), node.clock().now(), Problems::new());
    let mut fails = |detail| problems.push((Health::Failing, detail));
    if let Some(target) = definition.target(project) {
        let (kind, name) = (target.kind.as_str(), &target.key);
        match &views.state::<Session>(&target)?.definition {
            None => fails(format!("The {kind} {name} was removed. Create it again, or choose another.")),
            Some(Definition::Channel(channel)) => match &channel.lead {
                Some(lead) if views.agent(project, lead)?.is_some() => {}
                _ => fails(format!("The channel {name} has no lead to take its tasks. Give it one.")),
            },
            Some(_) => {}
        }
    }
    if let Some(runner) = &automation.runner {
        super::lost_access(views, project, runner)?.into_iter().for_each(&mut fails);
    }
    let has_next = |schedule: &Schedule| schedule.times(automation.since, now).next().is_some();
    if definition.schedule.as_ref().is_some_and(|schedule| !has_next(schedule)) {
        problems.push((Health::Warning, "Its last time has passed. Give it another, or turn it off.".into()));
    }
    let Some(trigger) = definition.trigger.clone() else { return Ok(problems) };
    if trigger.source == Source::SecFiling && !has_sec_contact {
        let detail =
            "The SEC gives filings only to those who leave a contact address. The owner can set one in Settings.";
        problems.push((Health::Failing, detail.into()));
    }
    let mut tickers = BTreeSet::from_iter(trigger.ticker);
    if let Some(name) = &trigger.watchlist {
        let project = views.state::<Project>(&StreamId::project(project))?;
        let list = project.watchlists.get(name);
        tickers.extend(list.into_iter().flatten().filter_map(|ticker| ticker.parse::<Ticker>().ok()));
        let state = if list.is_some() { "is empty. Add tickers" } else { "was removed. Create it again" };
        problems.extend(
            tickers.is_empty().then(|| (Health::Failing, format!("The watchlist {name} {state}, or choose another."))),
        );
    }
    let has_feed = !node.market().feeds().await?.is_empty();
    let warnings = node.market().blocking(move |market| of_data(market, &trigger, &tickers, has_feed, now)).await?;
    problems.extend(warnings.into_iter().map(|detail| (Health::Warning, detail)));
    problems.sort_by_key(|(health, _)| std::cmp::Reverse(*health));
    Ok(problems)
}

fn of_data(
    market: &Market,
    trigger: &Trigger,
    tickers: &BTreeSet<Ticker>,
    has_feed: bool,
    now: Time,
) -> Result<Vec<String>, Refusal> {
    let mut warnings = Vec::new();
    let mut name = |is_one: &dyn Fn(Ticker) -> bool, words: fn(String) -> String| {
        let mut found = tickers.iter().copied().filter(|ticker| is_one(*ticker)).peekable();
        warnings.extend(found.peek().is_some().then(|| words(some_of(found))));
    };
    name(&|ticker| trigger.time_zone.is_none() && ticker.check().is_err(), |tickers| {
        format!("No exchange is known for {tickers}. Write each as in 7203.T or TSX:T.")
    });
    match trigger.source {
        Source::PriceMove => {
            name(&|ticker| market.last_price(ticker).is_none(), |tickers| {
                format!(
                    "No price has come for {tickers}. Check the spelling, and that a feed or a program sends prices."
                )
            });
            let is_stale = |ticker: Ticker| {
                let venue = trigger.venue(ticker);
                let oldest = venue.oldest_previous_close(venue.date_of(now));
                market.last_price(ticker).is_some_and(|last| venue.date_of(last.at) < oldest)
            };
            name(&is_stale, |tickers| {
                format!("No price has come for {tickers} for over a trading day. Check their source.")
            });
        }
        Source::SecFiling => name(&|ticker| ticker.venue() != Venue::NEW_YORK, |tickers| {
            format!("The SEC knows companies by their US tickers only, and so not {tickers}.")
        }),
        Source::NoteChanged => {}
        source @ (Source::News | Source::AnalystRating | Source::Sec8k | Source::Guidance) => {
            if !has_feed && market.latest(None, &source.kinds(), Recorded::place_after(None), 1)?.is_empty() {
                warnings
                    .push(format!("Nothing has ever come under {}. Configure a feed, or post events.", source.label()));
            }
        }
    }
    Ok(warnings)
}
