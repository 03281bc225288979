//! One conformance suite for the embedded log and for JetStream, and the faults that only JetStream can have.

use std::{collections::HashSet, fs, path::Path, process::Command, sync::Arc};

use bytes::Bytes;
use deskhand_events::{BlobId, Head, Id, Name, Record, StreamId, testing};
use deskhand_log::{
    DamageKind, Form, Log, LogError, MAX_RECORD_BYTES, NatsOptions, OpenError, Restore, Store, StoredBlob,
};
use deskhand_tests::{
    eventually, json,
    nats::{Nats, spare_host},
    patiently,
};
use futures_util::{TryStreamExt, future::join_all};
use tempfile::TempDir;

/// Where one node keeps its log.
struct Site {
    folder: TempDir,
    options: Option<NatsOptions>,
}

impl Site {
    fn new(nats: Option<&Nats>) -> Self {
        let options = nats.map(|nats| NatsOptions { url: nats.url(), ..NatsOptions::default() });
        Self { folder: tempfile::tempdir().unwrap(), options }
    }

    async fn open(&self) -> Store {
        let open = async || match deskhand_log::open(self.folder.path(), self.options.as_ref()).await {
            Err(OpenError::Passing(_)) => None,
            opened => Some(opened.unwrap()),
        };
        eventually("the log to open", open).await
    }

    async fn reopen(&self, store: Store) -> Store {
        store.close().await;
        drop(store);
        self.open().await
    }

    fn sql(&self, sql: &str) {
        rusqlite::Connection::open(self.folder.path().join("log.sqlite")).unwrap().execute_batch(sql).unwrap();
    }
}

fn stream(number: usize) -> StreamId {
    StreamId::task(&Name::fixed("default"), Id::derive(number))
}

fn record(stream: &StreamId, head: &Head, text: &str) -> Record {
    Record::seal(testing::header(stream, head), &[json!({"type": "noted", "data": text}), json!({"type": "seen"})])
        .unwrap()
}

async fn append(log: &dyn Log, stream: &StreamId, head: &Head, text: &str) -> Result<Head, LogError> {
    let mut record = record(stream, head, text);
    record.sequence = log.append(head, record.clone()).await?;
    Ok(record.head())
}

async fn write(log: &dyn Log, stream: &StreamId, mut head: Head, count: usize) -> Head {
    for _ in 0..count {
        head = append(log, stream, &head, "text").await.unwrap();
    }
    head
}

async fn everything(log: &dyn Log) -> Vec<Arc<Record>> {
    let last = eventually("the end", async || unless_away(log.last_sequence().await)).await;
    patiently("the log to be readable", log.readable().wait_for(|readable| *readable >= last)).await.unwrap();
    let mut records: Vec<Arc<Record>> = Vec::new();
    loop {
        let page = log.read_all(records.last().map_or(0, |record| record.sequence), 100).await.unwrap();
        if page.is_empty() {
            return records;
        }
        records.extend(page);
    }
}

/// An election can outlast the log's patience.
fn unless_away<T>(outcome: Result<T, LogError>) -> Option<T> {
    (!matches!(outcome, Err(LogError::Unavailable(_)))).then(|| outcome.unwrap())
}

async fn assert_sound(store: &Store, records: u64) {
    let verification = eventually("a verdict", async || unless_away(store.verify().await)).await;
    assert_eq!((verification.damage, verification.records), (None, records));
    assert_eq!(everything(&*store.log()).await.len() as u64, records);
}

macro_rules! on_every_log {
    ($($case:ident),* $(,)?) => {
        on_every_log!(@log embedded, None, $($case),*);
        on_every_log!(@log jetstream, Some(super::Nats::start()), $($case),*);
        on_every_log!(@log oldest_jetstream, Some(super::Nats::oldest()), $($case),*);
    };
    (@log $module:ident, $nats:expr, $($case:ident),*) => {
        mod $module {
            $(#[tokio::test]
            async fn $case() {
                let nats = $nats;
                super::$case(super::Site::new(nats.as_ref())).await;
            })*
        }
    };
}

