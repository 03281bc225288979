//! Blobs in the object store. The replica keeps small ones that were read, and this node's index of chunks.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use deskhand_events::BlobId;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Shared, patiently};
use crate::{
    Log, LogError, OpenBlob,
    blobs::{Form, Hash, Place, Shelf, StoredBlob, mismatch},
    sqlite::FileShelf,
};

const RECIPE_PREFIX: &str = "recipes/";
/// Less than a full pack, so that large files are not copied to every node that reads them.
const MAX_CACHED_BYTES: usize = 128 << 10;
const READS_AT_ONCE: usize = 64;

pub(super) struct ObjectShelf {
    pub shared: Arc<Shared>,
    pub replica: FileShelf,
}

pub(super) fn object_name(form: Form, id: &BlobId) -> String {
    match form {
        Form::Whole => id.to_string(),
        Form::Recipe => format!("{RECIPE_PREFIX}{id}"),
    }
}

pub(super) fn value_key(name: &str) -> String {
    format!("values.{name}")
}

#[async_trait]
impl Shelf for ObjectShelf {
    async fn has(&self, form: Form, id: &BlobId) -> Result<bool, LogError> {
        let name = object_name(form, id);
        Ok(patiently(|| self.shared.objects.info(&name)).await?.is_some())
    }

    async fn write(&self, StoredBlob { form, id, bytes }: StoredBlob) -> Result<(), LogError> {
        let name = object_name(form, &id);
        match form {
            Form::Whole => patiently(|| self.shared.objects.put(&name, &bytes)).await,
            // It changes when a sweep moves its chunks.
            Form::Recipe => patiently(|| self.shared.objects.replace(&name, &bytes)).await,
        }
    }

    async fn remove(&self, form: Form, id: &BlobId) -> Result<(), LogError> {
        let name = object_name(form, id);
        patiently(|| self.shared.objects.destroy(&name)).await
    }

    async fn value(&self, name: &str) -> Result<Option<String>, LogError> {
        let key = value_key(name);
        let found = patiently(|| self.shared.objects.value(&key)).await?;
        Ok(found.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    async fn set_value(&self, name: &str, value: &str, is_first: bool) -> Result<(), LogError> {
        let key = value_key(name);
        patiently(|| self.shared.objects.set_value(&key, value.to_owned().into(), is_first)).await
    }

    async fn read(&self, form: Form, id: &BlobId) -> Result<Option<Bytes>, LogError> {
        let name = object_name(form, id);
        patiently(|| self.shared.objects.get(&name)).await
    }

    async fn read_whole(&self, id: &BlobId) -> Result<Option<Bytes>, LogError> {
        if let Some(cached) = self.replica.read_whole(id).await? {
            return Ok(Some(cached));
        }
        let Some(bytes) = self.read(Form::Whole, id).await? else { return Ok(None) };
        if BlobId::of(&bytes) != *id {
            return Err(LogError::Damaged(mismatch(id)));
        }
        if bytes.len() <= MAX_CACHED_BYTES && !self.shared.replica.disk().is_full() {
            self.replica.write(StoredBlob { form: Form::Whole, id: id.clone(), bytes: bytes.clone() }).await.ok();
        }
        Ok(Some(bytes))
    }

    async fn open_whole(&self, id: &BlobId) -> Result<Option<OpenBlob>, LogError> {
        match self.replica.open_whole(id).await? {
            None => patiently(|| self.shared.objects.open(id)).await,
            cached => Ok(cached),
        }
    }

    async fn list(&self) -> Result<Vec<(Form, BlobId)>, LogError> {
        let mut listed = Vec::new();
        // A long list comes in pages, so the packs are asked for after the recipes.
        for (form, prefix) in [(Form::Recipe, RECIPE_PREFIX), (Form::Whole, "")] {
            let names = patiently(|| self.shared.objects.names()).await?;
            listed.extend(
                names.iter().filter_map(|name| Some((form, name.strip_prefix(prefix)?.to_owned().try_into().ok()?))),
            );
        }
        let stored = |(form, id)| async move { Ok::<_, LogError>(self.has(form, &id).await?.then_some((form, id))) };
        let found = stream::iter(listed).map(stored).buffered(READS_AT_ONCE).boxed().try_collect::<Vec<_>>().await?;
        Ok(found.into_iter().flatten().collect())
    }

    async fn finish_writes(&self) -> Result<(), LogError> {
        patiently(|| self.shared.objects.finish_uploads()).await
    }

    async fn find_chunks(&self, chunks: Vec<Hash>) -> Result<HashMap<Hash, Place>, LogError> {
        self.replica.find_chunks(chunks).await
    }

    async fn note_chunks(&self, chunks: Vec<(Hash, Place)>) -> Result<(), LogError> {
        self.replica.note_chunks(chunks).await
    }
}
