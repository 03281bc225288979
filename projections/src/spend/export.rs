//! A spend report as CSV.

use std::borrow::Cow;

use deskhand_events::{Credits, word};

use super::{SpendReport, Tokens, Totals};

const FIGURES: [&str; 7] =
    ["calls", "credits", "estimated_credits", "input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens"];

impl SpendReport {
    /// A header and one line for each row. Credits are exact, so the column adds up to the total.
    pub fn csv(&self) -> csv::Result<Vec<u8>> {
        let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
        writer.write_record(self.by.iter().map(word).chain(FIGURES.map(String::from)))?;
        for row in &self.rows {
            for dimension in &self.by {
                writer.write_field(&*as_text(row.key.get(dimension).and_then(Option::as_deref).unwrap_or_default()))?;
            }
            let Totals { calls, credits, estimated_credits, tokens: Tokens { input, output, cached, cache_write } } =
                row.totals;
            let tokens = [input, output, cached, cache_write].map(|count| count.to_string());
            writer.write_record(
                [calls.to_string(), exact(credits), exact(estimated_credits)].into_iter().chain(tokens),
            )?;
        }
        writer.into_inner().map_err(|error| error.into_error().into())
    }
}

fn exact(credits: Credits) -> String {
    let unit = Credits::whole(1).0;
    format!("{}.{:09}", credits.0 / unit, credits.0 % unit)
}

/// Puts an apostrophe before anything that could start a formula, also where another locale would start a new cell.
fn as_text(cell: &str) -> Cow<'_, str> {
    let starts_plainly = |text: &str| text.chars().next().is_none_or(char::is_alphanumeric);
    let pieces = || cell.split_inclusive([';', ',', '\t', '\r', '\n']);
    if pieces().all(starts_plainly) {
        return cell.into();
    }
    pieces().flat_map(|piece| [if starts_plainly(piece) { "" } else { "'" }, piece]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_can_start_a_formula() {
        for cell in ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "＝1"] {
            assert_eq!(as_text(cell), format!("'{cell}"));
        }
        assert_eq!(as_text("\t=1"), "'\t'=1");
        assert_eq!(as_text("A;=1"), "A;'=1");
        assert_eq!(["BRK.B", "2026-01-05", ""].map(as_text), ["BRK.B", "2026-01-05", ""]);
    }

    #[test]
    fn credits_lose_no_digit() {
        assert_eq!(exact(Credits(u64::MAX)), "18446744073.709551615");
        assert_eq!(exact(Credits(1)), "0.000000001");
    }
}
