//! Sets a trigger that the prices will meet, and replays them until it fires.

use std::{path::Path, time::Duration};

use console::style;
use deskhand_actors::Node;
use deskhand_client::{Failure, OrFail, cli::output::progress};
use deskhand_events::{
    Time,
    market::{MarketEvent, Mode, Ticker, calendar},
};
use deskhand_market::{
    import::{Hints, read_file},
    triggers::Rehearsal,
};
use deskhand_projections::automation::ReceiptView;
use rust_decimal::{Decimal, prelude::ToPrimitive};
use serde_json::{Value, json};

use super::{
    Stage,
    trigger::{self, in_new_york, store},
};

/// The trigger gets the first of these that a rehearsal says will fire.
const CANDIDATES: [(&str, u32); 6] = [("down", 20), ("down", 10), ("down", 5), ("up", 5), ("either", 2), ("either", 1)];
const FRAMES: usize = 48;
const FRAME: Duration = Duration::from_millis(60);
const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub struct Prices {
    ticker: Ticker,
    source: String,
    history: Vec<MarketEvent>,
    /// In time order.
    events: Vec<MarketEvent>,
}

impl Prices {
    pub fn read(ticker: Ticker, file: &Path, history: Option<&Path>) -> Result<Self, Failure> {
        let read = |file: &Path| {
            let hints = Hints { ticker: Some(ticker), ..Hints::default() };
            let reading = read_file(file, hints).or_fail(format_args!("{} cannot be read", file.display()))?;
            reading.skipped.iter().for_each(|row| progress(format_args!("skipped {row}")));
            reading.notes.iter().for_each(|note| progress(format_args!("note: {note}")));
            Ok::<_, Failure>(reading.events)
        };
        let source = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let history = history.map(read).transpose()?.unwrap_or_default();
        Ok(Self { ticker, source, history, events: read(file)? })
    }

    /// Gives the receipt of the firing.
    pub async fn replay_until_fired(&self, stage: &Stage, node: &Node) -> Result<ReceiptView, Failure> {
        store(node, Mode::History, "imported history", &self.history).await?;
        store(node, Mode::History, &self.source, &self.events).await?;
        let (trigger, fires_at) = self.choose_trigger(stage).await?;
        let goal = format!(
            "Publish a short note on today's move in {}: how large it is, and what could have caused it.",
            self.ticker
        );
        trigger::set(stage, "Replaying prices", trigger, goal).await?;

        let display = &stage.display;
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

        trigger::fired(stage).await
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

fn price_of(event: &MarketEvent) -> Option<(Time, Decimal)> {
    match event {
        MarketEvent::Price(tick) => Some((tick.at, tick.price)),
        MarketEvent::DailyBar(bar) => Some((bar.at, bar.close)),
        _ => None,
    }
}

fn chart(prices: &[Decimal]) -> String {
    let [low, high] = [prices.iter().min(), prices.iter().max()].map(|price| price.copied().unwrap_or_default());
    let level =
        |price: &Decimal| ((price - low) * Decimal::from(LEVELS.len() - 1)).checked_div(high - low)?.round().to_usize();
    prices.iter().map(|price| LEVELS[level(price).unwrap_or(0)]).collect()
}
