//! Commands for automations.

mod definition;

use chrono_tz::Tz;
use deskhand_events::{Name, Time, market::calendar};
use serde_json::{Value, json};

use self::definition::{Start, Terms};
use super::{
    Context, Output,
    client::query,
    input::Limit,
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
    /// Show or set the most that an automation's tasks may cost in a month
    MonthlyCap {
        name: Name,
        /// A number of credits, or `none`
        credits: Option<Limit>,
    },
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

pub async fn run(Command::Automation(action): Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    let path = |name: &Name, rest: &str| context.in_project(format_args!("automations/{name}{rest}"));
    match action {
        Action::Set { name, terms, start } => {
            show(client.put(&path(&name, ""), &start.add_to(terms.body())).await?, output);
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
            let mut automations = client.list(&context.in_project("automations"), None).await?;
            automations.iter_mut().for_each(|automation| localise_next_times(automation, output));
            output.table(&automations, &columns);
        }
        Action::Show { name } => show(client.get(&path(&name, "")).await?, output),
        Action::On { name } => show(client.patch(&path(&name, ""), &json!({"enabled": true})).await?, output),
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
        Action::MonthlyCap { name, credits } => {
            let cap = path(&name, "/monthly-cap");
            match credits {
                Some(Limit(Some(limit))) => _ = client.put(&cap, &json!({"limit": limit})).await?,
                Some(Limit(None)) => _ = client.delete(&cap).await?,
                None => {}
            }
            output.fields(&client.get(&cap).await?, &[("Month", "/period"), ("Limit", "/limit"), ("Used", "/used")]);
        }
        Action::Receipts { name, outcome, limit } => {
            let query = query([("newest_first", Some("true".into())), ("outcome", outcome)]);
            let columns =
                [("AT", "/at"), ("OUTCOME", "/outcome"), ("CAUSE", "/cause"), ("TASK", "/task"), ("DETAIL", "/detail")];
            let zone = zone_of(&client.get(&path(&name, "")).await?);
            let mut receipts = client.list(&(path(&name, "/receipts") + &query), Some(limit)).await?;
            receipts.iter_mut().for_each(|receipt| localise(&mut receipt["at"], zone, output));
            output.table(&receipts, &columns);
        }
        Action::Rehearse { name, from, to, budget, draft } => {
            let range = json!({"from": from, "to": to});
            let (rehearsal, definition) = match name {
                Some(name) => {
                    (client.post(&path(&name, "/rehearse"), &range).await?, client.get(&path(&name, "")).await?)
                }
                None => {
                    let mut draft = draft.add_to(range);
                    draft["budget"] = json!(budget);
                    (client.post(&context.in_project("rehearsals"), &draft).await?, draft)
                }
            };
            show_rehearsal(&rehearsal, zone_of(&definition), output);
        }
        Action::WhyNot { name, at, event, ticker } => {
            let query = query([("at", at), ("event", event), ("ticker", ticker)]);
            let answer = client.get(&(path(&name, "/why-not") + &query)).await?;
            output.line(&answer, text(answer.get("explanation")));
        }
    }
    Ok(())
}

/// The zone in which an automation or a draft counts its hours and days.
fn zone_of(definition: &Value) -> Tz {
    let (start, usual) =
        if definition["trigger"].is_null() { ("schedule", Tz::UTC) } else { ("trigger", calendar::ZONE) };
    definition[start]["time_zone"].as_str().and_then(|name| name.parse().ok()).unwrap_or(usual)
}

/// People read a time in the automation's zone. JSON stays as the server gave it.
fn localise(time: &mut Value, zone: Tz, output: Output) {
    if let Some(at) = time.as_str().filter(|_| !output.json).and_then(|text| text.parse::<Time>().ok()) {
        *time = at.with_timezone(&zone).to_rfc3339().into();
    }
}

fn localise_next_times(automation: &mut Value, output: Output) {
    let zone = zone_of(automation);
    automation["next_times"].as_array_mut().into_iter().flatten().for_each(|time| localise(time, zone, output));
}

fn show(mut automation: Value, output: Output) {
    localise_next_times(&mut automation, output);
    output.fields(&automation, FIELDS);
}

fn show_rehearsal(rehearsal: &Value, zone: Tz, output: Output) {
    if output.json {
        return output.line(rehearsal, "");
    }
    let listed = |name: &str| items(&rehearsal[name]).iter().cloned();
    let mut rows: Vec<_> = listed("firings").chain(listed("skipped")).collect();
    rows.sort_by_cached_key(|row| text(row.get("at")));
    rows.iter_mut().for_each(|row| localise(&mut row["at"], zone, output));
    output.table(&rows, &[("AT", "/at"), ("OUTCOME", "/outcome"), ("CAUSE", "/cause")]);
    let cost = rehearsal
        .get("max_credits")
        .map_or("with no budget".into(), |most| format!("for at most {}", super::bar::amount(most)));
    let [fired, skipped, events] = ["firing_count", "skipped_count", "events"].map(|name| text(rehearsal.get(name)));
    progress(format_args!("Would fire: {fired}, {cost}. Skipped: {skipped}. Recorded events read: {events}."));
}
