//! The stored list of the parts that make up a blob.

use bytes::{Buf, BufMut, Bytes};
use deskhand_events::BlobId;
use sha2::{Digest, Sha256};

use super::{Form, Hash, Place, StoredBlob, packing::PACK_BYTES};
use crate::MAX_BLOB_BYTES;

/// A pack's hash, an offset and a length.
const PART_BYTES: usize = size_of::<Hash>() + 2 * size_of::<u32>();

/// A run of bytes in one pack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Part {
    pub place: Place,
    pub length: u32,
}

impl Part {
    pub fn range(&self) -> std::ops::Range<usize> {
        self.place.offset as usize..self.place.offset as usize + self.length as usize
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Recipe(pub Vec<Part>);

impl Recipe {
    pub fn push(&mut self, part: Part) {
        match self.0.last_mut() {
            Some(last) if last.place.pack == part.place.pack && last.range().end == part.range().start => {
                last.length += part.length;
            }
            _ => self.0.push(part),
        }
    }

    pub fn length(&self) -> u64 {
        self.0.iter().map(|part| u64::from(part.length)).sum()
    }

    pub fn stored_as(&self, id: &BlobId) -> StoredBlob {
        StoredBlob { form: Form::Recipe, id: id.clone(), bytes: self.encode(id) }
    }

    /// It starts with a checksum, so that a thousand versions can be checked without putting each together.
    pub fn encode(&self, id: &BlobId) -> Bytes {
        let mut parts = Vec::with_capacity(self.0.len() * PART_BYTES);
        for Part { place, length } in &self.0 {
            parts.put_slice(&place.pack);
            parts.put_u32(place.offset);
            parts.put_u32(*length);
        }
        [&checksum(id, &parts)[..], &parts].concat().into()
    }

    pub fn decode(id: &BlobId, stored: &[u8]) -> Result<Self, String> {
        let damaged = || format!("the recipe of blob {id} is damaged");
        let (sum, parts) = stored.split_first_chunk().ok_or_else(damaged)?;
        if *sum != checksum(id, parts) || !parts.len().is_multiple_of(PART_BYTES) {
            return Err(damaged());
        }
        let read = |mut part: &[u8]| {
            let mut pack = Hash::default();
            part.copy_to_slice(&mut pack);
            Part { place: Place { pack, offset: part.get_u32() }, length: part.get_u32() }
        };
        let recipe = Self(parts.chunks_exact(PART_BYTES).map(read).collect());
        let is_bounded =
            recipe.length() <= MAX_BLOB_BYTES as u64 && recipe.0.iter().all(|part| part.range().end <= PACK_BYTES);
        is_bounded.then_some(recipe).ok_or_else(damaged)
    }
}

fn checksum(id: &BlobId, parts: &[u8]) -> Hash {
    Sha256::new().chain_update(id.as_str()).chain_update(parts).finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(pack: u8, offset: u32, length: u32) -> Part {
        Part { place: Place { pack: [pack; 32], offset }, length }
    }

    #[test]
    fn a_recipe_is_stored_as_the_manual_says() {
        let (id, mut recipe) = (BlobId::of(b"content"), Recipe::default());
        [part(1, 0, 2), part(1, 2, 256), part(2, 258, 1)].into_iter().for_each(|part| recipe.push(part));
        let parts = [&[1; 32][..], &[0, 0, 0, 0, 0, 0, 1, 2], &[2; 32], &[0, 0, 1, 2, 0, 0, 0, 1]].concat();
        let stored = [&Sha256::digest([id.as_str().as_bytes(), &parts].concat())[..], &parts].concat();
        assert_eq!(recipe.encode(&id), stored);
        assert_eq!(Recipe::decode(&id, &stored), Ok(recipe));
    }

    #[test]
    fn a_recipe_that_is_changed_cut_misfiled_or_too_large_is_refused() {
        let id = BlobId::of(b"content");
        let stored = Recipe(vec![part(1, 0, 9), part(2, 0, 9)]).encode(&id);
        for at in 0..stored.len() {
            let mut changed = stored.to_vec();
            changed[at] ^= 1;
            assert!(Recipe::decode(&id, &changed).is_err() && Recipe::decode(&id, &stored[..at]).is_err());
        }
        assert!(Recipe::decode(&BlobId::of(b"other"), &stored).is_err());
        for parts in [vec![part(1, u32::MAX, 9)], vec![part(1, 0, PACK_BYTES as u32); 257]] {
            assert!(Recipe::decode(&id, &Recipe(parts).encode(&id)).is_err());
        }
    }
}
