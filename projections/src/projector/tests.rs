use std::{fs, path::PathBuf};

use deskhand_events::{
    CommandId, Id, StreamId, Wake,
    project::{Event, Project, Role},
    testing::START,
};
use futures_util::future::join_all;
use serde_json::json;

use crate::{
    ViewError,
    testing::{Fixture, name},
};

fn project(text: &str) -> StreamId {
    StreamId::project(&name(text))
}

fn member(person: &str) -> [Event; 1] {
    [Event::MemberSet { person: name(person), role: Role::Editor }]
}

fn members(fixture: &Fixture, stream: &str) -> Vec<String> {
    fixture.views.state::<Project>(&project(stream)).unwrap().members.keys().map(ToString::to_string).collect()
}

async fn with_one_member() -> Fixture {
    let mut fixture = Fixture::new().await;
    fixture.append(&project("desk"), &member("editor")).await;
    fixture
}

fn edit(sql: &'static str) -> impl FnOnce(PathBuf) {
    move |path| rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap()
}

#[tokio::test]
async fn a_state_that_a_reader_holds_does_not_change_under_it() {
    let mut fixture = with_one_member().await;
    let held = fixture.views.state::<Project>(&project("desk")).unwrap();
    fixture.append(&project("desk"), &member("analyst")).await;
    assert_eq!((held.members.len(), held.head.revision), (1, 1));
    assert_eq!(members(&fixture, "desk"), ["analyst", "editor"]);
    assert!(members(&fixture, "other").is_empty());
}

#[tokio::test]
async fn a_restart_goes_on_from_the_file_without_replaying() {
    let marked = edit("UPDATE snapshots SET state = replace(state, 'editor\":', 'marker\":')");
    let mut fixture = with_one_member().await.restart(marked).await;
    assert_eq!(fixture.views.lag(), 0);
    fixture.append(&project("desk"), &member("analyst")).await;
    assert_eq!(members(&fixture, "desk"), ["analyst", "marker"]);
}

#[tokio::test]
async fn a_file_that_cannot_be_trusted_is_rebuilt_at_start_up() {
    let other = with_one_member().await;
    other.views.close().await;
    let foreign = other.path();
    drop(other.views);
    let spoil: [Box<dyn FnOnce(PathBuf)>; 6] = [
        Box::new(|path| fs::remove_file(path).unwrap()),
        Box::new(|path| fs::write(path, [7; 9000]).unwrap()),
        Box::new(|path| _ = fs::copy(foreign, path).unwrap()),
        Box::new(edit("UPDATE progress SET fingerprint = 'older'; DELETE FROM streams")),
        Box::new(edit("UPDATE progress SET sequence = 99; DELETE FROM streams")),
        Box::new(edit("UPDATE progress SET hash = 'another record'; DELETE FROM streams")),
    ];
    let mut fixture = Fixture::new().await;
    fixture.append(&project("desk"), &member("analyst")).await;
    for spoil in spoil {
        fixture = fixture.restart(spoil).await;
        fixture.views.caught_up().await.unwrap();
        assert_eq!(members(&fixture, "desk"), ["analyst"]);
    }
}

#[tokio::test]
async fn damage_that_the_projector_meets_later_is_repaired() {
    let mut fixture = with_one_member().await.restart(edit("UPDATE snapshots SET state = 'nonsense'")).await;
    fixture.append(&project("desk"), &member("analyst")).await;
    assert_eq!(members(&fixture, "desk"), ["analyst", "editor"]);
}

#[tokio::test]
async fn damage_that_a_reader_meets_later_is_repaired() {
    let fixture = with_one_member().await.restart(edit("UPDATE snapshots SET state = 'nonsense'")).await;
    let mut progress = fixture.views.progress();
    assert!(matches!(fixture.views.state::<Project>(&project("desk")), Err(ViewError::Damaged(_))));
    progress.changed().await.unwrap();
    assert_eq!(members(&fixture, "desk"), ["editor"]);
}

#[tokio::test]
async fn a_live_rebuild_never_shows_an_older_state() {
    let mut fixture = with_one_member().await;
    fs::remove_file(fixture.path()).unwrap();
    let views = fixture.views.clone();
    let rebuild = tokio::spawn(async move { views.rebuild().await });
    let mut count = 1;
    while !rebuild.is_finished() || count < 5 {
        fixture.append(&project("desk"), &member(&format!("analyst{count}"))).await;
        count += 1;
        assert_eq!(members(&fixture, "desk").len(), count);
    }
    rebuild.await.unwrap().unwrap();
    let fixture = fixture.restart(|path| assert!(path.exists())).await;
    assert_eq!(members(&fixture, "desk").len(), count);
}

#[tokio::test]
async fn an_unreadable_stream_spoils_only_itself() {
    let mut fixture = with_one_member().await;
    fixture.append(&project("bad"), &[json!({ "type": "from_the_future" })]).await;
    fixture.append(&project("bad"), &member("editor")).await;
    fixture.append(&project("desk"), &member("analyst")).await;
    for _ in 0..2 {
        let error = fixture.views.state::<Project>(&project("bad")).unwrap_err().to_string();
        assert!(error.contains("bad.project.bad") && error.contains("from_the_future"), "{error}");
        assert_eq!(members(&fixture, "desk"), ["analyst", "editor"]);
        fixture = fixture.restart(|_| {}).await;
    }
}

#[tokio::test]
async fn commands_and_wakes_are_known_before_and_after_they_are_saved() {
    let mut fixture = Fixture::new().await;
    let (desk, command) = (project("desk"), CommandId { key: Id::derive("key"), content: Id::derive("content") });
    fixture
        .append_with(&desk, &member("editor"), |header| {
            header.origin.command = Some(command);
            header.wake = Wake::At(START);
        })
        .await;
    for _ in 0..2 {
        assert_eq!(fixture.views.command(&desk, command.key).unwrap(), Some(command.content));
        assert_eq!(fixture.views.command(&desk, command.content).unwrap(), None);
        assert_eq!(fixture.views.command(&project("other"), command.key).unwrap(), None);
        assert_eq!(fixture.views.wakes(&desk.project).await.unwrap(), [(desk.clone(), Wake::At(START))]);
        fixture = fixture.restart(|_| {}).await;
    }
    fixture.append(&desk, &member("analyst")).await;
    assert_eq!(fixture.views.wakes(&desk.project).await.unwrap(), []);
}

#[tokio::test]
async fn a_watcher_wakes_when_its_condition_comes_true() {
    let mut fixture = with_one_member().await;
    let (views, desk) = (fixture.views.clone(), project("desk"));
    let (seen, ()) = tokio::join!(views.watch(&desk, |state: &Project| state.members.len() == 3), async {
        fixture.append(&desk, &member("analyst")).await;
        fixture.append(&desk, &member("viewer")).await;
    });
    assert_eq!(seen.unwrap().head.revision, 3);
}

#[tokio::test]
async fn states_that_left_memory_come_back_from_the_file() {
    let fixture = Fixture::new().await;
    let streams: Vec<_> = (0..4000).map(|index| project(&format!("p{index}"))).collect();
    let appends = streams.iter().map(async |stream| {
        let header = deskhand_events::testing::header(stream, &Default::default());
        let record = deskhand_events::Record::seal(header, &member(&stream.key)).unwrap();
        fixture.log.append(&Default::default(), record).await.unwrap();
    });
    join_all(appends).await;
    fixture.views.caught_up().await.unwrap();
    for stream in &streams {
        assert_eq!(members(&fixture, &stream.key), [stream.key.as_str()]);
    }
}