on_every_log!(
    a_stream_reads_back_from_any_revision_and_after_reopening,
    a_writer_reads_its_own_stream_whole_at_once_and_after_reopening,
    of_many_racers_for_one_head_exactly_one_wins,
    a_stale_guard_in_a_crowd_fails_alone,
    large_records_and_blobs_come_back_whole,
    a_blob_comes_in_pieces_while_writes_go_on,
    versions_share_their_bytes_in_few_objects_and_each_comes_back_whole,
    a_sweep_takes_stray_packs_and_spares_an_upload_that_runs_beside_it,
    a_restore_starts_a_new_epoch_and_streams_go_on,
);

async fn a_stream_reads_back_from_any_revision_and_after_reopening(site: Site) {
    let store = site.open().await;
    assert!(store.log().read_stream(&stream(1), 0).await.unwrap().is_empty());
    let head = write(&*store.log(), &stream(1), Head::default(), 2).await;
    write(&*store.log(), &stream(2), Head::default(), 1).await;
    let identity = store.log().identity().to_owned();

    let store = site.reopen(store).await;
    let log = store.log();
    assert_eq!((log.identity(), log.epoch_start()), (identity.as_str(), 0));
    write(&*log, &stream(1), head, 1).await;
    for (revision, sequences) in [(0, &[1, 2, 4][..]), (1, &[1, 2, 4]), (2, &[2, 4]), (5, &[4]), (6, &[]), (99, &[])] {
        let records = log.read_stream(&stream(1), revision).await.unwrap();
        assert_eq!(records.iter().map(|record| record.sequence).collect::<Vec<_>>(), sequences, "after {revision}");
    }
    for (last, revision, sequences) in [(2, 0, &[1, 2][..]), (4, 2, &[2, 4]), (3, 0, &[3])] {
        let records = log.read_stream_up_to(last, revision).await.unwrap();
        assert_eq!(records.iter().map(|record| record.sequence).collect::<Vec<_>>(), sequences, "up to {last}");
    }
    assert_eq!(log.read_all(1, 1).await.unwrap()[0].sequence, 2);
    assert_sound(&store, 4).await;
}

async fn a_writer_reads_its_own_stream_whole_at_once_and_after_reopening(site: Site) {
    let (mut store, mut head) = (site.open().await, Head::default());
    for count in 1..=40 {
        head = write(&*store.log(), &stream(1), head, 1).await;
        write(&*store.log(), &stream(2), Head::default(), usize::from(count == 3)).await;
        if count == 20 {
            store = site.reopen(store).await;
            everything(&*store.log()).await;
        }
        let records = store.log().read_own_stream(&stream(1), 0).await.unwrap();
        assert_eq!((records.len(), records[count - 1].head()), (count, head.clone()));
        assert_eq!(store.log().read_own_stream(&stream(1), head.revision - 1).await.unwrap().len(), 1);
    }
}

async fn of_many_racers_for_one_head_exactly_one_wins(site: Site) {
    let (store, stream) = (site.open().await, stream(1));
    let (log, mut head) = (store.log(), Head::default());
    for _ in 0..2 {
        let outcomes = join_all((0..16).map(|_| append(&*log, &stream, &head, "the same words"))).await;
        assert_eq!(outcomes.iter().filter(|outcome| matches!(outcome, Err(LogError::Conflict))).count(), 15);
        let winner = outcomes.into_iter().find_map(Result::ok).unwrap();
        assert_eq!(log.read_stream(&stream, head.revision).await.unwrap()[0].head(), winner);
        head = winner;
    }
    assert_sound(&store, 2).await;
}

