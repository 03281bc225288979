//! Versions of a file share their bytes, in the log and in its backups.

use std::{fs, path::Path, time::Instant};

use deskhand_tests::*;

use super::restore;

const JOURNAL: &str = "files/journal.md";

/// Adds made-up entries of 2,000 bytes to a journal, at its end or anywhere, and uploads each version.
async fn keep_journal(server: &Api, entries: usize, is_in_order: bool) -> String {
    let (mut journal, mut random) = (String::new(), fastrand::Rng::with_seed(3));
    for _ in 0..entries {
        let entry = String::from_iter(std::iter::repeat_with(|| random.alphanumeric()).take(2000));
        journal.insert_str(if is_in_order { journal.len() } else { random.usize(..=journal.len()) }, &entry);
        Answer::to(server.request(Method::PUT, JOURNAL).body(journal.clone())).await.ok();
    }
    journal
}

#[tokio::test]
async fn a_backup_holds_shared_bytes_once_and_restores_every_version() {
    let source = Setup::default().start().await;
    let journal = keep_journal(&source, 80, true).await;
    source.cli(&["backup", "desk.jsonl"]).await.ok();
    let file = source.folder().join("desk.jsonl");
    let text = fs::read_to_string(&file).unwrap();
    // Whole versions would be 8.6 MB.
    assert!(text.len() < 1_500_000, "{} bytes", text.len());

    let mut target = Setup::default().prepare();
    let without_packs = String::from_iter(text.split_inclusive('\n').filter(|line| !line.starts_with(r#"{"blob""#)));
    let last = text.lines().rfind(|line| line.starts_with(r#"{"recipe""#)).unwrap();
    let shortened = text.replace(last, &format!("{}\"}}", &last[..last.len() - 10]));
    for (harmed, cause) in [(without_packs, "missing or damaged"), (shortened, "the recipe of blob")] {
        fs::write(&file, harmed).unwrap();
        let refused = restore(&file, &target, &[]).await;
        assert!(refused.code == Some(1) && refused.stderr.contains(cause), "{cause}: {refused:?}");
    }
    fs::write(&file, text).unwrap();
    restore(&file, &target, &[]).await.ok();
    target.restart().await;
    for version in 1..=80 {
        assert!(target.get(&format!("{JOURNAL}?version={version}")).await.text == journal[..version * 2000]);
    }
    target.cli(&["log", "verify"]).await.ok();
}

#[tokio::test]
async fn a_damaged_pack_is_named_is_never_served_as_whole_and_halts_nothing() {
    let server = Setup::default().sqlite().start().await;
    keep_journal(&server, 20, true).await;
    let log = rusqlite::Connection::open(server.data().join("log.sqlite")).unwrap();
    let harm = "UPDATE blobs SET bytes = zeroblob(length(bytes)) WHERE rowid = (SELECT max(rowid) FROM blobs) \
                RETURNING id";
    let pack: String = log.query_row(harm, [], |row| row.get(0)).unwrap();

    let verified = server.cli(&["log", "verify"]).await;
    assert!(verified.code == Some(1) && verified.stdout.contains(&format!("needs blob {pack}")), "{verified:?}");
    let download = async { server.request(Method::GET, JOURNAL).send().await?.error_for_status()?.bytes().await };
    assert!(download.await.is_err());
    assert_eq!(server.cli(&["backup", "desk.jsonl"]).await.code, Some(1));
    server.get("/readyz").await.ok();
}

fn bytes_in(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| bytes_in(&entry.unwrap().path())).sum(),
        Err(_) => fs::metadata(path).unwrap().len(),
    }
}

#[tokio::test]
#[ignore = "measures, and uploads 2 GB"]
async fn measure_a_journal_of_a_thousand_edits() {
    for is_in_order in [true, false] {
        let mut server = Setup::default().start().await;
        let journal = keep_journal(&server, 1000, is_in_order).await;
        let start = Instant::now();
        assert!(server.get(JOURNAL).await.text == journal);
        let read = start.elapsed();
        server.cli(&["backup", "desk.jsonl"]).await.ok();
        server.terminate().await;
        let log = server.nats.as_ref().map_or(server.data().join("log.sqlite"), |nats| nats.servers[0].store());
        let [log, backup] = [log, server.folder().join("desk.jsonl")].map(|it| bytes_in(&it) as f64 / 1048576.0);
        println!("in order: {is_in_order}; log {log:.1} MiB, backup {backup:.1} MiB, last version read in {read:?}");
        assert!(log < 30.0 && backup < 30.0);
    }
}
