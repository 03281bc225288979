//! What the header of a whole submission says of its filing.

use chrono::{NaiveDate, NaiveDateTime};
use deskhand_events::{market::calendar::ZONE, sources::Filing};

use super::{Accession, lists::known_at};

const MAX_HEADER_BYTES: usize = 20_000;

pub(super) fn filing(submission: &[u8], cik: u64, accession: Accession) -> Option<Filing> {
    let head = String::from_utf8_lossy(&submission[..submission.len().min(MAX_HEADER_BYTES)]);
    let field = |name: &str| Some(head.split_once(name)?.1.lines().next()?.trim().to_owned());
    let date = |name| NaiveDate::parse_from_str(&field(name)?, "%Y%m%d").ok();
    let filed = date("FILED AS OF DATE:")?;
    // Unlike those in a list, this time is always New York's.
    let accepted =
        field("<ACCEPTANCE-DATETIME>").and_then(|time| NaiveDateTime::parse_from_str(&time, "%Y%m%d%H%M%S").ok());
    let accepted = accepted.and_then(|time| time.and_local_timezone(ZONE).latest());
    Some(Filing {
        accession: accession.to_string(),
        cik,
        company: field("COMPANY CONFORMED NAME:")?,
        form: field("CONFORMED SUBMISSION TYPE:")?,
        period: date("CONFORMED PERIOD OF REPORT:"),
        filed,
        known_at: accepted.map_or_else(|| known_at(None, filed), |time| time.to_utc()),
        items: Vec::new(),
        document: field("<FILENAME>"),
    })
}
