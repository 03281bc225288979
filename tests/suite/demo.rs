//! The demo.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
};

use deskhand_tests::{
    nats::{self, Nats},
    *,
};
use tempfile::TempDir;

/// A folder to run in, and the log that this run of the suite is on.
struct Place(TempDir, Option<Nats>);

impl Place {
    fn new() -> Self {
        Self(TempDir::new().unwrap(), nats::wanted().then(Nats::start))
    }

    fn demo(&self, flags: &[&str]) -> Command {
        let mut command = deskhand();
        command.current_dir(&self.0).env("TMPDIR", self.0.path()).arg("demo").args(flags);
        command.args(self.1.iter().flat_map(|nats| ["--log".into(), nats.url()]));
        command
    }
}

struct Staying(Child);

impl Drop for Staying {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[tokio::test]
async fn with_nothing_set_up_it_tells_the_whole_job_says_what_is_not_real_and_leaves_nothing_behind() {
    let place = Place::new();
    let story = Output::of(place.demo(&[])).await.ok();
    let mut rest = story.as_str();
    for next in [
        "scripted stand-in, not a model",
        "Made up, for a company that does not exist",
        "Fired",
        "Round 1",
        "sends the report of analyst back",
        "\"15%\" is a bare figure",
        "Round 2",
        "accepts the report of analyst",
        "Task done",
        "Revenue changed by 16.2%",
        "who may later return them",
        "16.2% = $1,284 million / $1,105 million - 1",
        "Received the whole note",
        "begins to list a 10-K/A",
        "was $1,284 million, now $1,196 million",
    ] {
        rest = &rest[rest.find(next).unwrap_or_else(|| panic!("{next:?} is missing or out of order in {story}"))..];
    }
    assert_eq!(fs::read_dir(&place.0).unwrap().count(), 0);
}

#[tokio::test]
async fn it_stays_up_with_work_open_for_every_page_of_the_console() {
    let place = Place::new();
    let mut command = place.demo(&["--stay", "--json"]);
    let mut demo = Staying(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let stdout = BufReader::new(demo.0.stdout.take().unwrap());
    let line = patiently("the demo's result", tokio::task::spawn_blocking(|| stdout.lines().next())).await;
    let result: Value = serde_json::from_str(&line.unwrap().unwrap().unwrap()).unwrap();
    let saved = |name| fs::read_to_string(Path::new(result["data"].as_str().unwrap()).join(name)).unwrap();
    let api = Api::new(saved("server-url").trim(), saved("owner-token").trim());

    assert!(Answer::to(client().get(result["sign_in"].as_str().unwrap())).await.headers.contains_key("set-cookie"));
    assert_eq!(
        [api.items("automations").await.len(), api.items("automations/write-a-note/receipts").await.len()],
        [2, 1]
    );
    assert_eq!(api.items("agents/planner/plans").await.len(), 1);
    assert_eq!(api.get("agents/planner/bar").await.ok()["state"], "needs_call");
    let workflow = format!("workflows/{}", api.items("workflows").await[0]["hash"].as_str().unwrap());
    assert_eq!(api.get(&workflow).await.ok()["steps"][1]["state"], "in_review");
    let courier = api.task(&api.get("agents/courier/bar").await.ok()["id"]);
    courier.answer(&courier.card().await, "approve").await.ok();
    assert!(courier.reaches("done").await["summary"].as_str().unwrap().contains("outbox took the message"));
}

#[tokio::test]
async fn a_configured_model_runs_the_team_and_its_failure_fails_the_demo() {
    let (place, model) = (Place::new(), Provider::start(|_| fail(401, "no such key")));
    fs::write(place.0.path().join("deskhand.toml"), model.config("default", Dialect::Chat)).unwrap();
    let output = Output::of(place.demo(&[])).await;
    assert!(output.code == Some(1) && output.stderr.contains("no such key"), "{output:?}");
    assert!(!output.stdout.contains("scripted stand-in") && model.request(0).await.offers("assign"));
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn on_recorded_gamestop_minutes_it_fires_where_the_price_first_falls_a_fifth() {
    let [minutes, days] = ["minute/polygon-GME-2021-01-26-to-28.csv", "daily/yahoo-GME-2020-2021.csv"]
        .map(|file| crate::market::recorded(file).to_str().unwrap().to_owned());
    // Without the official close, the day is measured from the 15:59 bar.
    for (history, at, close) in [(&[][..], "15:54", "345"), (&["--history", &days], "15:53", "347.51")] {
        let flags = [&["--json", "--prices", &minutes, "--ticker", "gme"], history].concat();
        let place = Place::new();
        let result = Output::of(place.demo(&flags)).await.json();
        assert_eq!(result["receipt"]["at"], format!("2021-01-28T{at}:00Z"));
        assert!(result["note"].as_str().unwrap().contains(&format!("from a close of ${close}")), "{result}");
    }
}

#[tokio::test]
#[cfg_attr(not(has_filings), ignore = "needs the recorded filings")]
async fn with_a_ticker_and_a_contact_it_writes_from_real_filings() {
    let (place, edgar) = (Place::new(), crate::sources::recorded::recorded_edgar());
    let mut demo = place.demo(&["--json", "--ticker", "AAPL", "--as-of", "2025-01-01"]);
    demo.env("DESKHAND_SEC_URL", edgar.url("")).env("DESKHAND_SEC_CONTACT", crate::sources::CONTACT);
    let result = Output::of(demo).await.json();
    assert!(result["note"].as_str().unwrap().contains("2.0% in FY2024, to $391,035 million"), "{result}");
}
