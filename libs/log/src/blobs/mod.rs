//! How blobs are stored, on either log.
//!
//! A small blob is stored whole. A large one is cut into chunks at places that its content decides, so its versions
//! share most of theirs. The chunks that are new go into *packs*, which are whole blobs too, and a *recipe* lists the
//! parts of packs that make up the content.

mod assembly;
mod check;
mod packing;
mod recipe;
mod sweep;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use async_trait::async_trait;
use bytes::Bytes;
use deskhand_events::BlobId;
use futures_util::{StreamExt, TryStreamExt, stream, try_join};
use parking_lot::Mutex;

pub use self::check::BlobCheck;
pub(crate) use self::sweep::destroy;
use self::{packing::Packing, recipe::Recipe};
use crate::{LogError, OpenBlob};

/// Up to this size, sharing would save less than a second write costs.
const MAX_UNCUT_BYTES: usize = 32 << 10;
const PACKS_AT_ONCE: usize = 8;

/// A SHA-256.
pub(crate) type Hash = [u8; 32];

/// Where some bytes start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub pack: Hash,
    pub offset: u32,
}

/// In the order in which they can be checked and restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Whole,
    Recipe,
}

/// A blob as it lies in a log or a backup, before anything about it is believed.
pub struct StoredBlob {
    pub form: Form,
    pub id: BlobId,
    pub bytes: Bytes,
}

/// What a log has to offer for its blobs.
#[async_trait]
pub(crate) trait Shelf: Send + Sync + 'static {
    async fn has(&self, form: Form, id: &BlobId) -> Result<bool, LogError>;

    /// Success means that it is synced to disk.
    async fn write(&self, blob: StoredBlob) -> Result<(), LogError>;

    /// Leaves none of its bytes in what the nodes share.
    async fn remove(&self, form: Form, id: &BlobId) -> Result<(), LogError>;

    /// One of the few small values that are kept beside the records, and that every node sees.
    async fn value(&self, name: &str) -> Result<Option<String>, LogError>;

    /// With `is_first`, a value that is there already stays.
    async fn set_value(&self, name: &str, value: &str, is_first: bool) -> Result<(), LogError>;

    /// From where it is stored, never from a cache.
    async fn read(&self, form: Form, id: &BlobId) -> Result<Option<Bytes>, LogError>;

    async fn read_whole(&self, id: &BlobId) -> Result<Option<Bytes>, LogError> {
        self.read(Form::Whole, id).await
    }

    async fn open_whole(&self, id: &BlobId) -> Result<Option<OpenBlob>, LogError>;

    /// Holds the packs of each recipe that it holds.
    async fn list(&self) -> Result<Vec<(Form, BlobId)>, LogError>;

    /// Makes the packs whose writing broke off, but whose bytes are stored, appear in the list.
    async fn finish_writes(&self) -> Result<(), LogError> {
        Ok(())
    }

    /// Of those chunks that this node has noted. A chunk that it has not is only stored once more.
    async fn find_chunks(&self, chunks: Vec<Hash>) -> Result<HashMap<Hash, Place>, LogError>;

    /// Their packs must be synced.
    async fn note_chunks(&self, chunks: Vec<(Hash, Place)>) -> Result<(), LogError>;
}

/// The blobs that an erasure is destroying.
pub(crate) type Doomed = Mutex<BTreeSet<BlobId>>;

pub async fn blob_id(bytes: &Bytes) -> Result<BlobId, LogError> {
    if bytes.len() <= MAX_UNCUT_BYTES { Ok(BlobId::of(bytes)) } else { aside(bytes, BlobId::of).await }
}

