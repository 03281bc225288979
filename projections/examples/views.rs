//! Measures the projections on a generated log: following it, rebuilding, starting up, and each query.
//!
//! `cargo run --release -p deskhand-projections --example views [TASKS…]`, by default for 10,000 and 100,000 tasks.

use std::{
    cell::Cell,
    error::Error,
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::TimeDelta;
use deskhand_events::{
    Credits, Effect, Head, Header, Id, Name, Position, Prices, Record, Reply, StreamId, Time, ToolCall, ToolResult,
    Usage, Wake,
    project::Role,
    task::{
        CallOutcome, CallPurpose, Card, CardKind, Ending, Event, Outcome, Reservation, Settlement, Spec, State,
        ToolOutcome, ToolStatus,
    },
    testing::{self, START},
};
use deskhand_log::{Log, SqliteLog};
use deskhand_projections::{
    Views,
    sessions::MessageFilter,
    spend::{Dimension, SpendQuery},
    tasks::TaskFilter,
};
use futures_util::future::try_join_all;

type Outcomes<T = ()> = Result<T, Box<dyn Error>>;
/// A stream, and the events of each of its records.
type Story = (StreamId, Vec<Vec<Event>>);

const STEPS: u64 = 5;
const AT_ONCE: usize = 512;
const AGENTS: usize = 20;
const DAYS: i64 = 30;
const WAITING: usize = 200;
const WAITING_IN_MEMORY: usize = 10_000;
const RUNS: usize = 21;

/// The server's own.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcomes {
    let sizes = std::env::args().skip(1).map(|size| size.parse()).collect::<Result<Vec<usize>, _>>()?;
    for steps in [1000, 10_000] {
        measure_long_task(steps).await?;
    }
    measure_memory().await?;
    for tasks in if sizes.is_empty() { vec![10_000, 100_000] } else { sizes } {
        measure(tasks).await?;
    }
    Ok(())
}

async fn measure_long_task(steps: u64) -> Outcomes {
    let folder = tempfile::tempdir()?;
    let log: Arc<dyn Log> = Arc::new(SqliteLog::open(folder.path().join("log"))?);
    let (views, story) = (Views::open(folder.path().join("views"), log.clone()).await?, task(0, START, steps, false)?);
    let stream = story.0.clone();
    append(&*log, Some(&views), story, START).await?;
    let task = views.state(&stream)?;
    let late = views.why(&task, None, steps as usize - 101).await?.next.and_then(|next| next.parse().ok());
    views.wakes(&stream.project).await?;
    println!("One generated task of {steps} steps");
    let back = Cell::new(0);
    // Each run is at another place in the last 200 steps, since the cost depends on how near a kept state is.
    let near_the_end = || Position::new(task.head.position.sequence() - back.replace(back.get() + 19), 0);
    time("bar at a late position", || views.bar_at(&stream, near_the_end(), Role::Editor)).await?;
    time("why, first 100 calls", || views.why(&task, None, 100)).await?;
    time("why, late 100 calls", || views.why(&task, late, 100)).await?;
    time("why, 1,000 calls", || views.why(&task, None, 1000)).await?;
    views.close().await;
    Ok(())
}

/// The log is written and read once before, so that its own memory is left out.
async fn measure_memory() -> Outcomes {
    let folder = tempfile::tempdir()?;
    let log: Arc<dyn Log> = Arc::new(SqliteLog::open(folder.path().join("log"))?);
    for first in (0..WAITING_IN_MEMORY).step_by(50) {
        let tasks =
            (first..first + 50).map(async |number| append(&*log, None, task(number, START, 1, true)?, START).await);
        try_join_all(tasks).await?;
    }
    read_whole(&*log).await?;
    let before = resident_kib();
    let views = Views::open(folder.path().join("views"), log).await?;
    views.caught_up().await?;
    views.wakes(&Name::fixed("desk")).await?;
    if let Some((before, after)) = before.zip(resident_kib()) {
        println!("{WAITING_IN_MEMORY} generated waiting tasks");
        report("memory growth", (after - before) / 1024.0, "MiB");
    }
    views.close().await;
    Ok(())
}

