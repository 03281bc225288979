//! A backup is enough, and can be taken on a schedule.

use std::fs;

use deskhand_tests::*;

use super::restore;
use crate::{
    notices::{advance, hook},
    tools::{has, lacks},
};

#[tokio::test]
async fn a_restore_keeps_the_keys_names_what_it_lacks_and_has_an_epoch_of_its_own() {
    let sink = Sink::start();
    let setup = Setup::default().allow(&sink).env("MASSIVE_API_KEY", "a-secret-for-tests");
    let mut source = setup.clone().prepare();
    // As an earlier version left it.
    fs::create_dir(source.data()).unwrap();
    fs::write(source.data().join("notices-key"), "dh_an-earlier-key\n").unwrap();
    source.restart().await;
    let terms = json!({"to": hook(&sink, "/")});
    let saved = source.post("subscriptions", terms.clone()).await.ok();
    source.cli(&["backup", "desk.jsonl"]).await.ok();
    let file = source.folder().join("desk.jsonl");
    has(&fs::read_to_string(&file).unwrap(), "dh_an-earlier-key");
    lacks(&fs::read_to_string(&file).unwrap(), "a-secret-for-tests");

    let mut firsts = Vec::new();
    for _ in 0..2 {
        let mut target = setup.clone().prepare();
        has(&restore(&file, &target, &[]).await.json()["not_restored"].to_string(), "MASSIVE_API_KEY");
        target.restart().await;
        let again = target.put(&format!("subscriptions/{}", saved["id"].as_str().unwrap()), terms.clone()).await.ok();
        assert_eq!(again["secret"], saved["secret"]);
        assert_eq!(target.get("/v1/audit-key").await.ok(), source.get("/v1/audit-key").await.ok());
        firsts.push(target.get("/v1/log/export").await.text.split(',').next().unwrap().to_owned());
    }
    assert_ne!(firsts[0], firsts[1]);
}

#[tokio::test]
async fn a_schedule_keeps_the_last_few_and_nothing_else_is_touched() {
    let setup = Setup::default().config("[backups]\nfolder = 'saved'\nevery = '24h'\nkeep = 2");
    let mut server = setup.flags(&["--test-clock", "2030-01-01T12:00:00Z"]).start().await;
    let folder = server.folder().join("saved");
    fs::write(folder.join("mine.jsonl"), "").unwrap();
    let names = || {
        let mut names =
            Vec::from_iter(fs::read_dir(&folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    };
    let holds = async |days: &[&str]| {
        let fits = |names: Vec<String>| {
            names.len() == days.len() + 1 && names.iter().zip(days).all(|(name, day)| name.contains(day))
        };
        until(format!("backups of {days:?}"), || fits(names())).await;
    };
    holds(&["0101T"]).await;
    for days in [["0101T", "0102T"], ["0102T", "0103T"]] {
        advance(&server, "25h").await;
        holds(&days).await;
    }
    has(&server.cli(&["doctor"]).await.stdout, "backups: the newest is");
    server.kill();
    restore(&folder.join(&names()[1]), &Setup::default().prepare(), &[]).await.ok();
}
