//! Commands for automations.

mod definition;

use chrono::DateTime;
use chrono_tz::Tz;
use deskhand_events::{
    Name, Version,
    automation::{AutomationDefinition, Outcome},
    market::Ticker,
};
use deskhand_market::triggers::Rehearsal;
use deskhand_projections::{automation::ReceiptView, spend::CapUse, spending::amount};

use reqwest::{
    Method,
    header::{IF_MATCH, IF_NONE_MATCH},
};

use self::definition::{Start, Terms};
use super::{
    Context, Output,
    input::{Limit, parsed},
    output::{Row, progress, row},
};
use crate::{
    Answer, Failure,
    api::{
        Bound, Empty,
        automations::{AutomationView, Draft, Range, ReceiptQuery, Switch, WhyNot, WhyQuery},
        projects::MonthlyCap,
    },
    query,
};

const EXAMPLES: &str = "\
Examples:
  deskhand automation set dip --agent analyst --goal 'Explain the fall' --budget 200 \\
      --when price_move --ticker NVDA --direction down --percent 5 --at-most 3
  deskhand automation set brief --channel desk --goal 'Write the morning brief' \\
      --cron '0 9 * * *' --time-zone America/New_York --trading-days
  deskhand automation set dip --percent 4 --at-most none
  deskhand automation rehearse --when price_move --ticker TSLA --percent 5 --from 2020-01-01 --to 2020-12-31
  deskhand automation why-not dip --at 2025-01-27";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start tasks on a schedule, or when something happens in a market
    #[command(subcommand, after_help = EXAMPLES)]
    Automation(Action),
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Create an automation, or change what is given of one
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
        #[arg(long, value_parser = parsed::<Outcome>)]
        outcome: Option<Outcome>,
        #[arg(long, default_value_t = 50)]
        limit: usize,
    },
    /// Show when a saved automation, or a draft given by options, would have fired
    Rehearse {
        #[arg(conflicts_with_all = ["start", "budget", "time_zone", "trading_days", "TriggerOptions"], required_unless_present = "start")]
        name: Option<Name>,
        /// A date or an RFC 3339 time
        #[arg(long, value_parser = parsed::<Bound>)]
        from: Option<Bound>,
        /// A date or an RFC 3339 time, which is included
        #[arg(long, value_parser = parsed::<Bound>)]
        to: Option<Bound>,
        /// A draft's budget for each firing, in credits
        #[arg(long)]
        budget: Option<u64>,
        #[command(flatten)]
        draft: Box<Start>,
    },
    /// Ask why an automation did not fire
    WhyNot {
        name: Name,
        /// A date, or an RFC 3339 time [default: today]
        #[arg(long, value_parser = parsed::<Bound>)]
        at: Option<Bound>,
        /// The id of one event
        #[arg(long)]
        event: Option<String>,
        #[arg(long)]
        ticker: Option<Ticker>,
    },
}

