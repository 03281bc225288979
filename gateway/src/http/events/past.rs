//! Finds a task's past in its own streams and its descendants', so that the rest of the log is never read.

use std::{collections::BTreeMap, ops::RangeInclusive};

use deskhand_events::{Position, StreamId, task::Task};
use deskhand_projections::{Pages, ViewError, Views};

/// The sequences of the records to read, in order. It knows one page of each stream at a time.
pub(super) struct Past {
    /// The last record of each page comes with the rest of its stream.
    known: BTreeMap<u64, Option<Pages>>,
    unsent: RangeInclusive<u64>,
}

impl Past {
    /// From the record `first` up to what the views have applied.
    pub async fn of(views: &Views, top: &StreamId, first: u64) -> Result<Self, ViewError> {
        // Taken first, so that the states name every child that has a record up to here.
        let applied = *views.progress().borrow();
        let mut past = Self { known: BTreeMap::new(), unsent: first..=applied };
        if past.unsent.is_empty() {
            return Ok(past);
        }
        // Reading it leaves the cursor where the search ended.
        past.known.insert(applied, None);
        let (mut streams, start) = (vec![top.clone()], Position::new(first, 0));
        while let Some(stream) = streams.pop() {
            let task = views.state::<Task>(&stream)?;
            streams.extend(task.children.all.keys().map(|child| StreamId::task(&top.project, *child)));
            if task.head.position >= start {
                past.learn(views.pages_near(&stream, start).await?).await?;
            }
        }
        Ok(past)
    }

    pub async fn next(&mut self) -> Result<Option<u64>, ViewError> {
        let Some((sequence, rest)) = self.known.pop_first() else { return Ok(None) };
        if let Some(pages) = rest {
            self.learn(pages).await?;
        }
        Ok(Some(sequence))
    }

    /// Takes in the stream's next page that has an unsent record.
    async fn learn(&mut self, mut pages: Pages) -> Result<(), ViewError> {
        while let Some(records) = pages.next().await? {
            let sequences = records.iter().map(|record| record.sequence);
            self.known.extend(sequences.filter(|at| self.unsent.contains(at)).map(|at| (at, None)));
            if let Some(last) = records.last().map(|last| last.sequence).filter(|last| last >= self.unsent.start()) {
                self.known.entry(last).and_modify(|rest| *rest = Some(pages));
                break;
            }
        }
        Ok(())
    }
}
