//! A company's filings, a document's sections, and search.

use chrono::{DateTime, NaiveDate, Utc};
use deskhand_events::sources::Filing;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct WhichFilings {
    pub ticker: String,
    /// Separated by commas, as in `10-K,10-Q`. The default is periodic and current reports, and proxies.
    pub forms: Option<String>,
    /// Reach back at least to this date. The default is two years.
    pub since: Option<NaiveDate>,
    /// Leave out what was filed later.
    pub as_of: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ListedFiling {
    /// Its name in `sections` and in formulas: the accession number.
    pub source: String,
    #[serde(flatten)]
    pub filing: Filing,
    /// EDGAR cannot be reached, and the list is from then.
    pub stale_since: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct WhichSource {
    /// An accession number, the path of a project file, or a URL that a task fetched.
    pub source: String,
    /// Refuse a filing that was made later.
    pub as_of: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ListedSection {
    /// An item, such as `1A`, or in a 10-Q `II.1A`; an exhibit, such as `EX-99.1`; or `all`.
    pub id: String,
    pub title: String,
    pub characters: usize,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct WhichPart {
    /// Only this part, as a search hit names it, or a range such as `3-5`.
    pub part: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SectionText {
    pub id: String,
    pub title: String,
    /// A heading is a line that starts with `#`. A table's row is a line with ` | ` between its cells.
    pub text: String,
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct SearchQuery {
    /// A few words.
    pub q: String,
    /// The most passages to give.
    #[param(minimum = 1, maximum = 100, default = 20)]
    pub limit: Option<usize>,
    /// Leave out filings that were made later.
    pub as_of: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SearchHits {
    /// The best first.
    pub items: Vec<SearchHit>,
    /// How many documents were not searched, because they are still being taken in.
    pub pending: usize,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SearchHit {
    /// An accession number, a file's path, or `note:` and a note's id.
    pub source: String,
    /// For a filing: its company, form and dates.
    pub title: Option<String>,
    /// With `part`, where to read on.
    pub section: String,
    pub part: u32,
    /// What it stands under, if anything.
    pub heading: Option<String>,
    pub passage: String,
}

/// The path of a section's text, below its project.
pub fn section_path(source: String, section: &str, part: Option<String>) -> String {
    let part = part.map(|part| format!("&part={}", crate::escape(&part))).unwrap_or_default();
    format!("sections/{}{}{part}", crate::escape(section), crate::query(&WhichSource { source, as_of: None }))
}
