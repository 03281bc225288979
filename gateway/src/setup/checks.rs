//! Finds, before anything is applied, whatever the server would refuse.

use deskhand_client::{Failure, api::Empty};
use deskhand_events::{
    Credits, Name, Refusal,
    market::Ticker,
    project::{MAX_INSTRUCTIONS, MAX_WATCHLIST_TICKERS, MAX_WATCHLISTS},
    word,
    workspace::OWNER,
};
use serde::Serialize;

use super::{
    folder::Wanted,
    part::{Key, Kind, Part},
    server::Server,
};

pub struct Checks<'a> {
    pub server: &'a Server,
    pub wanted: &'a Wanted,
    pub prune: bool,
}

impl Checks<'_> {
    pub async fn faults(&self) -> Result<Vec<String>, Failure> {
        let mut faults = Vec::new();
        for (key, (part, place)) in &self.wanted.parts {
            let is_changed = self.server.parts.get(key) != Some(part);
            let checked = async {
                self.check_names(key, part)?;
                if is_changed { self.check(key, part).await } else { Ok(()) }
            };
            match checked.await {
                Err(Failure::Refused(problem)) => faults.push(place.fault(problem.detail)),
                other => other?,
            }
        }
        Ok(faults)
    }

    fn will_have(&self, key: &Key) -> bool {
        self.wanted.parts.contains_key(key) || (!self.prune && self.server.parts.contains_key(key))
    }

    fn check_names(&self, (kind, name): &Key, part: &Part) -> Result<(), Refusal> {
        let of = |kind, names: Vec<&Name>| Vec::from_iter(names.into_iter().map(|name| (kind, name.to_string())));
        let named = match part {
            Part::Channel(it) => of(Kind::Agent, it.lead.iter().chain(&it.members).collect()),
            Part::Automation(it) => {
                let watchlist = it.trigger.iter().flat_map(|trigger| &trigger.watchlist).collect();
                [
                    of(Kind::Agent, it.agent.iter().collect()),
                    of(Kind::Channel, it.channel.iter().collect()),
                    of(Kind::Watchlist, watchlist),
                ]
                .concat()
            }
            Part::Subscription(it) => [
                of(Kind::Watchlist, it.watchlist.iter().collect()),
                of(Kind::Automation, it.automation.iter().collect()),
            ]
            .concat(),
            _ if *kind == Kind::AutomationCap => vec![(Kind::Automation, name.clone())],
            _ => Vec::new(),
        };
        match named.iter().find(|key| !self.will_have(key)) {
            Some((kind, name)) => {
                Err(Refusal::invalid(format!("There would be no {} {name}. Add it, or correct this.", word(kind))))
            }
            None => Ok(()),
        }
    }

    async fn ask(&self, route: &str, body: &impl Serialize) -> Result<(), Failure> {
        self.server.client.post::<Empty>(&format!("{}/{route}", self.server.base), body).await.map(drop)
    }

    async fn check(&self, key: &Key, part: &Part) -> Result<(), Failure> {
        let (name, present, invalid) =
            (&key.1, self.server.parts.get(key), |detail: String| Err(Refusal::invalid(detail)));
        let checked = match part {
            Part::Agent(agent) => return self.ask("agent-checks", agent).await,
            Part::Subscription(terms) => {
                terms.check()?;
                return self.ask("destination-checks", &terms.to).await;
            }
            Part::Settings(settings) => Credits::check_whole("default_budget", settings.default_budget),
            Part::Cap(limit) => Credits::check_whole(if name.is_empty() { "project" } else { name }, Some(*limit)),
            Part::Text(text) => Refusal::check_length("instructions", text, MAX_INSTRUCTIONS),
            Part::Role(_) if name == OWNER => invalid(format!("The {OWNER} is always an admin. Leave this line out.")),
            Part::Role(_) if self.server.by_single_sign_on.contains(name) => {
                invalid(format!("{name} has single sign-on, so their groups decide. Leave this line out."))
            }
            Part::Role(_) | Part::File(_) => Ok(()),
            Part::Channel(channel) => channel.check(),
            Part::Watchlist(list) => {
                let all = self
                    .server
                    .parts
                    .keys()
                    .filter(|key| !self.wanted.parts.contains_key(key))
                    .chain(self.wanted.parts.keys());
                if list.tickers.len() > MAX_WATCHLIST_TICKERS
                    || all.filter(|key| key.0 == Kind::Watchlist).count() > MAX_WATCHLISTS
                {
                    invalid(format!(
                        "A project has at most {MAX_WATCHLISTS} watchlists of {MAX_WATCHLIST_TICKERS} tickers each."
                    ))
                } else {
                    let is_new = |ticker: &&Ticker| !matches!(present, Some(Part::Watchlist(old)) if old.tickers.contains(ticker));
                    list.tickers.iter().filter(is_new).try_for_each(Ticker::check)
                }
            }
            Part::Automation(automation) => {
                automation.check()?;
                let goes_on = matches!(present, Some(Part::Automation(old)) if old.enabled && old.schedule == automation.schedule);
                let now = self.server.now;
                match automation.schedule.as_ref().filter(|_| automation.enabled && !goes_on) {
                    Some(it) if it.times(now, now).next().is_none() => {
                        invalid("This schedule has no time in the future. Check its date and its days.".into())
                    }
                    _ => Ok(()),
                }
            }
        };
        Ok(checked?)
    }
}
