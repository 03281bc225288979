//! One page of a list.

/// Some items, and the cursor that gives those after them.
#[derive(Debug)]
pub struct Slice<T> {
    pub items: Vec<T>,
    pub next: Option<u64>,
}

impl<T> Slice<T> {
    /// Takes items with their cursors. One more than `limit` shows that there is a next page.
    pub(crate) fn cut(mut keyed: Vec<(u64, T)>, limit: usize) -> Self {
        let has_more = keyed.len() > limit;
        keyed.truncate(limit);
        let next = keyed.last().filter(|_| has_more).map(|(cursor, _)| *cursor);
        Self { items: keyed.into_iter().map(|(_, item)| item).collect(), next }
    }
}

/// The `LIMIT` that fetches what [`Slice::cut`] needs.
pub(crate) fn one_more(limit: usize) -> i64 {
    i64::try_from(limit).map_or(i64::MAX, |limit| limit.saturating_add(1))
}
