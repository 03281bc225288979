//! Sets a trigger that the prices will meet, and replays them until it fires.

use std::{path::Path, time::Duration};

use console::style;
use deskhand_actors::{Node, automation};
use deskhand_client::{
    Failure, OrFail,
    api::{Page, automations::AutomationView},
    cli::output::progress,
};
use deskhand_events::{
    Time,
    automation::Outcome,
    market::{MarketEvent, Mode, Ticker, calendar},
};
use deskhand_market::{
    Intake,
    import::{Hints, read_file},
    triggers::Rehearsal,
};
use deskhand_projections::automation::ReceiptView;
use rust_decimal::{Decimal, prelude::ToPrimitive};
use serde_json::{Value, json};

use super::{Options, Stage, cast, sample};

const AUTOMATION: &str = "big-move";
const BUDGET: u64 = 200;
/// The trigger gets the first of these that a rehearsal says will fire.
const CANDIDATES: [(&str, u32); 6] = [("down", 20), ("down", 10), ("down", 5), ("up", 5), ("either", 2), ("either", 1)];
const EVENTS_AT_ONCE: usize = 10_000;
const FRAMES: usize = 48;
const FRAME: Duration = Duration::from_millis(60);
const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub struct Prices {
    pub ticker: Ticker,
    source: String,
    history: Vec<MarketEvent>,
    /// In time order.
    events: Vec<MarketEvent>,
}

impl Prices {
    pub fn read(options: &Options) -> Result<Self, Failure> {
        let Some((file, ticker)) = options.prices.as_deref().zip(options.ticker) else {
            let (ticker, events) = (sample::TICKER.parse().or_fail("No ticker")?, sample::events(chrono::Utc::now())?);
            return Ok(Self { ticker, source: "generated sample".into(), history: Vec::new(), events });
        };
        let read = |file: &Path| {
            let hints = Hints { ticker: Some(ticker), ..Hints::default() };
            let reading = read_file(file, hints).or_fail(format_args!("{} cannot be read", file.display()))?;
            reading.skipped.iter().for_each(|row| progress(format_args!("skipped {row}")));
            reading.notes.iter().for_each(|note| progress(format_args!("note: {note}")));
            Ok::<_, Failure>(reading.events)
        };
        let source = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let history = options.history.as_deref().map(read).transpose()?.unwrap_or_default();
        Ok(Self { ticker, source, history, events: read(file)? })
    }

    /// Gives the receipt of the firing.
    pub async fn replay_until_fired(&self, stage: &Stage, node: &Node) -> Result<ReceiptView, Failure> {
        store(node, Mode::History, "imported history", &self.history).await?;
        store(node, Mode::History, &self.source, &self.events).await?;
        let (trigger, fires_at) = self.choose_trigger(stage).await?;
        let goal = format!(
            "Explain today's move in {} in a short note, {}: how large it is beside recent days, and what could have \
             caused it.",
            self.ticker,
            cast::note_path(self.ticker.as_str())
        );
        let definition = json!({"channel": cast::CHANNEL, "goal": goal, "budget": BUDGET, "trigger": trigger});
        let path = stage.path(&format!("automations/{AUTOMATION}"));
        let saved: AutomationView = stage.client.put(&path, &definition).await?.read()?;
        let display = &stage.display;
        display.heading("Replaying prices");
        let terms = format!("gives #{} a task, with {BUDGET} credits, at most once a day", cast::CHANNEL);
        display.field("Trigger", &format!("{} {terms}", saved.starts));

        let (before, after) = self.events.split_at(self.events.partition_point(|event| event.at() <= fires_at));
        let (mut last_prices, mut chart_line) = (Vec::new(), String::new());
        for frame in before.chunks(before.len().div_ceil(FRAMES).max(1)) {
            store(node, Mode::Replay, &self.source, frame).await?;
            let Some((at, price)) = frame.iter().rev().find_map(price_of) else { continue };
            last_prices.push(price);
            chart_line =
                format!("  {:10}{}  {price}  {}", self.ticker, style(chart(&last_prices)).cyan(), in_new_york(at));
            if display.is_live() {
                display.show(std::slice::from_ref(&chart_line));
                tokio::time::sleep(FRAME).await;
            }
        }
        display.keep(&[chart_line]);
        // The rest of the day can only leave receipts, while a later day could start a second task.
        let day_end = calendar::Day::of(fires_at).end;
        store(node, Mode::Replay, &self.source, &after[..after.partition_point(|event| event.at() < day_end)]).await?;

        let receipts: Page<ReceiptView> = stage.client.read(&format!("{path}/receipts")).await?;
        let none = Failure::new(format!("The trigger started no task: {}", json!(receipts)));
        let receipt = receipts.items.into_iter().find(|receipt| receipt.outcome == Outcome::Fired).ok_or(none)?;
        display.field("Fired", &format!("{}: {}", in_new_york(receipt.at), receipt.cause));
        Ok(receipt)
    }

    async fn choose_trigger(&self, stage: &Stage) -> Result<(Value, Time), Failure> {
        let [from, to] = [self.events.first(), self.events.last()].map(|event| event.map(MarketEvent::at));
        for (direction, percent) in CANDIDATES {
            let condition = json!({"direction": direction, "percent": percent});
            let trigger = json!({"source": "price_move", "ticker": self.ticker, "condition": condition, "at_most": 1});
            let rehearsal: Rehearsal =
                stage.post("rehearsals", json!({"trigger": trigger, "from": from, "to": to})).await?;
            if let Some(first) = rehearsal.firings.first() {
                return Ok((trigger, first.at));
            }
        }
        Err(Failure::new(format!(
            "In {}, {} never moves 1 % from a previous close in regular hours, so nothing would fire. Give a file with \
             more days, or add earlier closes with --history.",
            self.source, self.ticker
        )))
    }
}

/// Returns once the events are matched.
async fn store(node: &Node, mode: Mode, source: &str, events: &[MarketEvent]) -> Result<(), Failure> {
    for events in events.chunks(EVENTS_AT_ONCE) {
        let appended = node.market().append(Intake::new(mode, source, node.clock().now()), events.into()).await?;
        automation::matched(node, appended.sequence).await?;
    }
    Ok(())
}

fn price_of(event: &MarketEvent) -> Option<(Time, Decimal)> {
    match event {
        MarketEvent::Price(tick) => Some((tick.at, tick.price)),
        MarketEvent::DailyBar(bar) => Some((bar.at, bar.close)),
        _ => None,
    }
}

fn in_new_york(at: Time) -> String {
    at.with_timezone(&calendar::ZONE).format("%Y-%m-%d %H:%M %Z").to_string()
}

fn chart(prices: &[Decimal]) -> String {
    let [low, high] = [prices.iter().min(), prices.iter().max()].map(|price| price.copied().unwrap_or_default());
    let level =
        |price: &Decimal| ((price - low) * Decimal::from(LEVELS.len() - 1)).checked_div(high - low)?.round().to_usize();
    prices.iter().map(|price| LEVELS[level(price).unwrap_or(0)]).collect()
}
