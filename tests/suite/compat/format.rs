//! Every sample in `tests/format-1` opens whole, and together they hold every event type.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use deskhand_events::{
    Aggregate, Folded, Kind, Record, StoredEvent, StreamId, automation::Automation, meter::Meter, notebook::Notebook,
    outbox::Outbox, project::Project, session::Session, task::Task, workflow::Workflow, workspace::Workspace,
};
use deskhand_tests::*;
use rusqlite::Connection;

use super::story;
use crate::manual::{files, read, root};

const DATA_FILES: [&str; 3] = ["log.sqlite", "log.head", "market.sqlite"];
/// Of a bar. The others are wording, or depend on the reader or the log.
const BAR_FIELDS: &str = "id kind state goal runner agent parent mode credits summary pause_reason choices files turns \
                          requirements todos rounds started_at";

/// An aggregate's module, and one of its event types.
type EventType = (String, String);

fn samples() -> Vec<PathBuf> {
    let entries = fs::read_dir(root().join("tests/format-1")).unwrap().map(|entry| entry.unwrap().path());
    let samples: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!samples.is_empty());
    samples
}

fn records(sample: &Path) -> Vec<Record> {
    let uri = format!("file:{}?immutable=1", sample.join("data/log.sqlite").display());
    let log = Connection::open(uri).unwrap();
    let mut query = log.prepare("SELECT sequence, CAST(record AS BLOB) FROM records ORDER BY sequence").unwrap();
    let rows = query.query_map([], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, Vec<u8>>(1)?))).unwrap();
    rows.map(Result::unwrap).map(|(sequence, bytes)| Record::parse(sequence as u64, bytes.into()).unwrap()).collect()
}

/// Folds every stream, and gives the event types that it met.
fn fold_all(sample: &Path) -> BTreeSet<EventType> {
    let mut streams = BTreeMap::<StreamId, Vec<Record>>::new();
    for record in records(sample) {
        streams.entry(record.header.stream.clone()).or_default().push(record);
    }
    let types = streams.iter().flat_map(|(stream, records)| match stream.kind {
        Kind::Workspace => fold::<Workspace>("workspace", records),
        Kind::Project => fold::<Project>("project", records),
        Kind::Agent | Kind::Channel | Kind::Side | Kind::Inbox => fold::<Session>("session", records),
        Kind::Task => fold::<Task>("task", records),
        Kind::Meter => fold::<Meter>("meter", records),
        Kind::Automation => fold::<Automation>("automation", records),
        Kind::Notebook => fold::<Notebook>("notebook", records),
        Kind::Workflow => fold::<Workflow>("workflow", records),
        Kind::Outbox => fold::<Outbox>("outbox", records),
        Kind::Erasure => fold::<deskhand_events::erasure::Erasures>("erasure", records),
        Kind::Note => fold::<deskhand_events::note::Note>("note", records),
    });
    types.collect()
}

fn fold<A: Aggregate>(module: &str, records: &[Record]) -> Vec<EventType> {
    let (mut folded, mut types) = (Folded::<A>::default(), Vec::new());
    for record in records {
        let events = folded.apply(record).unwrap_or_else(|error| panic!("record {}: {error}", record.sequence));
        for (event, stored) in events.iter().zip(record.events::<StoredEvent>().unwrap()) {
            // A renamed field that has a default would load, and lose its value.
            let data = stored.data.map_or(Value::Null, |data| serde_json::from_str(data.get()).unwrap());
            assert_keeps(&data, &json!(event)["data"], stored.kind);
            types.push((module.into(), stored.kind.into()));
        }
    }
    types
}

/// `now` may have more fields than `recorded`.
fn assert_keeps(recorded: &Value, now: &Value, place: &str) {
    match (recorded, now) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().for_each(|(name, field)| assert_keeps(field, &now[name], &format!("{place}.{name}")));
        }
        (Value::Array(recorded), Value::Array(now)) if recorded.len() == now.len() => {
            recorded.iter().zip(now).for_each(|(recorded, now)| assert_keeps(recorded, now, place));
        }
        _ => assert_eq!(now, recorded, "{place} does not read as it was recorded"),
    }
}

/// The variants of each `Event` in the source, so that a new aggregate is noticed too.
fn declared_types() -> BTreeSet<EventType> {
    let (source, mut types) = (root().join("events/src"), BTreeSet::new());
    for file in files(&source, "rs") {
        let text = read(&file);
        let Some((_, body)) = text.split_once("\npub enum Event {\n") else { continue };
        let module = file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
        for line in body.lines().take_while(|line| *line != "}").filter_map(|line| line.strip_prefix("    ")) {
            if line.starts_with(char::is_uppercase) {
                let letters = line.chars().take_while(char::is_ascii_alphanumeric);
                let name: String =
                    letters.flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain([it])).collect();
                types.insert((module.trim_end_matches(".rs").into(), name[1..].to_lowercase()));
            }
        }
    }
    types
}

fn documented_types() -> BTreeSet<EventType> {
    let (page, mut types) = (read(root().join("docs/events.md")), BTreeSet::new());
    for section in page.split("\n## ").skip(1) {
        let module = section.lines().next().unwrap().to_lowercase();
        let names = section.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
        types.extend(names.map(|name| (module.clone(), name.to_owned())));
    }
    types
}

