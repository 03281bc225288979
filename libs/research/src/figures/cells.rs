//! `cell()`: one cell of an uploaded spreadsheet.

use super::memory::Sheets;
use crate::{
    facts::{NoFigure, refuse},
    formula::Cell,
};

pub(super) fn find(sheets: &Sheets, sheet: &str, address: &str, hash: String) -> Result<Cell, NoFigure> {
    let Some((_, cells)) = sheets.iter().find(|(name, _)| name.is_empty() || name.trim().eq_ignore_ascii_case(sheet))
    else {
        let names = Vec::from_iter(sheets.iter().map(|(name, _)| format!("{name:?}"))).join(", ");
        return refuse(format!("There is no sheet {sheet:?}. The sheets: {names}."));
    };
    let Some((row, column)) = place(address) else {
        return refuse(format!("{address:?} is not a cell. Write one cell, such as B7."));
    };
    let text = cells.get(&(row, column)).map_or("", String::as_str);
    let (shown, value) = match text.strip_suffix(']').and_then(|text| text.rsplit_once("[=")) {
        Some((shown, exact)) => (shown.trim(), exact.parse().ok()),
        None => (text, None),
    };
    let label =
        cells.range((row, 0)..(row, column)).map(|(_, text)| text).find(|text| text.contains(char::is_alphabetic));
    Ok(Cell {
        value,
        shown: shown.into(),
        label: label.map(|label| deskhand_events::shorten(label, 120).to_string()),
        hash,
    })
}

/// `B7` is row 6 and column 1.
fn place(address: &str) -> Option<(u32, u32)> {
    let address = address.replace('$', "").to_ascii_uppercase();
    let (letters, digits) =
        address.split_at(address.find(|next: char| !next.is_ascii_uppercase()).filter(|at| (1..=3).contains(at))?);
    let column = letters.bytes().fold(0, |column, letter| column * 26 + u32::from(letter - b'A') + 1);
    Some((digits.parse::<u32>().ok()?.checked_sub(1)?, column - 1))
}
