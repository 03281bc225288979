//! Commands for automations.

use deskhand_events::Name;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    Context,
    output::{items, progress, text},
};
use crate::failure::Failure;

const EXAMPLES: &str = "\
Examples:
  deskhand automation set dip --agent analyst --goal 'Explain the fall' --budget 200 \\
      --when price_move --ticker NVDA --direction down --percent 5 --at-most 3
  deskhand automation set brief --channel desk --goal 'Write the morning brief' \\
      --cron '0 9 * * *' --time-zone America/New_York --trading-days
  deskhand automation rehearse --when price_move --ticker TSLA --percent 5 --from 2020-01-01 --to 2020-12-31
  deskhand automation why-not dip --at 2025-01-27";

const FIELDS: &[(&str, &str)] = &[
    ("Automation", "/label"),
    ("On", "/enabled"),
    ("Starts", "/starts"),
    ("Agent", "/agent"),
    ("Channel", "/channel"),
    ("Goal", "/goal"),
    ("Budget each time", "/budget"),
    ("At most a day", "/trigger/at_most"),
    ("When busy", "/when_busy"),
    ("Runner", "/runner"),
    ("Next times", "/next_times"),
    ("Fired today", "/fired_today"),
    ("Last task", "/last_task"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start tasks on a schedule, or when something happens in a market
    #[command(subcommand, after_help = EXAMPLES)]
    Automation(Action),
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Create or replace an automation
    #[command(after_help = EXAMPLES)]
    Set {
        name: Name,
        #[command(flatten)]
        terms: Box<Terms>,
        #[command(flatten)]
        start: Box<Start>,
    },
    /// List the automations
    List,
    /// Show one automation, with its next times
    Show { name: Name },
    /// Turn an automation on, and become its runner
    On { name: Name },
    /// Turn an automation off
    Off { name: Name },
    /// Remove an automation and its receipts
    Remove { name: Name },
    /// Start an automation's task at once
    Run { name: Name },
    /// List what an automation decided, newest first
    Receipts {
        name: Name,
        /// Only this outcome, such as fired or busy
        #[arg(long)]
        outcome: Option<String>,
        #[arg(long, default_value_t = 50)]
        limit: usize,
    },
    /// Show when a saved automation, or a draft given by options, would have fired
    Rehearse {
        #[arg(conflicts_with_all = ["start", "budget"], required_unless_present = "start")]
        name: Option<Name>,
        /// A date or an RFC 3339 time
        #[arg(long)]
        from: Option<String>,
        /// A date or an RFC 3339 time, which is included
        #[arg(long)]
        to: Option<String>,
        /// A draft's budget for each firing, in credits
        #[arg(long)]
        budget: Option<u64>,
        #[command(flatten)]
        draft: Box<Start>,
    },
    /// Ask why an automation did not fire
    WhyNot {
        name: Name,
        /// A date, or the RFC 3339 time of one event [default: today]
        #[arg(long)]
        at: Option<String>,
        /// The id of one event
        #[arg(long)]
        event: Option<String>,
        #[arg(long)]
        ticker: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Terms {
    /// The agent that gets the tasks
    #[arg(long, required_unless_present = "channel", conflicts_with = "channel")]
    agent: Option<Name>,
    /// The channel that gets the tasks
    #[arg(long)]
    channel: Option<Name>,
    /// What done looks like
    #[arg(long, requires = "start")]
    goal: String,
    /// For each firing, in credits
    #[arg(long)]
    budget: Option<u64>,
    /// Save it without turning it on
    #[arg(long)]
    off: bool,
    /// What a firing does when the target has a live task
    #[arg(long, value_parser = ["skip", "queue"], default_value = "skip")]
    when_busy: String,
    /// How old a cause may be and still start a task [default: 1h for prices, 1d for the rest]
    #[arg(long, value_name = "DURATION")]
    lateness: Option<String>,
    /// An approval lapses once the price has moved more than this
    #[arg(long, value_name = "PERCENT")]
    lapse_percent: Option<String>,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("start").args(["cron", "every", "at", "when"]))]
pub struct Start {
    /// Minute, hour, day, month and weekday, as in '30 9 * * 1-5'
    #[arg(long, help_heading = "Schedule")]
    cron: Option<String>,
    /// An interval, as in 15m
    #[arg(long, value_name = "DURATION", help_heading = "Schedule")]
    every: Option<String>,
    /// One RFC 3339 time
    #[arg(long, value_name = "TIME", help_heading = "Schedule")]
    at: Option<String>,
    /// Leave out the days when the New York exchange is closed
    #[arg(long, conflicts_with = "when", help_heading = "Schedule")]
    trading_days: bool,
    /// An IANA zone [default: UTC for a schedule, America/New_York for a trigger]
    #[arg(long, value_name = "ZONE", requires = "start", help_heading = "Schedule")]
    time_zone: Option<String>,
    /// The source of a trigger
    #[arg(long, value_parser = ["price_move", "news", "analyst_rating", "sec_8k", "guidance"], help_heading = "Trigger")]
    when: Option<String>,
    #[command(flatten)]
    trigger: TriggerOptions,
}

#[derive(clap::Args)]
#[group(multiple = true, requires = "when", conflicts_with_all = ["cron", "every", "at"])]
#[command(next_help_heading = "Trigger")]
struct TriggerOptions {
    #[arg(long, conflicts_with = "watchlist")]
    ticker: Option<String>,
    #[arg(long)]
    watchlist: Option<Name>,
    /// Firings a day
    #[arg(long, value_name = "N")]
    at_most: Option<u32>,
    /// Firings a day for each ticker
    #[arg(long, value_name = "N")]
    at_most_per_ticker: Option<u32>,
    /// price_move: which way [default: either]
    #[arg(long, value_parser = ["up", "down", "either"])]
    direction: Option<String>,
    /// price_move: how far from the previous close
    #[arg(long)]
    percent: Option<String>,
    /// price_move: count prices outside regular hours
    #[arg(long)]
    extended_hours: bool,
    /// news: any of these whole words or phrases
    #[arg(long, value_delimiter = ',')]
    keywords: Vec<String>,
    /// news: none of these
    #[arg(long, value_delimiter = ',')]
    exclude: Vec<String>,
    /// analyst_rating: upgrade, downgrade, initiate, maintain, target_raised or target_lowered
    #[arg(long, value_delimiter = ',')]
    actions: Vec<String>,
    /// analyst_rating: any of these firms
    #[arg(long, value_delimiter = ',')]
    firms: Vec<String>,
    /// sec_8k: any of these items, as in 2.02,5.02
    #[arg(long, value_delimiter = ',')]
    items: Vec<String>,
    /// sec_8k: leave out 8-K/A filings
    #[arg(long)]
    skip_amendments: bool,
    /// guidance: raised, lowered, reaffirmed or new
    #[arg(long, value_delimiter = ',')]
    changes: Vec<String>,
}

impl Start {
    /// Adds the schedule or the trigger to a request's body.
    fn add_to(&self, mut body: Value) -> Value {
        let Self { cron, every, at, trading_days, time_zone, when, trigger: on } = self;
        if when.is_none() {
            body["schedule"] =
                json!({"cron": cron, "every": every, "at": at, "time_zone": time_zone, "trading_days": trading_days});
            return body;
        }
        body["trigger"] = json!({
            "source": when, "ticker": on.ticker, "watchlist": on.watchlist, "time_zone": time_zone,
            "at_most": on.at_most, "at_most_per_ticker": on.at_most_per_ticker,
            "condition": {
                "direction": on.direction, "percent": on.percent, "extended_hours": on.extended_hours,
                "keywords": on.keywords, "exclude": on.exclude, "actions": on.actions, "firms": on.firms,
                "items": on.items, "skip_amendments": on.skip_amendments, "changes": on.changes,
            },
        });
        body
    }
}

pub async fn run(Command::Automation(action): Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    let path = |name: &Name, rest: &str| context.in_project(format_args!("automations/{name}{rest}"));
    match action {
        Action::Set { name, terms, start } => {
            let Terms { agent, channel, goal, budget, off, when_busy, lateness, lapse_percent } = *terms;
            let body = start.add_to(json!({
                "agent": agent, "channel": channel, "goal": goal, "budget": budget, "enabled": !off,
                "when_busy": when_busy, "lateness": lateness, "lapse_percent": lapse_percent,
            }));
            output.fields(&client.put(&path(&name, ""), &body).await?, FIELDS);
        }
        Action::List => {
            let columns = [
                ("NAME", "/name"),
                ("ON", "/enabled"),
                ("STARTS", "/starts"),
                ("NEXT", "/next_times/0"),
                ("TODAY", "/fired_today"),
                ("AT MOST", "/trigger/at_most"),
            ];
            output.table(&client.list(&context.in_project("automations"), None).await?, &columns);
        }
        Action::Show { name } => output.fields(&client.get(&path(&name, "")).await?, FIELDS),
        Action::On { name } => output.fields(&client.patch(&path(&name, ""), &json!({"enabled": true})).await?, FIELDS),
        Action::Off { name } => {
            output.line(
                &client.patch(&path(&name, ""), &json!({"enabled": false})).await?,
                format_args!("{name} is off."),
            );
        }
        Action::Remove { name } => {
            output.line(&client.delete(&path(&name, "")).await?, format_args!("Removed {name}."))
        }
        Action::Run { name } => {
            let receipt = client.post(&path(&name, "/run"), &json!({})).await?;
            output.fields(&receipt, &[("Outcome", "/outcome"), ("Task", "/task"), ("Detail", "/detail")]);
        }
        Action::Receipts { name, outcome, limit } => {
            let outcome = outcome.map(|outcome| format!("&outcome={}", super::client::escape(&outcome)));
            let query = format!("/receipts?newest_first=true{}", outcome.unwrap_or_default());
            let columns =
                [("AT", "/at"), ("OUTCOME", "/outcome"), ("CAUSE", "/cause"), ("TASK", "/task"), ("DETAIL", "/detail")];
            output.table(&client.list(&path(&name, &query), Some(limit)).await?, &columns);
        }
        Action::Rehearse { name, from, to, budget, draft } => {
            let rehearsal = match name {
                Some(name) => client.post(&path(&name, "/rehearse"), &json!({"from": from, "to": to})).await?,
                None => {
                    let body = draft.add_to(json!({"from": from, "to": to, "budget": budget}));
                    client.post(&context.in_project("rehearsals"), &body).await?
                }
            };
            show_rehearsal(&rehearsal, context);
        }
        Action::WhyNot { name, at, event, ticker } => {
            let query = [("at", at), ("event", event), ("ticker", ticker)];
            let answer = client.json(client.request(Method::GET, &path(&name, "/why-not")).query(&query)).await?;
            output.line(&answer, text(answer.get("explanation")));
        }
    }
    Ok(())
}

fn show_rehearsal(rehearsal: &Value, Context { output, .. }: &Context) {
    if output.json {
        return output.line(rehearsal, "");
    }
    let listed = |name: &str| items(&rehearsal[name]).iter().cloned();
    let mut rows: Vec<_> = listed("firings").chain(listed("skipped")).collect();
    rows.sort_by_cached_key(|row| text(row.get("at")));
    output.table(&rows, &[("AT", "/at"), ("OUTCOME", "/outcome"), ("CAUSE", "/cause")]);
    let cost =
        rehearsal.get("max_credits").map_or("with no budget".into(), |most| format!("for at most {most} credits"));
    let [fired, skipped, events] = ["firing_count", "skipped_count", "events"].map(|name| text(rehearsal.get(name)));
    progress(format_args!("Would fire: {fired}, {cost}. Skipped: {skipped}. Recorded events read: {events}."));
}