async fn read_whole(log: &dyn Log) -> Outcomes {
    let mut sequence = 0;
    while let Some(last) = log.read_all(sequence, 256).await?.last() {
        sequence = last.sequence;
    }
    Ok(())
}

async fn measure(tasks: usize) -> Outcomes {
    let folder = tempfile::tempdir()?;
    let (log_path, path) = (folder.path().join("log"), folder.path().join("views"));
    let log: Arc<dyn Log> = Arc::new(SqliteLog::open(&log_path)?);
    let views = Views::open(&path, log.clone()).await?;
    fill(&views, tasks).await?;
    let records = log.last_sequence().await? as f64;
    println!("\n{tasks} generated tasks of {STEPS} steps, {records} records");
    if let Some(used) = projector_cpu() {
        let per_step = used.as_secs_f64() * 1e6 / (tasks as f64 * STEPS as f64);
        report("projector CPU a step, with starts and ends", per_step, "µs");
    }

    let start = Instant::now();
    read_whole(&*log).await?;
    let raw = records / start.elapsed().as_secs_f64();
    let start = Instant::now();
    views.rebuild().await?;
    let rebuilt = records / start.elapsed().as_secs_f64();
    report("raw read", raw, "records/s");
    report("rebuild", rebuilt, "records/s");
    report("rebuild against raw read", rebuilt / raw, "");

    views.close().await;
    let start = Instant::now();
    let views = Views::open(&path, log).await?;
    views.caught_up().await?;
    report("start-up", start.elapsed().as_secs_f64() * 1e3, "ms");
    report("file", std::fs::metadata(&path)?.len() as f64 / tasks as f64, "bytes a task");
    queries(&views).await?;
    views.close().await;
    Ok(())
}

async fn queries(views: &Views) -> Outcomes {
    let (project, now) = (Name::fixed("desk"), START + TimeDelta::days(DAYS));
    let (projects, session) = (|| vec![project.clone()], StreamId::agent(&project, &"agent0".parse()?));
    let list =
        |states| views.tasks(&project, TaskFilter { states, ..TaskFilter::default() }, None, 100, Role::Editor, now);
    let month = || SpendQuery {
        projects: projects(),
        from: START.date_naive(),
        to: now.date_naive(),
        by: vec![Dimension::Agent],
        ..SpendQuery::default()
    };
    let newest = MessageFilter { newest_first: true, ..MessageFilter::default() };
    time("operations, 24 hours", || views.figures(projects(), Some(now - TimeDelta::days(1)))).await?;
    time("metrics", || views.figures(projects(), None)).await?;
    time("spend by agent, 30 days", || views.spend(month())).await?;
    time("100 tasks", || list(Vec::new())).await?;
    time("100 waiting tasks", || list(vec![State::Waiting])).await?;
    time("100 inbox items", || views.inbox(projects(), None, 100)).await?;
    time("100 history records", || views.history(&project, None, 100)).await?;
    time("100 messages", || views.messages(&session, newest, None, 100)).await
}

async fn time<T, E: Error + 'static, F: Future<Output = Result<T, E>>>(name: &str, query: impl Fn() -> F) -> Outcomes {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        query().await?;
        times.push(start.elapsed());
    }
    times.sort();
    report(name, times[RUNS / 2].as_secs_f64() * 1e3, "ms, median");
    Ok(())
}

fn report(name: &str, value: f64, unit: &str) {
    println!("  {name:<44}{value:>12.2} {unit}");
}

/// Only Linux says.
fn resident_kib() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?.split_whitespace().next()?.parse().ok()
}

/// Only Linux says.
fn projector_cpu() -> Option<Duration> {
    let read = |thread: &std::fs::DirEntry, file| std::fs::read_to_string(thread.path().join(file)).unwrap_or_default();
    let threads = std::fs::read_dir("/proc/self/task").ok()?.flatten();
    let projector = threads.filter(|thread| read(thread, "comm").trim() == "projector").last()?;
    read(&projector, "schedstat").split(' ').next()?.parse().ok().map(Duration::from_nanos)
}

