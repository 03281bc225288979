//! Reads an event back from the log, so that tables can hold its position in place of its text.

use std::sync::Arc;

use deskhand_events::{Position, Record};
use deskhand_log::LogError;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;

use crate::{ViewError, Views};

const READS_AT_ONCE: usize = 16;

impl Views {
    pub(crate) async fn records_at(&self, positions: Vec<Position>) -> Result<Vec<Arc<Record>>, ViewError> {
        stream::iter(positions).map(|position| self.record_at(position)).buffered(READS_AT_ONCE).try_collect().await
    }

    pub(crate) async fn record_at(&self, position: Position) -> Result<Arc<Record>, ViewError> {
        let found = self.log().read_all(position.sequence().saturating_sub(1), 1).await?.pop();
        found.filter(|record| record.sequence == position.sequence()).ok_or_else(|| missing(position))
    }
}

pub(crate) fn event_at<E: DeserializeOwned>(record: &Record, position: Position) -> Result<E, ViewError> {
    let mut events = record.events::<E>()?.into_iter().enumerate();
    events
        .find(|(index, _)| record.position(*index) == position)
        .map(|(_, event)| event)
        .ok_or_else(|| missing(position))
}

pub(crate) fn missing(position: Position) -> ViewError {
    LogError::Damaged(format!("the event at position {position} is no longer there")).into()
}