#[track_caller]
fn assert_has_the_declared_types(found: &BTreeSet<EventType>, place: &str) {
    let declared = declared_types();
    let (missing, extra) = (Vec::from_iter(declared.difference(found)), Vec::from_iter(found.difference(&declared)));
    assert!(missing.is_empty(), "{place} lacks {missing:?}. See docs/compatibility.md");
    assert!(extra.is_empty(), "{place} has {extra:?}, which the source does not declare");
}

#[test]
fn every_stream_of_the_samples_folds_and_they_hold_every_event_type() {
    assert_has_the_declared_types(&samples().iter().flat_map(|sample| fold_all(sample)).collect(), "tests/format-1");
}

#[test]
fn the_manual_lists_every_event_type() {
    assert_has_the_declared_types(&documented_types(), "docs/events.md");
}

/// A setup whose clock stands shortly after the story, so that nothing in a sample ages.
fn after_the_story() -> Setup {
    Setup::default().flags(&["--test-clock", story::AFTERWARDS])
}

async fn assert_reads_as_recorded(server: &Server, sample: &Path, is_kept: impl Fn(&str) -> bool) {
    server.cli(&["log", "verify"]).await.ok();
    let answers: BTreeMap<String, Value> = serde_json::from_str(&read(sample.join("answers.json"))).unwrap();
    for (path, recorded) in answers.iter().filter(|(path, _)| is_kept(path)) {
        assert_keeps(recorded, &answer(server, path).await, path);
    }
}

async fn answer(server: &Server, path: &str) -> Value {
    let answer = server.get(path).await;
    let text = answer.text.clone();
    Some(answer.ok()).filter(Value::is_object).unwrap_or(text.into())
}

#[tokio::test]
async fn a_data_folder_of_format_1_opens_whole() {
    for sample in samples() {
        let mut server = after_the_story().sqlite().prepare();
        copy_data(&sample.join("data"), &server.data());
        server.restart().await;
        // The market's index is rebuilt in the background.
        server.get_when(story::NEWS, |page| page["items"].as_array().unwrap().len() == story::NEWS_COUNT).await;
        assert_reads_as_recorded(&server, &sample, |_| true).await;
    }
}

#[tokio::test]
async fn a_backup_of_format_1_restores_whole() {
    for sample in samples() {
        let (mut server, backup) = (after_the_story().prepare(), sample.join("backup.jsonl"));
        let mut restore = server.command(&["restore", "--data", "data", backup.to_str().unwrap()]);
        restore.args(server.log_url().into_iter().flat_map(|url| ["--log", url]));
        Output::of(restore).await.ok();
        server.restart().await;
        assert_reads_as_recorded(&server, &sample, |path| !path.starts_with("/v1/market/")).await;

        let hashes = |lines: &str| -> Vec<Value> {
            let lines = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
            lines.filter_map(|line| line["record"].get("hash").cloned()).collect()
        };
        let (saved, exported) = (hashes(&read(backup)), hashes(&server.cli(&["log", "export"]).await.ok()));
        assert_eq!(saved, records(&sample).iter().map(|record| json!(record.hash)).collect::<Vec<_>>());
        assert!(exported.starts_with(&saved), "the restored log does not start with the backup's records");
    }
}

fn copy_data(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for name in DATA_FILES {
        fs::copy(from.join(name), to.join(name)).unwrap();
    }
}

/// A restore renumbers positions, and the `cause` of a receipt is wording.
fn forget_what_may_change(page: &mut Value) {
    let items = page.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten();
    for item in items.filter_map(Value::as_object_mut) {
        item.retain(|name, _| name != "position" && name != "cause");
    }
}

#[tokio::test]
#[ignore = "rewrites this version's sample in tests/format-1"]
async fn save_a_sample_of_this_version() {
    let (mut server, paths) = story::play().await;
    let mut answers = BTreeMap::new();
    for path in paths {
        let mut answer = answer(&server, &path).await;
        if let Some(bar) = answer.as_object_mut().filter(|_| path.starts_with("/v1/tasks/")) {
            bar.retain(|name, _| BAR_FIELDS.split(' ').any(|field| field == name));
        }
        forget_what_may_change(&mut answer);
        answers.insert(path, answer);
    }
    server.cli(&["backup", "backup.jsonl"]).await.ok();
    assert_eq!(server.terminate().await, Some(0));
    for name in DATA_FILES.into_iter().filter(|name| name.ends_with(".sqlite")) {
        Connection::open(server.data().join(name)).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    }

    let sample = root().join("tests/format-1").join(env!("CARGO_PKG_VERSION"));
    copy_data(&server.data(), &sample.join("data"));
    fs::copy(server.folder().join("backup.jsonl"), sample.join("backup.jsonl")).unwrap();
    fs::write(sample.join("answers.json"), format!("{:#}\n", json!(answers))).unwrap();

    let private = [server.folder().to_str().unwrap().into(), root().display().to_string(), OWNER_TOKEN.into()];
    for file in DATA_FILES.map(|name| format!("data/{name}")).into_iter().chain(["answers.json".into()]) {
        let text = String::from_utf8_lossy(&fs::read(sample.join(&file)).unwrap()).into_owned();
        assert_eq!(private.iter().find(|private| text.contains(private.as_str())), None, "in {file}");
    }
    assert_has_the_declared_types(&samples().iter().flat_map(|sample| fold_all(sample)).collect(), "the story");
}