async fn a_stale_guard_in_a_crowd_fails_alone(site: Site) {
    let store = site.open().await;
    let (log, empty) = (store.log(), Head::default());
    write(&*log, &stream(20), Head::default(), 1).await;
    let streams: Vec<_> = (0..40).map(stream).collect();
    let outcomes = join_all(streams.iter().map(|stream| append(&*log, stream, &empty, "text"))).await;
    for (number, outcome) in outcomes.into_iter().enumerate() {
        match outcome {
            Ok(head) => assert_eq!(log.read_stream(&stream(number), 0).await.unwrap()[0].head(), head),
            Err(error) => assert!(number == 20 && matches!(error, LogError::Conflict), "{number}: {error}"),
        }
    }
    assert_sound(&store, 40).await;
}

async fn large_records_and_blobs_come_back_whole(site: Site) {
    let store = site.open().await;
    let head = append(&*store.log(), &stream(1), &Head::default(), &"x".repeat(1100 << 10)).await.unwrap();
    let blobs = [Bytes::new(), Bytes::from(vec![7; 300 << 10])];
    for blob in blobs.iter().chain(&blobs) {
        assert_eq!(store.log().put_blob(blob.clone()).await.unwrap(), BlobId::of(blob));
    }
    let mut padded = record(&stream(2), &Head::default(), "text").bytes().to_vec();
    padded.extend_from_slice(&vec![b' '; MAX_RECORD_BYTES]);
    let refused = store.log().append(&Head::default(), Record::parse(0, padded.into()).unwrap()).await;
    assert!(matches!(refused, Err(LogError::TooLarge(_))));

    // On JetStream, a new folder has to fetch everything.
    let site = if site.options.is_some() { Site { folder: tempfile::tempdir().unwrap(), ..site } } else { site };
    let store = site.reopen(store).await;
    assert_eq!(store.log().read_stream(&stream(1), 0).await.unwrap()[0].head(), head);
    for blob in &blobs {
        assert_eq!(store.log().get_blob(&BlobId::of(blob)).await.unwrap().as_ref(), Some(blob));
    }
    assert_eq!(store.log().get_blob(&BlobId::of(b"never stored")).await.unwrap(), None);
    // The empty one, and the other as a recipe with one pack.
    assert_eq!(store.blobs().await.unwrap().0, 3);
    assert_sound(&store, 1).await;
}

async fn a_blob_comes_in_pieces_while_writes_go_on(site: Site) {
    let store = site.open().await;
    let (log, mut random) = (store.log(), fastrand::Rng::with_seed(1));
    for length in [0, 1, 1 << 20, (2 << 20) + 1] {
        let blob = Bytes::from_iter((0..length).map(|_| random.u8(..)));
        let mut open = log.open_blob(&log.put_blob(blob.clone()).await.unwrap()).await.unwrap().unwrap();
        let mut read = Vec::new();
        while let Some(piece) = open.pieces.try_next().await.unwrap() {
            assert!(piece.len() <= 1 << 20);
            read.extend(piece);
            log.put_blob(read.len().to_string().into()).await.unwrap();
        }
        assert!(open.length == length && read == blob, "{length} bytes");
    }
    assert!(log.open_blob(&BlobId::of(b"never stored")).await.unwrap().is_none());
}

async fn versions_share_their_bytes_in_few_objects_and_each_comes_back_whole(site: Site) {
    let (mut store, mut random) = (site.open().await, fastrand::Rng::with_seed(2));
    // A replica that holds no record is made afresh.
    write(&*store.log(), &stream(1), Head::default(), 1).await;
    let mut content = vec![0; 1 << 20];
    random.fill(&mut content);
    let mut versions = Vec::new();
    for edit in 0..12 {
        if edit == 6 {
            store = site.reopen(store).await;
        }
        versions.push((store.log().put_blob(content.clone().into()).await.unwrap(), content.clone()));
        let at = random.usize(..content.len() - 2000);
        content.splice(at..at + random.usize(..2000), std::iter::repeat_with(|| random.u8(..)).take(1000));
    }
    let stored: Vec<_> = store.blobs().await.unwrap().1.try_collect().await.unwrap();
    let bytes: usize = stored.iter().map(|blob| blob.bytes.len()).sum();
    assert!(bytes < (1 << 20) + (300 << 10) && stored.len() <= 5 + 2 * 12, "{bytes} bytes in {}", stored.len());
    for (id, content) in versions {
        assert!(id == BlobId::of(&content) && store.log().get_blob(&id).await.unwrap().unwrap() == content);
    }
    assert!(store.verify().await.unwrap().damaged_blobs.is_empty());
}

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

