//! The input is the content of a backup, which gets its hashes, chains and counts only after it has been mutated.
//!
//! It is a list of entries, with [`BETWEEN`] between them. The first byte of each says what it is:
//!
//! - `H`: the heading. A `last_sequence` of 0 becomes that of the last record.
//! - `R`: a record, from just after its hashes. A `revision` of 0 and an empty `previous` become what is due.
//! - `B`: a blob. `P`: a recipe, with nine bytes for each part: which blob, an offset and a length.
//! - `M`: a packed batch of market events. `E`: one market event as JSON, which gets a batch of its own.
//! - Anything else is a line as it stands.

use std::{collections::HashMap, path::Path};

use deskhand_events::{BlobId, Head, Record, StreamId};
use deskhand_log::{
    Form, LogError, Restore, StoredBlob,
    backup::{self, Contents, Item, Reader},
};
use deskhand_market::{Market, MarketRestore};
use sha2::{Digest, Sha256};

const BETWEEN: u8 = 0xFE;
const HEADING: &str = r#"H{"deskhand_backup":3,"epoch_start":0,"last_sequence":0,"taken_at":"2026-01-05T17:00:00Z"}"#;
const BATCH_START: &[u8] =
    b"\x01\x46{\"arrived\":\"2026-01-05T15:00:00Z\",\"mode\":\"history\",\"source\":\"made up\"}";
const SAMPLE: &str = include_str!("../../format-1/0.3.0/backup.jsonl");

pub fn check_reading(input: &[u8]) -> bool {
    let file = wrap(input);
    let Some((reader, items)) = read(&file) else { return false };
    let records = items.iter().filter(|item| matches!(item, Item::Record(_))).count() as u64;
    assert_eq!(records, reader.heading.last_sequence - reader.heading.epoch_start);

    // A backup of what was read is sound too.
    let (mut copy, mut blobs, mut batches) = (Vec::from(backup::first_line(&reader.heading)), 0, 0);
    let mut are_batches_sound = true;
    for item in items {
        match item {
            Item::Record(record) => backup::write_record(&record, &mut copy),
            Item::Blob(blob) => {
                blobs += 1;
                copy.extend(backup::blob_line(blob));
            }
            Item::MarketBatch(bytes) => {
                batches += 1;
                copy.extend(backup::market_line(&bytes));
                are_batches_sound &= MarketRestore::sound_batch(&bytes).is_some();
            }
        }
    }
    let ending = backup::last_line(blobs, batches);
    copy.extend(&ending);
    let contents = |file: &[u8]| Reader::new(file).and_then(|reader| reader.check(|_| ()));
    assert_eq!(contents(&copy).map(|Contents { records, .. }| records), Ok(records));
    assert!(contents(&copy[..copy.len() - ending.len()]).is_err(), "a backup without its ending was accepted");
    are_batches_sound
}

/// A backup that is accepted can be restored, and the log then verifies.
pub fn check_restoring(input: &[u8]) -> bool {
    let file = wrap(input);
    let Some((reader, items)) = read(&file) else { return false };
    let folder = tempfile::tempdir().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        restore(folder.path(), reader.heading.last_sequence, items).await.unwrap();
        let found = deskhand_log::open(folder.path(), None).await.unwrap().verify().await.unwrap();
        let records = reader.heading.last_sequence - reader.heading.epoch_start;
        assert_eq!((found.records, found.damage, found.damaged_blobs), (records, None, Vec::new()));
        Market::open(folder.path(), None).await.unwrap().caught_up().await.unwrap();
    });
    true
}

async fn restore(folder: &Path, last_sequence: u64, items: Vec<Item>) -> Result<(), LogError> {
    let mut log = Restore::begin(folder, None, last_sequence).await.unwrap();
    let mut market = MarketRestore::begin(folder, None).await?;
    for item in items {
        match item {
            Item::Record(record) => log.add_record(*record).await?,
            Item::Blob(blob) => log.add_blob(blob).await?,
            Item::MarketBatch(bytes) => market.add(&bytes).await?,
        }
    }
    market.finish().await?;
    log.finish().await
}

fn read(file: &[u8]) -> Option<(Reader<&[u8]>, Vec<Item>)> {
    let mut reader = Reader::new(file).ok()?;
    let items = std::iter::from_fn(|| reader.next_item().transpose()).collect::<Result<_, _>>().ok()?;
    Some((reader, items))
}