pub(crate) async fn put(shelf: &dyn Shelf, doomed: &Doomed, bytes: Bytes) -> Result<BlobId, LogError> {
    let id = blob_id(&bytes).await?;
    if doomed.lock().contains(&id) {
        return Err(LogError::BeingErased);
    }
    if bytes.len() <= MAX_UNCUT_BYTES {
        return shelf.write(StoredBlob { form: Form::Whole, id: id.clone(), bytes }).await.map(|()| id);
    }
    if is_stored(shelf, &id).await? {
        return Ok(id);
    }
    loop {
        let sweep = sweep::latest(shelf).await?;
        // A sweep that began meanwhile may have destroyed a pack without seeing this recipe.
        let is_undisturbed = || async { sweep::latest(shelf).await.map(|latest| latest == sweep) };
        let recipe = write_packs(shelf, &bytes, sweep).await?;
        if recipe.0.iter().any(|part| pack_id(&part.place.pack) != id) && is_undisturbed().await? {
            shelf.write(recipe.stored_as(&id)).await?;
        }
        if is_undisturbed().await? {
            return Ok(id);
        }
    }
}

pub(crate) async fn confirm(shelf: &dyn Shelf, doomed: &Doomed, id: &BlobId) -> Result<(), LogError> {
    // In this order, since a blob stops being doomed only once it is gone.
    let is_doomed = doomed.lock().contains(id);
    if is_doomed || !is_stored(shelf, id).await? { Err(LogError::BeingErased) } else { Ok(()) }
}

async fn is_stored(shelf: &dyn Shelf, id: &BlobId) -> Result<bool, LogError> {
    Ok(try_join!(shelf.has(Form::Whole, id), shelf.has(Form::Recipe, id))? != (false, false))
}

/// Shares only the chunks that were stored since the sweep with this number began.
async fn write_packs(shelf: &dyn Shelf, bytes: &Bytes, sweep: u64) -> Result<Recipe, LogError> {
    let chunks = aside(bytes, move |bytes| packing::cut(bytes, sweep)).await?;
    let known = shelf.find_chunks(chunks.iter().map(|chunk| chunk.hash).collect()).await?;
    let Packing { packs, new_chunks, recipe } =
        aside(bytes, move |bytes| Packing::of(bytes, &chunks, known, sweep)).await?;
    let writes = stream::iter(packs).map(|pack| shelf.write(pack.gather(bytes)));
    writes.buffer_unordered(PACKS_AT_ONCE).boxed().try_collect::<()>().await?;
    shelf.note_chunks(new_chunks).await.map(|()| recipe)
}

pub(crate) async fn get(shelf: Arc<dyn Shelf>, id: &BlobId) -> Result<Option<Bytes>, LogError> {
    if let Some(whole) = shelf.read_whole(id).await? {
        return Ok(Some(whole));
    }
    let Some(mut blob) = assemble(shelf, id).await? else { return Ok(None) };
    let mut bytes = Vec::with_capacity(blob.length as usize);
    while let Some(piece) = blob.pieces.try_next().await? {
        bytes.extend_from_slice(&piece);
    }
    Ok(Some(bytes.into()))
}

pub(crate) async fn open(shelf: Arc<dyn Shelf>, id: &BlobId) -> Result<Option<OpenBlob>, LogError> {
    match shelf.open_whole(id).await? {
        None => assemble(shelf, id).await,
        whole => Ok(whole),
    }
}

async fn assemble(shelf: Arc<dyn Shelf>, id: &BlobId) -> Result<Option<OpenBlob>, LogError> {
    let Some(stored) = shelf.read(Form::Recipe, id).await? else { return Ok(None) };
    let recipe = Recipe::decode(id, &stored).map_err(LogError::Damaged)?;
    Ok(Some(assembly::open(shelf, id.clone(), recipe)))
}

pub(crate) fn mismatch(id: &BlobId) -> String {
    format!("blob {id} does not match its hash")
}

fn pack_id(pack: &Hash) -> BlobId {
    BlobId::try_from(hex::encode(pack)).expect("a SHA-256 in hex is a blob's id")
}

/// Goes through a large blob away from the async threads.
async fn aside<T: Send + 'static>(
    bytes: &Bytes,
    work: impl FnOnce(&[u8]) -> T + Send + 'static,
) -> Result<T, LogError> {
    let bytes = bytes.clone();
    tokio::task::spawn_blocking(move || work(&bytes)).await.map_err(|error| LogError::Unavailable(error.to_string()))
}