async fn a_sweep_takes_stray_packs_and_spares_an_upload_that_runs_beside_it(site: Site) {
    let stored = async |store: &Store| store.blobs().await.unwrap().1.try_collect::<Vec<_>>().await.unwrap();
    // Packs without their recipe are what an upload leaves when it breaks off.
    let elsewhere = Site::new(None);
    let elsewhere = elsewhere.open().await;
    elsewhere.log().put_blob(noise(1, 600 << 10).into()).await.unwrap();
    let mut restore = Restore::begin(site.folder.path(), site.options.as_ref(), 0).await.unwrap();
    for pack in stored(&elsewhere).await.into_iter().filter(|blob| blob.form == Form::Whole) {
        restore.add_blob(pack).await.unwrap();
    }
    restore.finish().await.unwrap();

    let store = site.open().await;
    let (log, mistaken) = (store.log(), noise(2, 1 << 20));
    let (doomed, unnamed) = (log.put_blob(mistaken.clone().into()).await.unwrap(), log.put_blob("new".into()).await);
    let corrected = Bytes::copy_from_slice(&mistaken[..900 << 10]);
    let named = HashSet::new();
    let (swept, kept) = tokio::join!(store.destroy_blobs([doomed.clone()].into(), &named), async {
        eventually("the sweep to begin", async || store.value("sweeps").await.unwrap()).await;
        log.put_blob(corrected.clone()).await.unwrap()
    });
    swept.unwrap();
    assert!(log.get_blob(&kept).await.unwrap().unwrap() == corrected && log.get_blob(&doomed).await.unwrap().is_none());
    assert_eq!(log.get_blob(&unnamed.unwrap()).await.unwrap().unwrap(), "new");
    let left = stored(&store).await;
    for gone in [&noise(1, 64)[..], &mistaken[1000 << 10..][..64]] {
        assert!(!left.iter().any(|blob| blob.bytes.windows(64).any(|bytes| bytes == gone)));
    }
}

async fn a_restore_starts_a_new_epoch_and_streams_go_on(site: Site) {
    let begin = || Restore::begin(site.folder.path(), site.options.as_ref(), 8);
    let mut abandoned = begin().await.unwrap();
    abandoned.add_record(record(&stream(9), &Head::default(), "lost")).await.unwrap();
    drop(abandoned);

    let (mut restore, mut head) = (begin().await.unwrap(), Head::default());
    for _ in 0..8 {
        let record = record(&stream(1), &head, "kept");
        head = record.head();
        restore.add_record(record).await.unwrap();
    }
    restore.add_blob(StoredBlob { form: Form::Whole, id: BlobId::of(b"file"), bytes: "file".into() }).await.unwrap();
    restore.finish().await.unwrap();
    assert!(begin().await.err().unwrap().to_string().contains("already holds a log"));

    let store = site.open().await;
    let log = store.log();
    assert_eq!(log.epoch_start() >> 32, 1);
    let head = log.read_stream(&stream(1), 0).await.unwrap()[7].head();
    assert_eq!(write(&*log, &stream(1), head, 1).await.position.sequence(), log.epoch_start() + 9);
    assert_eq!(log.get_blob(&BlobId::of(b"file")).await.unwrap().unwrap(), "file");
    assert_sound(&store, 9).await;
}

