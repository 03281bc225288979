//! What a figure can rest on besides a project's files: filings, and pages that tasks fetched.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::BlobId;

/// Insiders' trades and banks' price sheets are nine tenths of a company's list, and are data more than prose.
const UNLISTED_FORMS: [&str; 6] = ["3", "4", "5", "144", "424B2", "FWP"];

pub fn is_listed_form(form: &str) -> bool {
    !UNLISTED_FORMS.contains(&form.trim().trim_end_matches("/A"))
}

/// A form takes in its amendments and variants, as `10-K` does `10-K/A` and `10-K405`.
pub fn is_form(form: &str, wanted: &str) -> bool {
    let plain = |form: &str| form.to_ascii_uppercase().replace([' ', '-'], "");
    plain(form).starts_with(&plain(if wanted.eq_ignore_ascii_case("proxy") { "DEF 14A" } else { wanted }))
}

/// An outside document, whole, as it was when it was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptSource {
    /// An accession number, a URL, or a name that starts with `sec:`.
    pub source: String,
    pub blob: BlobId,
    pub bytes: u64,
    pub media_type: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filing: Option<Filing>,
}

/// One entry of a company's list at the SEC.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = SecFiling)]
pub struct Filing {
    /// As in `0000320193-24-000123`. It is the filing's name as a source.
    pub accession: String,
    pub cik: u64,
    pub company: String,
    pub form: String,
    /// The last day that it reports on.
    pub period: Option<NaiveDate>,
    pub filed: NaiveDate,
    /// When it became public, or later if EDGAR leaves that in doubt.
    pub known_at: DateTime<Utc>,
    /// What an 8-K reports, as in `2.02`.
    pub items: Vec<String>,
    /// The file name of its main document. Filings from before 2001 have none.
    pub document: Option<String>,
}

impl Filing {
    /// An 8-K or a 6-K is a cover for its exhibits.
    pub fn is_current_report(&self) -> bool {
        self.form.starts_with("8-K") || self.form.starts_with("6-K")
    }

    /// For people and models, as in `Apple Inc. 10-K for 2024-09-28, filed 2024-11-01`.
    pub fn title(&self) -> String {
        let period = self.period.map(|period| format!(" for {period}")).unwrap_or_default();
        format!("{} {}{period}, filed {}", self.company, self.form, self.filed)
    }
}
