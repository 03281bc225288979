//! Checks stored blobs, reading each byte once however many versions share it.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::{Form, Hash, StoredBlob, mismatch, pack_id, recipe::Recipe};

/// Takes every blob of a log or a backup, the whole ones first.
#[derive(Default)]
pub struct BlobCheck {
    /// Of the sound whole ones, any of which may serve as a pack.
    lengths: HashMap<Hash, usize>,
}

impl BlobCheck {
    /// Its error says what is wrong.
    pub fn check(&mut self, StoredBlob { form, id, bytes }: &StoredBlob) -> Result<(), String> {
        if *form == Form::Whole {
            let hash = Sha256::digest(bytes).into();
            if pack_id(&hash) != *id {
                return Err(mismatch(id));
            }
            self.lengths.insert(hash, bytes.len());
            return Ok(());
        }
        for part in Recipe::decode(id, bytes)?.0 {
            if self.lengths.get(&part.place.pack).is_none_or(|length| *length < part.range().end) {
                return Err(format!("blob {id} needs blob {}, which is missing or damaged", pack_id(&part.place.pack)));
            }
        }
        Ok(())
    }
}