#[tokio::test]
async fn guards_and_reads_hold_once_records_and_heads_have_left_memory() {
    let site = Site::new(None);
    let mut store = site.open().await;
    let streams: Vec<_> = (0..2200).map(stream).collect();
    let mut heads = vec![Head::default(); streams.len()];
    for _ in 0..2 {
        let log = store.log();
        heads = join_all(streams.iter().zip(heads).map(|(stream, head)| write(&*log, stream, head, 1))).await;
        write(&*log, &StreamId::task(&Name::fixed("other"), Id::fresh()), Head::default(), 1).await;
        assert!(matches!(append(&*log, &streams[0], &Head::default(), "stale").await, Err(LogError::Conflict)));
        drop(log);
        store = site.reopen(store).await;
    }
    assert_eq!(store.log().read_stream(&streams[7], 0).await.unwrap()[1].head(), heads[7]);
    assert_sound(&store, 4402).await;
}

#[tokio::test]
async fn verify_names_the_first_record_that_was_changed_removed_or_reordered() {
    let swap = |a: u64, b: u64| {
        format!(
            "UPDATE records SET sequence = -({a} + {b} - sequence) WHERE sequence IN ({a}, {b});
                 UPDATE records SET sequence = -sequence WHERE sequence < 0"
        )
    };
    let change = "UPDATE records SET record = replace(record, 'text', 'next') WHERE sequence IN (2, 4)";
    for (harm, kind, sequence) in [
        (change, DamageKind::Changed, 2),
        ("UPDATE records SET record = 'junk' WHERE sequence = 3", DamageKind::Changed, 3),
        ("DELETE FROM records WHERE sequence = 3", DamageKind::Removed, 3),
        ("DELETE FROM records WHERE sequence > 4", DamageKind::Removed, 5),
        (&swap(2, 3), DamageKind::Reordered, 2),
        (&swap(3, 4), DamageKind::Reordered, 5),
    ] {
        let site = Site::new(None);
        let store = site.open().await;
        write(&*store.log(), &stream(1), Head::default(), 3).await;
        write(&*store.log(), &stream(2), Head::default(), 3).await;
        assert_sound(&store, 6).await;
        site.sql(harm);
        let damage = store.verify().await.unwrap().damage.unwrap();
        assert_eq!((damage.kind, damage.sequence), (kind, sequence), "{harm}");
        let refused = append(&*site.reopen(store).await.log(), &stream(3), &Head::default(), "text").await;
        assert!(refused.unwrap_err().to_string().contains(&damage.detail));
    }
}

#[tokio::test]
async fn two_nodes_see_one_order_and_fence_each_other() {
    let nats = Nats::start();
    let sites = [Site::new(Some(&nats)), Site::new(Some(&nats))];
    let stores = join_all(sites.iter().map(Site::open)).await;
    let logs = [stores[0].log(), stores[1].log()];
    let streams: Vec<_> = (0..20).map(stream).collect();
    let writers =
        streams.iter().zip(logs.iter().cycle()).map(|(stream, log)| write(&**log, stream, Head::default(), 5));
    let heads = join_all(writers).await;

    write(&*logs[1], &streams[0], heads[0].clone(), 1).await;
    assert!(matches!(append(&*logs[0], &streams[0], &heads[0], "stale").await, Err(LogError::Conflict)));
    let order = async |log: &dyn Log| everything(log).await.iter().map(|record| record.head()).collect::<Vec<_>>();
    assert_eq!(order(&*logs[0]).await, order(&*logs[1]).await);
    assert_sound(&stores[0], 101).await;
}

#[tokio::test]
async fn an_append_that_had_landed_is_known_by_its_nonce() {
    let nats = Nats::start();
    let site = Site::new(Some(&nats));
    let log = site.open().await.log();
    let record = record(&stream(1), &Head::default(), "text");
    for _ in 0..2 {
        assert_eq!(log.append(&Head::default(), record.clone()).await.unwrap(), 1);
    }
}

