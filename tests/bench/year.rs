//! A year of one desk's [`research`] on the embedded log, with the server's clock moved from day to day.

use std::{fs, path::Path, time::Instant};

use chrono::{Datelike, NaiveDate};
use deskhand_tests::{Answer, Method, Server, Setup, json};
use futures_util::future::join_all;

use crate::{
    desk::{for_each, read_times},
    model::{Model, research_goal},
    process::{cpu_in_all, kibibytes, timed},
    research::{self, AGENTS, COMPANIES, FIRST_DAY, STEPS, TASKS_A_DAY, ticker, word},
};

const WORKING_DAYS: [usize; 2] = [25, 250];
const MEBIBYTE: f64 = (1 << 20) as f64;

pub async fn year() {
    let model = Model::start();
    let setup = model.serving(Setup::default().sqlite());
    let on = |day: &str| setup.clone().flags(&["--test-clock", &format!("{day}T21:00:00Z")]);
    let mut server = on(FIRST_DAY).start().await;
    set_up(&server).await;
    let dates = FIRST_DAY.parse::<NaiveDate>().unwrap().iter_days();
    let dates = Vec::from_iter(dates.filter(|date| date.weekday().number_from_monday() < 6).take(WORKING_DAYS[1] + 1));
    let mut days_done = 0;
    for days in WORKING_DAYS {
        let work = async {
            for day in days_done..days {
                work_a_day(&server, day, dates[day], dates[day + 1]).await;
                model.take_gaps();
            }
        };
        let steps = (days - days_done) * TASKS_A_DAY * AGENTS * STEPS;
        println!("days {} to {days}, {steps} steps: {}", days_done + 1, timed(&[server.pid()], work).await);
        println!("  memory: {}", memory(&server));
        days_done = days;

        server.setup = on(&dates[days].to_string());
        server.kill();
        let started = Instant::now();
        server.restart().await;
        let (took, cpu) = (started.elapsed().as_secs_f64(), cpu_in_all(server.pid()).as_secs_f64());
        println!("  ready after SIGKILL: {took:.2} s, {cpu:.2} s of CPU");
        assert_eq!(count(&server, "notes").await, days * AGENTS);
        read(&server).await;
        println!("  memory after those reads: {}", memory(&server));
        let data = server.data();
        let [log, views, search, all] = ["log.", "views.", "search", ""].map(|name| mebibytes(&data, name));
        let rest = all - log - views - search;
        println!(
            "  disk: log {log:.0} MiB, projections {views:.0} MiB, search {search:.0} MiB, the rest {rest:.0} MiB"
        );
        keep(&mut server, days == WORKING_DAYS[1]).await;
    }
}

async fn set_up(server: &Server) {
    for_each(0..AGENTS, async |agent| server.agent(&format!("m{agent}"), json!({})).await).await;
    for (path, content) in (0..COMPANIES).flat_map(research::documents) {
        Answer::to(server.request(Method::PUT, &format!("files/{path}")).body(content)).await.ok();
    }
}

/// The closes of `eve` come in, and then every agent does its tasks of `date`.
async fn work_a_day(server: &Server, day: usize, eve: NaiveDate, date: NaiveDate) {
    let set_clock = async |hour| server.post("/v1/clock", json!({"now": format!("{date}T{hour}:00:00Z")})).await.ok();
    set_clock(12).await;
    let close = |company| {
        let (at, close) = (format!("{eve}T20:00:00Z"), 100 + (company + day) % 7);
        json!({"type": "daily_bar", "ticker": ticker(company), "at": at, "close": close})
    };
    server.post("/v1/market/events", (0..COMPANIES).map(close).collect()).await.ok();
    for task_of_day in 0..TASKS_A_DAY {
        set_clock(14 + 2 * task_of_day).await;
        let work = async |agent| {
            let goal = research_goal(((day * TASKS_A_DAY + task_of_day) * AGENTS + agent) as u64);
            let task = server.give(&format!("agents/m{agent}"), json!({"goal": goal, "budget": 100_000})).await;
            let bar = server.get(&format!("{}?wait=5m", task.path)).await.ok();
            assert_eq!(bar["state"], "done", "{bar}");
            if agent == day % AGENTS {
                let timeline = server.items(&format!("{}/timeline", task.path)).await;
                let calls = Vec::from_iter(timeline.iter().filter(|entry| entry["kind"] == "tool_call"));
                assert_eq!(calls.len(), STEPS);
                calls.iter().for_each(|call| assert_eq!(call["status"], "ok", "{call}"));
            }
        };
        join_all((0..AGENTS).map(work)).await;
    }
}

