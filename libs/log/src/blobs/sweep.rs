//! Destroys blobs whose packs others may share.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use deskhand_events::BlobId;

use super::{Form, Recipe, Shelf, get, pack_id, write_packs};
use crate::LogError;

const COUNT: &str = "sweeps";

pub(super) async fn latest(shelf: &dyn Shelf) -> Result<u64, LogError> {
    Ok(shelf.value(COUNT).await?.and_then(|count| count.parse().ok()).unwrap_or(0))
}

async fn count_one(shelf: &dyn Shelf) -> Result<u64, LogError> {
    let count = latest(shelf).await? + 1;
    shelf.set_value(COUNT, &count.to_string(), false).await.map(|()| count)
}

async fn packs_of(shelf: &dyn Shelf, id: &BlobId) -> Result<HashSet<BlobId>, LogError> {
    let Some(stored) = shelf.read(Form::Recipe, id).await? else { return Ok(HashSet::new()) };
    let recipe = Recipe::decode(id, &stored).map_err(LogError::Damaged)?;
    Ok(recipe.0.iter().map(|part| pack_id(&part.place.pack)).collect())
}

/// Spares whatever is `named`. It can break off anywhere and be run again, since the recipes go last.
pub(crate) async fn destroy(
    shelf: Arc<dyn Shelf>,
    mut doomed: BTreeSet<BlobId>,
    named: &HashSet<BlobId>,
) -> Result<(), LogError> {
    doomed.retain(|id| !named.contains(id));
    if doomed.is_empty() {
        return Ok(());
    }
    let (sweep, mut packs) = (count_one(&*shelf).await?, HashSet::from_iter(doomed.iter().cloned()));
    for id in &doomed {
        packs.extend(packs_of(&*shelf, id).await?.into_iter().filter(|pack| !named.contains(pack)));
    }
    let mut spared = HashSet::new();
    for (form, id) in shelf.list().await? {
        if form == Form::Recipe
            && !doomed.contains(&id)
            && !packs_of(&*shelf, &id).await?.is_disjoint(&packs)
            && let Some(bytes) = get(shelf.clone(), &id).await?
        {
            // A pack that comes out the same again holds nothing but this blob's bytes.
            shelf.write(write_packs(&*shelf, &bytes, sweep).await?.stored_as(&id)).await?;
            spared.extend(packs_of(&*shelf, &id).await?);
        }
    }
    for pack in packs.difference(&spared) {
        shelf.remove(Form::Whole, pack).await?;
    }
    for id in &doomed {
        shelf.remove(Form::Recipe, id).await?;
    }
    count_one(&*shelf).await.map(drop)
}
