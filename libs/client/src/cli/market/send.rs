//! Sends a file's events to a server, as history or as a replay.

use std::time::Duration;

use chrono::TimeDelta;
use deskhand_events::{
    Time,
    market::{MarketEvent, Mode},
};
use deskhand_market::Appended;
use reqwest::{Method, header::CONTENT_TYPE};
use tokio::time::Instant;

use crate::{Client, Failure, OrFail, api::market::Posting};

const REQUEST_BYTES: usize = 512 << 10;
/// At a set speed, a night or a weekend takes no longer than this.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// Records events as history. `progress` hears how many have been sent.
pub async fn import(
    client: &Client,
    source: &str,
    events: &[MarketEvent],
    mut progress: impl FnMut(usize),
) -> Result<Appended, Failure> {
    let (mut sender, mut sent) = (Sender { client, source, mode: Mode::History, total: Appended::default() }, 0);
    while sent < events.len() {
        sent += sender.send(&events[sent..]).await?;
        progress(sent);
    }
    Ok(sender.total)
}

/// Plays events that are in time order as if they were live, and returns once all have been matched.
///
/// `speed` is a multiple of the events' own clock. Without it they go as fast as they are matched.
pub async fn replay(
    client: &Client,
    source: &str,
    events: &[MarketEvent],
    speed: Option<f64>,
    mut progress: impl FnMut(usize),
) -> Result<Appended, Failure> {
    let (mut sender, mut sent) = (Sender { client, source, mode: Mode::Replay, total: Appended::default() }, 0);
    let (start, schedule) = (Instant::now(), speed.map(|speed| schedule(events, speed)));
    while sent < events.len() {
        let mut due = events.len();
        if let Some(schedule) = &schedule {
            tokio::time::sleep(schedule[sent].saturating_sub(start.elapsed())).await;
            due = schedule.partition_point(|&after| after <= start.elapsed()).max(sent + 1);
        }
        sent += sender.send(&events[sent..due]).await?;
        progress(sent);
    }
    Ok(sender.total)
}

/// How long after the start each event is due.
fn schedule(events: &[MarketEvent], speed: f64) -> Vec<Duration> {
    let step = |(due, last): &mut (Duration, Option<Time>), event: &MarketEvent| {
        let gap = last.replace(event.at()).map_or(TimeDelta::zero(), |last| event.at() - last);
        let pause = Duration::try_from_secs_f64(gap.as_seconds_f64() / speed).unwrap_or_default();
        *due = due.saturating_add(if gap > TimeDelta::hours(1) { pause.min(LONGEST_PAUSE) } else { pause });
        Some(*due)
    };
    events.iter().scan((Duration::ZERO, None), step).collect()
}

struct Sender<'a> {
    client: &'a Client,
    source: &'a str,
    mode: Mode,
    total: Appended,
}

impl Sender<'_> {
    /// Sends as many of the events as fit one request, and gives their number.
    async fn send(&mut self, events: &[MarketEvent]) -> Result<usize, Failure> {
        let (mut body, mut count) = (Vec::new(), 0);
        // The prices of one moment stay together, so that the server's check for known ones sees them all.
        while count < events.len()
            && (body.len() < REQUEST_BYTES
                || (body.len() < 8 * REQUEST_BYTES && events[count].at() == events[count - 1].at()))
        {
            serde_json::to_writer(&mut body, &events[count]).or_fail("An event cannot be written")?;
            body.push(b'\n');
            count += 1;
        }
        let request = self.client.request(Method::POST, "/v1/market/events").header(CONTENT_TYPE, "application/jsonl");
        let request = request.query(&Posting { mode: self.mode, source: Some(self.source.into()) }).body(body);
        let answer: Appended = self.client.json(request).await?.read()?;
        self.total.accepted += answer.accepted;
        self.total.known += answer.known;
        self.total.replaced += answer.replaced;
        self.total.sequence = self.total.sequence.max(answer.sequence);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replay_keeps_the_files_pace_but_hurries_through_the_night() {
        let price = |at| {
            MarketEvent::from_json(&format!(r#"{{"type":"price","ticker":"A","price":1,"at":"2025-01-{at}:00Z"}}"#))
        };
        let events = ["27T20:00", "27T20:10", "28T14:30", "28T14:31"].map(|at| price(at).unwrap());
        assert_eq!(schedule(&events, 60.0), [0, 10, 13, 14].map(Duration::from_secs));
    }
}