fn wrap(input: &[u8]) -> Vec<u8> {
    let (mut heading, mut lines, mut heads) = (String::new(), Vec::new(), HashMap::new());
    let (mut sequence, mut packs, mut blobs, mut batches) = (0, Vec::new(), 0, 0);
    for entry in input.split(|byte| *byte == BETWEEN) {
        match entry {
            [b'H', text @ ..] => heading = String::from_utf8_lossy(text).into(),
            [b'R', text @ ..] => {
                sequence += 1;
                let text = seal(&String::from_utf8_lossy(text), &mut heads);
                let line = serde_json::json!({"sequence": sequence, "record_text": text});
                lines.extend(format!("{line}\n").bytes());
            }
            [b'B', bytes @ ..] => {
                blobs += 1;
                packs.push(bytes);
                let blob = StoredBlob { form: Form::Whole, id: BlobId::of(bytes), bytes: bytes.to_vec().into() };
                lines.extend(backup::blob_line(blob));
            }
            [b'P', parts @ ..] => {
                blobs += 1;
                lines.extend(backup::blob_line(recipe(parts, &packs)));
            }
            [b'M', bytes @ ..] => {
                batches += 1;
                lines.extend(backup::market_line(bytes));
            }
            [b'E', json @ ..] => {
                batches += 1;
                let length = [0, json.len() as u8 | 0x80, (json.len() >> 7) as u8];
                lines.extend(backup::market_line(&[BATCH_START, &length, json].concat()));
            }
            line => lines.extend([line, b"\n"].concat()),
        }
    }
    let heading = heading.replacen(r#""last_sequence":0"#, &format!(r#""last_sequence":{sequence}"#), 1);
    [heading.as_bytes(), b"\n", &lines, &backup::last_line(blobs, batches)].concat()
}

fn seal(text: &str, heads: &mut HashMap<StreamId, Head>) -> String {
    let Ok(draft) = Record::parse(0, format!(r#"{{"hash":"",{text}"#).into()) else { return text.into() };
    let head = heads.entry(draft.header.stream).or_default();
    let text = text.replacen(r#""revision":0"#, &format!(r#""revision":{}"#, head.revision + 1), 1);
    let text = text.replacen(r#""previous":"""#, &format!(r#""previous":"{}""#, head.hash), 1);
    (head.revision, head.hash) = (head.revision + draft.event_count as u64, BlobId::of(text.as_bytes()).to_string());
    let erased =
        draft.erasure.map(|_| format!(r#""erased":"{}","#, BlobId::of((head.hash.clone() + &text).as_bytes())));
    format!(r#"{{"hash":"{}",{}{text}"#, head.hash, erased.unwrap_or_default())
}

fn recipe(plain: &[u8], packs: &[&[u8]]) -> StoredBlob {
    let parts = plain.chunks_exact(9).flat_map(|part| {
        let pack = packs.get(usize::from(part[0])).copied().unwrap_or_default();
        [&Sha256::digest(pack)[..], &part[1..]].concat()
    });
    let (id, parts) = (BlobId::of(plain), Vec::from_iter(parts));
    let checksum = Sha256::new().chain_update(id.as_str()).chain_update(&parts).finalize();
    StoredBlob { form: Form::Recipe, id, bytes: [&checksum[..], &parts].concat().into() }
}

/// From the sample of stored data: two records for each kind of stream, an erased one with its tombstone, and each
/// market batch.
pub fn seeds() -> Vec<Vec<u8>> {
    let (mut records, mut seeds) = (Vec::new(), Vec::new());
    for item in read(SAMPLE.as_bytes()).unwrap().1 {
        match item {
            Item::Record(record) => records.push(*record),
            Item::MarketBatch(bytes) => seeds.push(vec![[b"M", &bytes[..]].concat()]),
            Item::Blob(_) => {}
        }
    }
    let mut kinds = Vec::new();
    for kind in records.iter().map(|record| record.header.stream.kind) {
        if !kinds.contains(&kind) {
            kinds.push(kind);
            let of_kind = records.iter().filter(|record| record.header.stream.kind == kind && record.erasure.is_none());
            seeds.push(of_kind.take(2).map(unseal).collect());
        }
    }
    let erased = records.iter().find(|record| record.erasure.is_some()).unwrap();
    let tombstones = records.iter().filter(|record| record.header.stream.kind == deskhand_events::Kind::Erasure);
    seeds.push([erased].into_iter().chain(tombstones).map(unseal).collect());
    seeds.push(vec![
        b"BSales rose.".into(),
        b"BCosts fell.".into(),
        b"P\0\0\0\0\0\0\0\0\x06\x01\0\0\0\x06\0\0\0\x05".into(),
    ]);
    // A price for ACME, with a previous close and an id.
    let price = b"\x07\x04ACME\x80\x80\x80\x80\x80\x80\x80\x80\x30\xa2\x19\xc0\x19\x01a";
    seeds.push(vec![[b"M", BATCH_START, price].concat()]);
    seeds.push(vec![
        br#"E{"type":"daily_bar","ticker":"7203.T","at":"2025-01-27T21:00:00Z","close":"5"}"#.into(),
        br#"E{"type":"split","ticker":"VOD.L","at":"2025-01-28T05:00:00Z","from":"1","to":"2"}"#.into(),
    ]);
    seeds.into_iter().map(|entries| [vec![HEADING.into()], entries].concat().join(&BETWEEN)).collect()
}

fn unseal(record: &Record) -> Vec<u8> {
    let text = String::from_utf8_lossy(record.bytes());
    let start = text.find(if record.erasure.is_some() { r#""erasure":"# } else { r#""header":"# }).unwrap();
    let link = format!(r#""revision":{},"previous":"{}""#, record.header.revision, record.header.previous);
    format!("R{}", text[start..].replacen(&link, r#""revision":0,"previous":"""#, 1)).into()
}