/// Kills servers while twenty writers are appending.
async fn write_through(mut nats: Nats, fault: fn(&mut Nats)) {
    let site = Site::new(Some(&nats));
    let store = site.open().await;
    let log = store.log();
    let streams: Vec<_> = (0..20).map(stream).collect();
    // Sending the same record again must store it once.
    let write = async |stream| {
        let mut head = Head::default();
        for _ in 0..10 {
            let mut record = record(stream, &head, "text");
            let append = async || unless_away(log.append(&head, record.clone()).await);
            record.sequence = eventually("an append", append).await;
            head = record.head();
        }
    };
    let writers = join_all(streams.iter().map(write));
    let faults = async {
        log.readable().wait_for(|readable| *readable >= 20).await.unwrap();
        fault(&mut nats);
    };
    tokio::join!(writers, faults);
    assert_sound(&store, 200).await;
}

#[tokio::test]
async fn appends_ride_out_a_restart_of_nats_and_none_is_stored_twice() {
    write_through(Nats::start(), |nats| nats.servers[0].restart()).await;
}

#[tokio::test]
async fn appends_ride_out_a_restart_of_every_server_in_a_cluster() {
    write_through(Nats::cluster(), |nats| nats.servers.iter_mut().for_each(|server| server.restart())).await;
}

fn copy_folder(from: &Path, to: &Path) {
    fs::remove_dir_all(to).ok();
    assert!(Command::new("cp").arg("-R").args([from, to]).status().unwrap().success());
}

#[tokio::test]
async fn nats_rolled_back_under_a_node_halts_it_even_if_others_wrote_since() {
    let mut nats = Nats::start();
    let (running, stopped, other) = (Site::new(Some(&nats)), Site::new(Some(&nats)), Site::new(Some(&nats)));
    let store = running.open().await;
    let head = write(&*store.log(), &stream(1), Head::default(), 1).await;
    let earlier = other.folder.path().join("earlier");
    copy_folder(&nats.servers[0].store(), &earlier);
    write(&*store.log(), &stream(1), head, 2).await;
    stopped.open().await.close().await;

    nats.servers[0].kill();
    copy_folder(&earlier, &nats.servers[0].store());
    nats.servers[0].restart();
    write(&*other.open().await.log(), &stream(2), Head::default(), 5).await;

    for store in [store, stopped.open().await] {
        let refused = append(&*store.log(), &stream(3), &Head::default(), "text").await.unwrap_err();
        assert!(refused.to_string().contains("rolled back"), "{refused}");
        assert_eq!(store.log().read_stream(&stream(1), 0).await.unwrap().len(), 3);
        assert!(store.verify().await.unwrap().damage.is_some());
    }
}

#[tokio::test]
async fn a_full_jetstream_refuses_and_takes_appends_again_once_there_is_room() {
    let nats = Nats::start();
    let site = Site::new(Some(&nats));
    let store = site.open().await;
    let head = write(&*store.log(), &stream(1), Head::default(), 1).await;
    let jetstream = &store.nats().unwrap().jetstream;
    let mut config = jetstream.get_stream("DESKHAND").await.unwrap().cached_info().config.clone();
    config.max_bytes = 2000;
    jetstream.update_stream(&config).await.unwrap();
    assert!(matches!(append(&*store.log(), &stream(1), &head, &"x".repeat(4000)).await, Err(LogError::Full)));
    config.max_bytes = -1;
    jetstream.update_stream(&config).await.unwrap();
    write(&*store.log(), &stream(1), head, 1).await;
    assert_sound(&store, 2).await;
}

#[tokio::test]
async fn a_foreign_message_in_the_stream_halts_the_node() {
    let nats = Nats::start();
    let site = Site::new(Some(&nats));
    let store = site.open().await;
    let jetstream = &store.nats().unwrap().jetstream;
    jetstream.publish(format!("deskhand.log.{}", stream(1)), "{}".into()).await.unwrap().await.unwrap();
    store.log().last_sequence().await.unwrap();
    assert!(eventually("the halt", async || store.fault().borrow().clone()).await.contains("record 1"));
    assert_eq!(store.verify().await.unwrap().damage.unwrap().sequence, 1);
}