async fn count(server: &Server, list: &str) -> usize {
    let (mut count, mut cursor) = (0, String::new());
    loop {
        let page = server.get(&format!("{list}?limit=1000{cursor}")).await.ok();
        count += page["items"].as_array().unwrap().len();
        let Some(next) = page["next"].as_str() else { return count };
        cursor = format!("&cursor={next}");
    }
}

async fn read(server: &Server) {
    let (common, rare, company) = (word(10), word(10_000), ticker(7));
    let index = async { while server.get(&format!("search?q={rare}")).await.ok()["pending"] != 0 {} };
    println!("  the first search, which indexes the new files: {}", timed(&[server.pid()], index).await);
    let year = "from=2025-01-01&to=2025-12-31";
    for path in [
        format!("search?q={rare}"),
        format!("search?q={common}"),
        format!("search?q={common}+{}", word(100)),
        "notes".into(),
        format!("notes?ticker={company}"),
        format!("notes?q={rare}"),
        format!("notes?q={common}"),
        "files".into(),
        format!("file-versions/companies/{company}/view.md"),
        "tasks".into(),
        "tasks?agent=m7".into(),
        "tasks?sort=costliest".into(),
        "tasks?ticker=NONE".into(),
        "history".into(),
        "agents".into(),
        "agents/m7/messages?newest_first=true".into(),
        "changes".into(),
        "/v1/inbox".into(),
        "/v1/operations".into(),
        "/v1/operations?period=365d".into(),
        "/v1/spend?by=agent".into(),
        format!("/v1/spend?by=agent,model&{year}"),
        format!("/v1/spend?by=task&{year}"),
        format!("/v1/spend.csv?{year}"),
    ] {
        println!("  {path:58} {}", read_times(server, &path).await);
    }
}

/// Runs the commands that read the whole log. The last restore takes the original's place, which saves disk.
async fn keep(server: &mut Server, is_last: bool) {
    // The commands are this process's children.
    let pids = [server.pid(), std::process::id()];
    for command in ["log verify", "projections rebuild", "backup backup.jsonl"] {
        let took = timed(&pids, run(server, command)).await;
        println!("  {command}: {took}; memory: {}", memory(server));
    }
    println!("  the backup: {:.0} MiB", mebibytes(server.folder(), "backup.jsonl"));
    if is_last {
        server.kill();
        fs::remove_dir_all(server.data()).unwrap();
    }
    println!("  restore: {}", timed(&pids[1..], run(server, "restore backup.jsonl --data restored")).await);
    fs::remove_file(server.folder().join("backup.jsonl")).unwrap();
    let mut restored = server.setup.clone().prepare();
    fs::rename(server.folder().join("restored"), restored.data()).unwrap();
    let started = Instant::now();
    restored.restart().await;
    let (took, cpu) = (started.elapsed().as_secs_f64(), cpu_in_all(restored.pid()).as_secs_f64());
    println!("  ready on the restored folder: {took:.2} s, {cpu:.2} s of CPU");
    assert_eq!(restored.items("tasks?limit=1").await[0]["state"], "done");
}

async fn run(server: &Server, command: &str) {
    server.cli(&Vec::from_iter(command.split(' '))).await.ok();
}

fn memory(server: &Server) -> String {
    let [now, peak] = ["VmRSS", "VmHWM"].map(|field| kibibytes(server.pid(), field) / 1024.0);
    format!("{now:.0} MiB, peak {peak:.0} MiB")
}

/// The size of the files and folders in `folder` whose names start so.
fn mebibytes(folder: &Path, start: &str) -> f64 {
    let entries = fs::read_dir(folder).unwrap().flatten();
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => mebibytes(&entry.path(), ""),
        metadata => metadata.map_or(0.0, |metadata| metadata.len() as f64 / MEBIBYTE),
    };
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start)).map(size).sum()
}
