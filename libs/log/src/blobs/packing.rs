//! Cuts a blob into chunks, and gathers those that are new into packs.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use deskhand_events::BlobId;
use fastcdc::v2020::FastCDC;
use sha2::{Digest, Sha256};

use super::{
    Form, Hash, Place, StoredBlob, pack_id,
    recipe::{Part, Recipe},
};

/// Smaller chunks make an edit store less, and its recipe more. Other sizes would read the same, and share less.
const MIN_CHUNK_BYTES: usize = 2 << 10;
const USUAL_CHUNK_BYTES: usize = 8 << 10;
const MAX_CHUNK_BYTES: usize = 32 << 10;
/// A pack is written and read in one go, so a large blob takes hundreds of requests, not one for each chunk.
pub(super) const PACK_BYTES: usize = 256 << 10;
const MARK: &[u8; 8] = b"\0dh-pack";

pub(super) struct Chunk {
    pub hash: Hash,
    range: Range<usize>,
}

/// `sweep` goes into each hash, so the index finds no chunk from before it.
pub(super) fn cut(bytes: &[u8], sweep: u64) -> Vec<Chunk> {
    let chunks = FastCDC::new(bytes, MIN_CHUNK_BYTES, USUAL_CHUNK_BYTES, MAX_CHUNK_BYTES);
    let ranges = chunks.map(|chunk| chunk.offset..chunk.offset + chunk.length);
    let hash = |range: Range<usize>| Sha256::new().chain_update(sweep.to_be_bytes()).chain_update(&bytes[range]);
    ranges.map(|range| Chunk { hash: hash(range.clone()).finalize().into(), range }).collect()
}

/// Ends each pack that is not a blob of its own, so one written during a sweep never equals one that it destroys.
fn trailer(sweep: u64) -> Vec<u8> {
    [*MARK, sweep.to_be_bytes()].concat()
}

/// The sweep under which these bytes were packed, if they are a pack.
pub(super) fn sweep_of(bytes: &[u8]) -> Option<u64> {
    let (rest, sweep) = bytes.split_last_chunk()?;
    rest.ends_with(MARK).then(|| u64::from_be_bytes(*sweep))
}

/// It holds no bytes, so that a blob is never in memory twice.
pub(super) struct Pack {
    pub id: BlobId,
    ranges: Vec<Range<usize>>,
    trailer: Vec<u8>,
}

impl Pack {
    pub fn gather(self, blob: &[u8]) -> StoredBlob {
        let chunks = Vec::from_iter(self.ranges.into_iter().map(|range| &blob[range]).chain([&*self.trailer]));
        StoredBlob { form: Form::Whole, id: self.id, bytes: chunks.concat().into() }
    }
}

/// What has to be written for one blob.
#[derive(Default)]
pub(super) struct Packing {
    pub packs: Vec<Pack>,
    pub new_chunks: Vec<(Hash, Place)>,
    pub recipe: Recipe,
}

impl Packing {
    pub fn of(blob: &[u8], chunks: &[Chunk], mut places: HashMap<Hash, Place>, sweep: u64) -> Self {
        let (mut packing, mut seen) = (Self::default(), HashSet::new());
        let mut new = chunks.iter().filter(|it| !places.contains_key(&it.hash) && seen.insert(it.hash)).peekable();
        while new.peek().is_some() {
            let (mut members, mut length) = (Vec::new(), 0);
            while let Some(chunk) = new.next_if(|chunk| length + chunk.range.len() <= PACK_BYTES) {
                members.push((chunk, length as u32));
                length += chunk.range.len();
            }
            packing.add_pack(blob, &members, if length == blob.len() { Vec::new() } else { trailer(sweep) });
        }
        places.extend(packing.new_chunks.iter().copied());
        for chunk in chunks {
            packing.recipe.push(Part { place: places[&chunk.hash], length: chunk.range.len() as u32 });
        }
        packing
    }

    fn add_pack(&mut self, blob: &[u8], members: &[(&Chunk, u32)], trailer: Vec<u8>) {
        let ranges = Vec::from_iter(members.iter().map(|(chunk, _)| chunk.range.clone()));
        let hash = ranges.iter().fold(Sha256::new(), |hash, range| hash.chain_update(&blob[range.clone()]));
        let pack = hash.chain_update(&trailer).finalize().into();
        self.new_chunks.extend(members.iter().map(|&(chunk, offset)| (chunk.hash, Place { pack, offset })));
        self.packs.push(Pack { id: pack_id(&pack), ranges, trailer });
    }
}