/// Appends as actors do: many tasks at once, each waiting for the views after each record.
async fn fill(views: &Views, tasks: usize) -> Outcomes {
    let lane = async |first: usize| {
        for number in (first..tasks).step_by(AT_ONCE) {
            let at = START + TimeDelta::days(DAYS) * number as i32 / tasks as i32;
            let waits = number % (tasks / WAITING).max(1) == 0;
            append(&**views.log(), Some(views), task(number, at, STEPS, waits)?, at).await?;
        }
        Outcomes::Ok(())
    };
    try_join_all((0..AT_ONCE).map(lane)).await.map(drop)
}

async fn append(log: &dyn Log, views: Option<&Views>, (stream, records): Story, at: Time) -> Outcomes {
    let mut head = Head::default();
    let last = records.len() - 1;
    for (index, events) in records.into_iter().enumerate() {
        let wake = if index == last { Wake::Never } else { Wake::Now };
        let mut record = Record::seal(Header { at, wake, ..testing::header(&stream, &head) }, &events)?;
        record.sequence = log.append(&head, record.clone()).await?;
        head = record.head();
        if let Some(views) = views {
            views.applied(head.position).await;
        }
    }
    Ok(())
}

fn task(number: usize, at: Time, steps: u64, waits: bool) -> Outcomes<Story> {
    let (agent, model) = (format!("agent{}", number % AGENTS).parse::<Name>()?, Name::fixed("default"));
    let host = StreamId::agent(&Name::fixed("desk"), &agent);
    let goal = "Read the latest filing, and write a short note on what changed.";
    let spec = Spec { agent: Some(agent.clone()), ..Spec::new(Id::fresh(), host, Name::fixed("owner"), goal) };
    let (purpose, price, tool) = (CallPurpose::Step, Credits(300_000), || "read_file".to_owned());
    let stream = spec.stream();
    let (mut records, mut next) = (Vec::new(), vec![Event::TaskStarted(Box::new(spec)), Event::TurnStarted]);
    for call in 1..=steps {
        let call_id = format!("call_{call}");
        let arguments = format!(r#"{{"path":"filings/{call}.md"}}"#);
        let reply =
            Reply { calls: vec![ToolCall { id: call_id.clone(), name: tool(), arguments }], ..Reply::default() };
        next.push(Event::CallReserved(Box::new(Reservation {
            provider_model: None,
            call,
            purpose,
            agent: agent.clone(),
            model: model.clone(),
            prices: Prices { input: price, output: price, cached: price, cache_write: price, long_context: None },
            max_input_tokens: 2000,
            max_output_tokens: 4096,
            amount: price.times(6096),
            instruction: None,
        })));
        let settlement = Settlement {
            provider_model: None,
            call,
            purpose,
            agent: agent.clone(),
            model: model.clone(),
            cost: price.times(1050),
            usage: Usage { input: 1000, output: 50, ..Usage::default() },
            estimated: false,
            duration_ms: 400 * call,
            outcome: CallOutcome::Replied(reply),
        };
        let intent = Event::ToolStarted { call_id: call_id.clone(), tool: tool(), effect: Effect::ReadOnly };
        records.extend([next, vec![Event::CallSettled(Box::new(settlement)), intent]]);
        let result = ToolResult { call_id, text: "A line of the filing. ".repeat(10), is_error: false };
        let outcome =
            ToolOutcome { tool: tool(), status: ToolStatus::Ok, result, files: Vec::new(), whole: None, fetched: None };
        next = vec![Event::ToolFinished(Box::new(outcome))];
    }
    next.push(match waits {
        true => Event::CardOpened { card: Box::new(Card::new(Id::fresh(), CardKind::Question, at)), call_id: None },
        false => Event::TaskEnded(Box::new(Ending::new(Outcome::Done, "The note is written."))),
    });
    records.push(next);
    Ok((stream, records))
}
