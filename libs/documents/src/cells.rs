//! A spreadsheet's cells by their addresses.

use std::collections::BTreeMap;

use super::{MAX_TEXT_BYTES, formats::Format, reader, text};

/// Rows and columns count from 0.
pub type Cells = BTreeMap<(u32, u32), String>;

/// Each sheet's name and cells. A number reads as it is shown, followed by ` [=VALUE]` if that is not all of it.
/// A CSV file is one sheet with no name.
pub async fn sheets(path: &str, bytes: Vec<u8>) -> Result<Vec<(String, Cells)>, String> {
    if Format::of(&bytes) != Some(Format::Office) {
        let is_csv = path.to_ascii_lowercase().ends_with(".csv") && bytes.len() <= MAX_TEXT_BYTES;
        let sheet = tokio::task::spawn_blocking(move || csv(&bytes).filter(|_| is_csv)).await.ok().flatten();
        return Ok(vec![(
            String::new(),
            sheet
                .ok_or("it is not a workbook, or a CSV file with commas between its cells. Save it as one of those")?,
        )]);
    }
    let listing = reader::read(Format::Cells, bytes).await?;
    if listing.len() > MAX_TEXT_BYTES {
        return Err("it has too many cells. Save the sheet that you need as a file of its own".into());
    }
    tokio::task::spawn_blocking(move || from_listing(&listing)).await.map_err(|error| error.to_string())
}

fn from_listing(listing: &str) -> Vec<(String, Cells)> {
    let mut sheets: Vec<(String, Cells)> = Vec::new();
    for line in listing.lines() {
        match (&line.splitn(3, '\t').collect::<Vec<_>>()[..], sheets.last_mut()) {
            (["sheet", name], _) => sheets.push(((*name).into(), Cells::new())),
            ([row, column, text], Some((_, cells))) => {
                cells.extend(row.parse().ok().zip(column.parse().ok()).map(|place| (place, (*text).into())));
            }
            _ => {}
        }
    }
    sheets
}

/// Where semicolons part the cells, a comma is a decimal point, and `1,500` would be misread.
fn csv(bytes: &[u8]) -> Option<Cells> {
    let text = text::decode(bytes, None)?.text;
    // Such a file often has decimal commas, so 1,500 could mean either.
    let has_other_separator =
        |line: &str| line.contains('\t') || line.matches(';').count() >= line.matches(',').count().max(1);
    if text.lines().take(5).any(has_other_separator) {
        return None;
    }
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut cells, mut row) = (Cells::new(), 0);
    for record in reader.records() {
        let record = record.ok()?;
        // The reader skips empty lines, which a spreadsheet counts as rows.
        let (before, rest) = text.split_at_checked(usize::try_from(record.position()?.byte()).ok()?)?;
        let gap = &rest[..rest.len() - rest.trim_start_matches(['\r', '\n']).len()];
        row += gap.matches('\n').count() as u32 - u32::from(before.ends_with('\r') && gap.starts_with('\n'));
        cells.extend(
            (0..).zip(&record).filter(|(_, cell)| !cell.is_empty()).map(|(column, cell)| ((row, column), cell.into())),
        );
        row += 1;
    }
    Some(cells)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_csv_files_rows_are_numbered_as_a_spreadsheet_numbers_them() {
        for end in ["\n", "\r\n"] {
            let cells = super::csv(["\"two\nlines\",1", "", "", "b,\"1,500\"", "c"].join(end).as_bytes()).unwrap();
            assert_eq!([&cells[&(0, 1)], &cells[&(3, 1)], &cells[&(4, 0)]], ["1", "1,500", "c"]);
        }
        assert!(super::csv(b"a;1,500").is_none() && super::csv(b"a\t1,500").is_none());
    }
}
