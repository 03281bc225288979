//! A workbook's sheets as CSV, so that one reader serves both.

use deskhand_documents::{Cells, sheets};

/// A sheet with a stray cell far out would be mostly commas.
const MAX_CELLS: u64 = 50_000_000;

pub(super) fn is_one(bytes: &[u8]) -> bool {
    matches!(bytes, [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..])
}

/// What `read` makes of the first sheet that it can read, with a note if there are others. Or else its first error.
pub(super) async fn first_readable<T>(
    bytes: Vec<u8>,
    read: impl Fn(String) -> Result<T, String>,
) -> Result<(T, Option<String>), String> {
    let mut sheets = sheets("", bytes).await.map_err(|cause| format!("{cause}."))?;
    sheets.retain(|(_, cells)| !cells.is_empty());
    let mut first_error = None;
    for (name, cells) in &sheets {
        match as_csv(cells).and_then(&read) {
            Ok(found) => return Ok((found, (sheets.len() > 1).then(|| format!("Only the sheet {name:?} was read.")))),
            Err(cause) => drop(first_error.get_or_insert(cause)),
        }
    }
    Err(first_error.unwrap_or_else(|| "it is empty. Export it again.".into()))
}

/// Each row is on the line of its number, and each number has its whole value.
fn as_csv(cells: &Cells) -> Result<String, String> {
    let (rows, columns) = cells.keys().fold((0, 0), |(rows, columns), at| (rows.max(at.0), columns.max(at.1)));
    if (u64::from(rows) + 1) * (u64::from(columns) + 1) > MAX_CELLS {
        return Err("it has too many rows and columns. Save the table as a sheet of its own.".into());
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in 0..=rows {
        let value = |column| {
            let shown = cells.get(&(row, column)).map_or("", String::as_str);
            shown.rsplit_once("[=").and_then(|(_, value)| value.strip_suffix(']')).unwrap_or(shown)
        };
        writer.write_record((0..=columns).map(value)).map_err(|error| format!("{error}."))?;
    }
    Ok(String::from_utf8_lossy(&writer.into_inner().map_err(|error| format!("{error}."))?).into())
}
