//! Measures synced appends of 1 KB records: `append_rate WRITERS RECORDS_EACH [nats://HOST:PORT]`.
//!
//! It works in a temporary folder. A NATS server that it is given must be an empty one that can be thrown away.

use std::{error::Error, sync::Arc, time::Instant};

use deskhand_events::{Head, Id, Name, Record, StreamId, testing};
use deskhand_log::{Log, LogError, NatsOptions};
use serde_json::json;
use tokio::task::JoinSet;

fn main() -> Result<(), Box<dyn Error>> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(measure())
}

async fn measure() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let mut number = || arguments.next().and_then(|text| text.parse().ok()).filter(|count: &usize| *count > 0);
    let (writers, each) = number().zip(number()).ok_or("usage: append_rate WRITERS RECORDS_EACH [nats://HOST:PORT]")?;
    let nats = arguments.next().map(|url| NatsOptions { url, ..NatsOptions::default() });
    let folder = tempfile::tempdir()?;
    let store = deskhand_log::open(folder.path(), nats.as_ref()).await?;
    let log = store.log();
    if log.last_sequence().await? > 0 {
        return Err("this log is in use, and the benchmark's records could never be removed from it".into());
    }

    let started = Instant::now();
    let tasks: JoinSet<_> = (0..writers).map(|_| write(log.clone(), each)).collect();
    let mut waits = tasks.join_all().await.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
    let rate = waits.len() as f64 / started.elapsed().as_secs_f64();
    waits.sort_by(f64::total_cmp);
    let (median, slow) = (waits[waits.len() / 2], waits[waits.len() * 99 / 100]);
    println!("{writers} writers: {rate:.0} appends a second, p50 {median:.2} ms, p99 {slow:.2} ms");
    store.close().await;
    Ok(())
}

/// Gives each append's wait in milliseconds.
async fn write(log: Arc<dyn Log>, count: usize) -> Result<Vec<f64>, LogError> {
    let stream = StreamId::task(&Name::fixed("bench"), Id::fresh());
    let events = [json!({"type": "noted", "data": "x".repeat(600)})];
    let (mut head, mut waits) = (Head::default(), Vec::new());
    for _ in 0..count {
        let (mut record, started) = (Record::seal(testing::header(&stream, &head), &events)?, Instant::now());
        record.sequence = log.append(&head, record.clone()).await?;
        waits.push(started.elapsed().as_secs_f64() * 1000.0);
        head = record.head();
    }
    Ok(waits)
}