pub async fn run(Command::Automation(action): Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    let path = |name: &Name, rest: &str| context.in_project(format_args!("automations/{name}{rest}"));
    match action {
        Action::Set { name, terms, start } => {
            let saved = match client.read::<AutomationView>(&path(&name, "")).await {
                Ok(saved) => Some(saved.definition),
                Err(failure) if failure.code() == "not_found" => None,
                Err(failure) => return Err(failure),
            };
            let (header, seen) =
                saved.as_ref().map_or((IF_NONE_MATCH, "*".into()), |it| (IF_MATCH, format!("\"{}\"", Version::of(it))));
            let request = client.request(Method::PUT, &path(&name, "")).header(header, seen);
            output.fields(&client.json(request.json(&terms.definition(*start, saved)?)).await?, fields)
        }
        Action::List => {
            output.table(client.list(&context.in_project("automations"), None).await?, |it: AutomationView| {
                row! {
                    "NAME" => it.name, "ON" => it.definition.enabled, "HEALTH" => it.health, "STARTS" => it.starts,
                    "NEXT" => next_times(&it).first(), "TODAY" => it.fired_today, "AT MOST" => at_most(&it),
                }
            })
        }
        Action::Show { name } => output.fields(&client.get(&path(&name, "")).await?, fields),
        Action::On { name } => output.fields(&client.patch(&path(&name, ""), &Switch { enabled: true }).await?, fields),
        Action::Off { name } => {
            let automation = client.patch(&path(&name, ""), &Switch { enabled: false }).await?;
            output.show(&automation, |_: AutomationView| format!("{name} is off."))
        }
        Action::Remove { name } => context.remove(&client, "automations", &name).await,
        Action::Run { name } => {
            output.fields(&client.post(&path(&name, "/run"), &Empty {}).await?, |it: ReceiptView| {
                row! { "Outcome" => it.outcome, "Task" => it.task, "Detail" => it.detail }
            })
        }
        Action::MonthlyCap { name, credits } => {
            let cap = path(&name, "/monthly-cap");
            match credits {
                Some(Limit(limit @ Some(_))) => _ = client.put::<CapUse>(&cap, &MonthlyCap { limit }).await?,
                Some(Limit(None)) => _ = client.delete(&cap).await?,
                None => {}
            }
            output.fields(
                &client.get(&cap).await?,
                |it: CapUse| row! { "Month" => it.period, "Limit" => it.limit, "Used" => it.used },
            )
        }
        Action::Receipts { name, outcome, limit } => {
            let zone = client.read::<AutomationView>(&path(&name, "")).await?.definition.zone();
            let path = path(&name, "/receipts") + &query(&ReceiptQuery { outcome, ticker: None, newest_first: true });
            output.table(client.list(&path, Some(limit)).await?, |it: ReceiptView| {
                row! {
                    "AT" => it.at.with_timezone(&zone), "OUTCOME" => it.outcome, "CAUSE" => it.cause,
                    "TASK" => it.task, "DETAIL" => it.detail,
                }
            })
        }
        Action::Rehearse { name: Some(name), from, to, .. } => {
            let zone = client.read::<AutomationView>(&path(&name, "")).await?.definition.zone();
            show_rehearsal(&client.post(&path(&name, "/rehearse"), &Range { from, to }).await?, zone, output)
        }
        Action::Rehearse { name: None, from, to, budget, draft } => {
            let definition = draft.apply(AutomationDefinition::blank())?;
            let (zone, AutomationDefinition { schedule, trigger, .. }) = (definition.zone(), definition);
            let draft = Draft { schedule, trigger, budget, when_busy: None, lateness: None, from, to };
            show_rehearsal(&client.post(&context.in_project("rehearsals"), &draft).await?, zone, output)
        }
        Action::WhyNot { name, at, event, ticker } => {
            let path = path(&name, "/why-not") + &query(&WhyQuery { at, event, ticker });
            output.show(&client.get(&path).await?, |answer: WhyNot| answer.explanation)
        }
    }
}

/// People read a time in the automation's zone.
fn next_times(automation: &AutomationView) -> Vec<DateTime<Tz>> {
    automation.next_times.iter().map(|time| time.with_timezone(&automation.definition.zone())).collect()
}

fn at_most(automation: &AutomationView) -> Option<u32> {
    automation.definition.trigger.as_ref()?.at_most
}

fn fields(it: AutomationView) -> Row {
    let terms = &it.definition;
    row! {
        "Automation" => it.label, "On" => terms.enabled, "Health" => it.health,
        "Problems" => it.problems.join(" "), "Starts" => it.starts, "Agent" => terms.agent,
        "Channel" => terms.channel, "Goal" => terms.goal, "Budget each time" => terms.budget,
        "At most a day" => at_most(&it), "When busy" => terms.when_busy, "Runner" => it.runner,
        "Next times" => next_times(&it), "Fired today" => it.fired_today, "Last task" => it.last_task,
    }
}

fn show_rehearsal(answer: &Answer<Rehearsal>, zone: Tz, output: Output) -> Result<(), Failure> {
    if output.json {
        return output.show(answer, |_| String::new());
    }
    let Rehearsal { firings: mut rows, skipped, firing_count, skipped_count, events, max_credits, assumptions, .. } =
        answer.read()?;
    rows.extend(skipped);
    rows.sort_by_key(|row| row.at);
    output.rows(
        rows.iter().map(|it| row! { "AT" => it.at.with_timezone(&zone), "OUTCOME" => it.outcome, "CAUSE" => it.cause }),
    );
    let cost = max_credits.map_or("with no budget".into(), |most| format!("for at most {}", amount(most as f64)));
    progress(format_args!(
        "Would fire: {firing_count}, {cost}. Skipped: {skipped_count}. Recorded events read: {events}."
    ));
    assumptions.iter().for_each(|assumption| progress(format_args!("note: {assumption}")));
    Ok(())
}
