//! Destroys blobs whose packs others may share, and the packs of uploads that broke off.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use deskhand_events::BlobId;

use super::{Form, Recipe, Shelf, get, pack_id, packing::sweep_of, write_packs};
use crate::LogError;

const NUMBER: &str = "sweeps";

pub(super) async fn latest(shelf: &dyn Shelf) -> Result<u64, LogError> {
    Ok(shelf.value(NUMBER).await?.and_then(|number| number.parse().ok()).unwrap_or(0))
}

/// At random, since a restored log holds packs of numbers that it has not counted.
async fn renumber(shelf: &dyn Shelf) -> Result<u64, LogError> {
    let number = fastrand::u64(1..);
    shelf.set_value(NUMBER, &number.to_string(), false).await.map(|()| number)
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
    let (sweep, mut packs) = (renumber(&*shelf).await?, HashSet::from_iter(doomed.iter().cloned()));
    for id in &doomed {
        packs.extend(packs_of(&*shelf, id).await?.into_iter().filter(|pack| !named.contains(pack)));
    }
    shelf.finish_writes().await?;
    let (recipes, wholes): (Vec<_>, Vec<_>) = shelf.list().await?.into_iter().partition(|it| it.0 == Form::Recipe);
    let mut spared = HashSet::new();
    for (_, id) in recipes.into_iter().filter(|(_, id)| !doomed.contains(id)) {
        let mut own = packs_of(&*shelf, &id).await?;
        if !own.is_disjoint(&packs)
            && let Some(bytes) = get(shelf.clone(), &id).await?
        {
            // A pack that comes out the same again holds nothing but this blob's bytes.
            shelf.write(write_packs(&*shelf, &bytes, sweep).await?.stored_as(&id)).await?;
            own = packs_of(&*shelf, &id).await?;
        }
        spared.extend(own);
    }
    // An upload that broke off may have packed the same content in another way. One that is still under way, and began
    // before this sweep, will start again.
    for (_, id) in wholes.into_iter().filter(|(_, id)| !named.contains(id) && !spared.contains(id)) {
        if shelf.read(Form::Whole, &id).await?.and_then(|bytes| sweep_of(&bytes)).is_some_and(|its| its != sweep) {
            packs.insert(id);
        }
    }
    for pack in packs.difference(&spared) {
        shelf.remove(Form::Whole, pack).await?;
    }
    for id in &doomed {
        shelf.remove(Form::Recipe, id).await?;
    }
    renumber(&*shelf).await.map(drop)
}
