//! Sets of steps, a bit for each, so that a run's state stays small however long its workflow is.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct StepSet(Vec<u64>);

impl StepSet {
    pub fn insert(&mut self, step: usize) {
        self.0.resize(self.0.len().max(step / 64 + 1), 0);
        self.0[step / 64] |= 1 << (step % 64);
    }

    pub fn remove(&mut self, step: usize) {
        if let Some(word) = self.0.get_mut(step / 64) {
            *word &= !(1 << (step % 64));
        }
    }

    pub fn contains(&self, step: usize) -> bool {
        self.0.get(step / 64).is_some_and(|word| word >> (step % 64) & 1 == 1)
    }

    pub fn add_all(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The lowest step that is also in `other`.
    pub fn first_among(&self, other: &Self) -> Option<usize> {
        let shared = self.0.iter().zip(&other.0).map(|(word, other)| word & other);
        shared.enumerate().find(|(_, word)| *word != 0).map(|(at, word)| at * 64 + word.trailing_zeros() as usize)
    }
}
