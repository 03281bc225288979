//! Excel's workbooks: xlsx, xlsb and xls.

use std::{collections::HashMap, error::Error, io::Cursor};

use calamine::{Data, Reader, SheetType, SheetVisible, Sheets};
use chrono::NaiveTime;
use ssfmt::FormatOptions;

use super::{
    Archive, Layout, Node, attribute,
    sheet::{Sheet, exact, figure},
    walk,
};

const UNKNOWN: &str = "it is damaged, needs a password, or is not an xlsx, xlsb, xls, ods or docx file. \
    Save it as xlsx or docx, or unpack it if it is an archive";
const VALUES_ONLY: &str = "[From xls and xlsb files, only values are read: 5% is 0.05, and hidden rows and columns \
    are not marked. Save the file as xlsx to see both.]\n";

pub(super) fn text(bytes: &[u8], archive: Option<Archive<'_>>, layout: Layout) -> Result<String, String> {
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| UNKNOWN)?;
    let mut archive = archive.filter(|_| matches!(book, Sheets::Xlsx(_)));
    let mut text = String::from(if archive.is_some() { "" } else { VALUES_ONLY });
    for about in book.sheets_metadata().to_vec() {
        let mut sheet = Sheet::default();
        let read = match about.typ {
            SheetType::WorkSheet => read_cells(&mut book, &about.name, &mut sheet),
            _ => Ok(()),
        };
        let marked = archive.as_mut().map_or(Ok(()), |archive| mark_hidden(archive, &about.name, &mut sheet));
        layout(sheet, &about.name, about.visible != SheetVisible::Visible, &mut text);
        if let Err(error) = read {
            text += &format!("[The rest of this sheet cannot be read: {error}.]\n");
        } else if let Err(why) = marked {
            text += &format!("[Hidden rows and columns are not marked, as {why}.]\n");
        }
    }
    Ok(text)
}

/// A program that writes a formula often stores no result for it, and a blank would mislead. So formulas fill blanks.
fn read_cells(book: &mut Sheets<Cursor<&[u8]>>, name: &str, sheet: &mut Sheet) -> Result<(), Box<dyn Error>> {
    match book {
        Sheets::Xlsx(book) => {
            let mut cells = book.worksheet_cells_reader(name)?;
            while let Some((cell, style)) = cells.next_cell_with_style_id()? {
                let format = cells.styles().get(style).and_then(|style| style.number_format.as_ref());
                let text = cell_text(&cell.get_value().clone().into(), format.map(|format| &*format.format_code));
                if !sheet.put(cell.get_position(), &text) {
                    return Ok(());
                }
            }
            drop(cells);
            let mut cells = book.worksheet_cells_reader(name)?;
            while let Some(cell) = cells.next_cell_with_formula()? {
                let formula = cell.formula.filter(|_| cell.value == calamine::DataRef::Empty);
                if formula.is_some_and(|formula| !sheet.put(cell.pos, &format!("={formula}"))) {
                    break;
                }
            }
        }
        Sheets::Xlsb(book) => {
            let mut cells = book.worksheet_cells_reader(name)?;
            while let Some(cell) = cells.next_cell()?
                && sheet.put(cell.get_position(), &cell_text(&cell.get_value().clone().into(), None))
            {}
        }
        _ => {
            let cells = book.worksheet_range(name)?;
            let (top, left) = cells.start().unwrap_or_default();
            for (row, column, cell) in cells.used_cells() {
                sheet.put((top + row as u32, left + column as u32), &cell_text(cell, None));
            }
        }
    }
    Ok(())
}

/// Dates are ISO whatever their format, since 01/02/24 can be read in three ways.
fn cell_text(cell: &Data, format: Option<&str>) -> String {
    match cell {
        Data::Float(number) => {
            // The formatter's digits are wrong for numbers that outgrow its integers.
            let format = format.filter(|format| !format.eq_ignore_ascii_case("general") && number.abs() < 1e15);
            let shown = format.and_then(|format| ssfmt::format(*number, format, &FormatOptions::default()).ok());
            shown.map_or_else(|| exact(*number).to_string(), |shown| figure(&shown, *number))
        }
        Data::DateTime(time) if time.is_duration() => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            let (sign, seconds) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
            format!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(time) => match time.as_datetime() {
            Some(moment) if time.as_f64() < 1.0 => moment.time().to_string(),
            Some(moment) if moment.time() == NaiveTime::MIN => moment.date().to_string(),
            Some(moment) => moment.to_string(),
            None => time.as_f64().to_string(),
        },
        other => other.to_string(),
    }
}

/// The library that reads the cells does not tell which rows and columns are hidden.
fn mark_hidden(archive: &mut Archive<'_>, name: &str, sheet: &mut Sheet) -> Result<(), String> {
    let mut index = |part, key, value| {
        let mut found = HashMap::<String, String>::new();
        let walked = walk(archive, part, |node| {
            if let Node::Open(_, element) = node {
                found.extend(attribute(element, key).zip(attribute(element, value)));
            }
        });
        walked.map(|()| found)
    };
    let (ids, targets) =
        (index("xl/workbook.xml", "name", "id")?, index("xl/_rels/workbook.xml.rels", "Id", "Target")?);
    let target = ids.get(name).and_then(|id| targets.get(id)).ok_or("the sheet is not listed")?;
    let part = target.strip_prefix('/').map_or_else(|| format!("xl/{target}"), String::from);
    let mut row = 0_u32;
    walk(archive, &part, |node| {
        let Node::Open(name @ ("row" | "col"), element) = node else { return };
        let is_hidden = matches!(attribute::<String>(element, "hidden").as_deref(), Some("1" | "true"))
            || attribute(element, if name == "row" { "ht" } else { "width" }) == Some(0.0);
        if name == "row" {
            row = attribute(element, "r").unwrap_or(row.saturating_add(1));
            sheet.hidden_rows.extend(row.checked_sub(1).filter(|_| is_hidden));
        } else if is_hidden && let Some((first, last)) = attribute::<u32>(element, "min").zip(attribute(element, "max"))
        {
            sheet.hidden_columns.push(first.saturating_sub(1)..last);
        }
    })
}
