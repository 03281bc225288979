//! Puts a blob together from its recipe, a piece at a time.

use std::{collections::HashMap, iter::Peekable, sync::Arc, vec};

use bytes::Bytes;
use deskhand_events::BlobId;
use futures_util::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};

use super::{
    Hash, PACKS_AT_ONCE, Shelf, mismatch, pack_id,
    recipe::{Part, Recipe},
};
use crate::{LogError, OpenBlob};

const PIECE_BYTES: usize = 1 << 20;

/// What is left to read.
struct Assembly {
    shelf: Arc<dyn Shelf>,
    id: BlobId,
    parts: Peekable<vec::IntoIter<Part>>,
    hash: Sha256,
}

pub(super) fn open(shelf: Arc<dyn Shelf>, id: BlobId, recipe: Recipe) -> OpenBlob {
    let length = recipe.length();
    let assembly = Assembly { shelf, id, parts: recipe.0.into_iter().peekable(), hash: Sha256::new() };
    OpenBlob { length, pieces: stream::try_unfold(assembly, Assembly::next).boxed() }
}

impl Assembly {
    /// The last piece of a damaged blob is kept back, so that no reader takes it for whole.
    async fn next(mut self) -> Result<Option<(Bytes, Self)>, LogError> {
        // Each pack is read once for a piece, however many of its parts are there.
        let (mut wanted, mut length) = (HashMap::<Hash, Vec<(usize, Part)>>::new(), 0);
        while let Some(part) = self.parts.next_if(|part| length + part.range().len() <= PIECE_BYTES) {
            wanted.entry(part.place.pack).or_default().push((length, part));
            length += part.range().len();
        }
        if wanted.is_empty() {
            return Ok(None);
        }
        let (mut piece, shelf) = (vec![0; length], self.shelf.clone());
        let read = move |(pack, parts)| {
            let shelf = shelf.clone();
            async move { shelf.read_whole(&pack_id(&pack)).await.map(|pack| (pack.unwrap_or_default(), parts)) }
        };
        let mut packs = stream::iter(wanted).map(read).buffer_unordered(PACKS_AT_ONCE).boxed();
        while let Some((pack, parts)) = packs.try_next().await? {
            for (start, part) in parts {
                let lost = || LogError::Damaged(format!("a part of blob {} is missing", self.id));
                let bytes = pack.get(part.range()).ok_or_else(lost)?;
                piece[start..][..bytes.len()].copy_from_slice(bytes);
            }
        }
        self.hash.update(&piece);
        if self.parts.peek().is_none() && hex::encode(self.hash.finalize_reset()) != self.id.as_str() {
            return Err(LogError::Damaged(mismatch(&self.id)));
        }
        Ok(Some((piece.into(), self)))
    }
}
