//! Lists, a page at a time.

use std::{fmt::Display, str::FromStr};

use deskhand_events::Refusal;
use serde::Deserialize;
use utoipa::{IntoParams, openapi::path::Parameter};

use super::{Extract, Incoming, Page, Problem, Query};

const DEFAULT_LIMIT: usize = 100;

/// Which page is wanted.
#[derive(Deserialize, IntoParams)]
pub struct Paging {
    /// The most items to give.
    #[serde(default = "default_limit")]
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: usize,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

fn default_limit() -> usize {
    DEFAULT_LIMIT
}

impl Paging {
    pub const MAX_LIMIT: usize = 1000;

    pub fn checked(self) -> Result<Self, Refusal> {
        if !(1..=Self::MAX_LIMIT).contains(&self.limit) {
            return Err(Refusal::invalid(format!("limit must be from 1 to {}.", Self::MAX_LIMIT)));
        }
        Ok(self)
    }

    pub fn cursor<K: FromStr>(&self) -> Result<Option<K>, Refusal> {
        let bad = |_| Refusal::invalid("This cursor is not one of this list's. Pass the `next` of the page before.");
        self.cursor.as_deref().map(str::parse).transpose().map_err(bad)
    }

    /// A page of the items that follow the cursor. Fetch one more than `limit`, to tell whether there is a next page.
    pub fn page<T, K: Display>(&self, items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Page<T> {
        let mut rest = items.into_iter();
        let items: Vec<_> = rest.by_ref().take(self.limit).collect();
        let next = rest.next().and(items.last()).map(key);
        Page::new(items, next)
    }

    /// A page of a whole list that is sorted by `key`.
    pub fn slice<T, K: Display + FromStr + Ord>(
        &self,
        sorted: impl IntoIterator<Item = T>,
        key: impl Fn(&T) -> K,
    ) -> Result<Page<T>, Refusal> {
        let after = self.cursor::<K>()?;
        let seen = |item: &T| after.as_ref().is_some_and(|after| key(item) <= *after);
        Ok(self.page(sorted.into_iter().skip_while(seen), &key))
    }

    /// A page of a whole list that has an order but no key.
    pub fn by_place<T>(&self, items: Vec<T>) -> Result<Page<T>, Refusal> {
        Ok(self.slice(items.into_iter().enumerate(), |(place, _)| *place)?.map(|(_, item)| item))
    }
}

impl Extract for Paging {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let Query(paging) = Query::<Self>::extract(incoming).await?;
        Ok(paging.checked()?)
    }

    fn parameters() -> Vec<Parameter> {
        Query::<Self>::parameters()
    }
}