async fn refusal(options: NatsOptions) -> String {
    deskhand_log::Nats::connect(&options).await.err().expect("a refusal").to_string()
}

#[tokio::test]
async fn credentials_are_taken_from_options_or_the_address_and_never_shown() {
    let nats = Nats::with_config(r#"authorization { user: desk, password: "p@ss/word" }"#);
    let at = |login: &str| NatsOptions { url: nats.url().replace("//", &format!("//{login}")), ..Default::default() };
    let (user, password) = (Some("desk".into()), Some("p@ss/word".into()));
    deskhand_log::Nats::connect(&NatsOptions { user, password, ..at("") }).await.unwrap();
    deskhand_log::Nats::connect(&at("desk:p%40ss%2Fword@")).await.unwrap();
    let refused = refusal(at("desk:mistaken@")).await;
    assert!(refused.contains("refused our credentials") && !refused.contains("mistaken"), "{refused}");

    let mut nats = Nats::with_config("authorization { token: s3cret }");
    let options = NatsOptions { url: nats.url(), token: Some("s3cret".into()), ..Default::default() };
    deskhand_log::Nats::connect(&options).await.unwrap();
    assert!(refusal(NatsOptions { replicas: Some(3), ..options.clone() }).await.contains("cannot keep 3 replicas"));
    nats.servers[0].kill();
    assert!(refusal(options).await.contains(&nats.url().replace("nats://", "cannot reach NATS at ")));
    for url in ["", "http://127.0.0.1:1", "nats://", "nats://127.0.0.1:port"] {
        assert!(refusal(NatsOptions { url: url.into(), ..Default::default() }).await.contains("nats://HOST:PORT"));
    }
}

#[tokio::test]
async fn tls_checks_both_ends() {
    let folder = tempfile::tempdir().unwrap();
    let (cert, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
    let host = spare_host();
    let arguments = format!(
        "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -keyout key.pem -out cert.pem \
         -addext subjectAltName=IP:{host} -addext basicConstraints=CA:FALSE"
    );
    let made = Command::new("openssl").args(arguments.split_whitespace()).current_dir(&folder).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    let nats =
        Nats::at(host, &format!("tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {cert:?}, verify: true }}"));
    let untrusting =
        NatsOptions { url: nats.url(), tls_cert: Some(cert.clone()), tls_key: Some(key), ..Default::default() };
    assert!(refusal(untrusting.clone()).await.contains("certificate"));
    let store =
        deskhand_log::open(folder.path(), Some(&NatsOptions { tls_ca: Some(cert), ..untrusting })).await.unwrap();
    write(&*store.log(), &stream(1), Head::default(), 1).await;
    assert_sound(&store, 1).await;
}

#[tokio::test]
async fn a_bucket_of_an_earlier_version_keeps_its_values_and_is_read_from_its_leader() {
    for nats in [Nats::start(), Nats::oldest()] {
        let options = NatsOptions { url: nats.url(), ..Default::default() };
        let connection = deskhand_log::Nats::connect(&options).await.unwrap();
        let config = async_nats::jetstream::kv::Config { bucket: "earlier".into(), history: 1, ..Default::default() };
        let earlier = connection.jetstream.create_key_value(config).await.unwrap();
        let revision = earlier.put("cursor", "42".into()).await.unwrap();
        assert!(earlier.stream.cached_info().config.allow_direct);

        let bucket = connection.bucket("earlier").await.unwrap();
        assert!(!bucket.stream.cached_info().config.allow_direct);
        let entry = bucket.entry("cursor").await.unwrap().unwrap();
        assert_eq!((&entry.value[..], entry.revision), (&b"42"[..], revision));
        bucket.update("cursor", "43".into(), revision).await.unwrap();
    }
}
