//! Takes a backup of a running server, or an export of its records.

use std::{
    fs::File,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use bytes::Bytes;
use deskhand_client::{Failure, OrFail};
use deskhand_events::{BlobId, Name, Record, Time};
use deskhand_log::{
    Log, LogError,
    backup::{Contents, FORMAT, Heading, Reader, blob_line, first_line, last_line, market_line, write_record},
};
use deskhand_market::Market;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tempfile::NamedTempFile;

use super::{Data, key};

const PAGE: usize = 500;

/// The records after `after` and up to `last`, of one project or of all.
pub fn export(
    log: Arc<dyn Log>,
    after: u64,
    last: u64,
    project: Option<Name>,
) -> impl Stream<Item = Result<Bytes, LogError>> {
    let pages = stream::try_unfold(after.max(log.epoch_start()), move |after| {
        let (log, project) = (log.clone(), project.clone());
        async move {
            if after >= last {
                return Ok(None);
            }
            let page = log.read_all(after, PAGE).await?;
            let reached = page.last().ok_or_else(|| LogError::Damaged(format!("it ends at record {after}")))?.sequence;
            let is_wanted = |record: &&Arc<Record>| {
                record.sequence <= last && project.as_ref().is_none_or(|name| *name == record.header.stream.project)
            };
            let mut lines = Vec::new();
            page.iter().filter(is_wanted).for_each(|record| write_record(record, &mut lines));
            Ok(Some((Bytes::from(lines), reached)))
        }
    });
    pages.try_filter(|lines| std::future::ready(!lines.is_empty()))
}

/// The log as of `last`, which must be readable. Appends go on meanwhile.
pub async fn write(
    data: &Data,
    market: &Market,
    last: u64,
    now: Time,
) -> Result<impl Stream<Item = Result<Bytes, LogError>> + use<>, LogError> {
    let (log, (count, blobs)) = (data.log(), data.store.blobs().await?);
    let heading = Heading {
        deskhand_backup: FORMAT,
        taken_at: now,
        epoch_start: log.epoch_start(),
        last_sequence: last,
        key: data.store.value(key::NAME).await?.map(|key| (key.clone(), BlobId::of(key.as_bytes()))),
        variables: data.variables.clone(),
    };
    let written = Arc::new(AtomicU64::new(0));
    let batches = market.lasting_batches().map_ok({
        let written = written.clone();
        move |bytes| {
            written.fetch_add(1, Ordering::Relaxed);
            market_line(&bytes)
        }
    });
    let ending = async move { Ok(last_line(count, written.load(Ordering::Relaxed))) };
    let records = export(log.clone(), 0, last, None);
    let blobs = blobs.map_ok(blob_line);
    Ok(stream::iter([Ok(first_line(&heading))]).chain(records).chain(blobs).chain(batches).chain(stream::once(ending)))
}

/// Gives a draft its name, or replaces an older backup, only once it has been read back and found sound.
pub fn keep(draft: NamedTempFile, file: &Path) -> Result<Contents, Failure> {
    let unwritable = format!("{} cannot be written", file.display());
    let contents = Reader::open(draft.path()).and_then(|reader| reader.check(|_| ()));
    let contents = contents.or_fail("No backup was saved, as the log is damaged")?;
    let folder = File::open(draft.path().with_file_name(".")).or_fail(&unwritable)?;
    draft.as_file().sync_all().or_fail(&unwritable)?;
    draft.persist(file).or_fail(&unwritable)?;
    folder.sync_all().or_fail(&unwritable).map(|()| contents)
}
