//! OpenDocument workbooks, which store each cell both as it is shown and as its value.

use std::{collections::HashSet, ops::Range};

use quick_xml::events::BytesStart;

use super::{
    Archive, Layout, Node, attribute,
    sheet::{Sheet, figure},
    walk,
};

#[derive(Default)]
struct Cell {
    shown: String,
    number: Option<f64>,
    date: Option<String>,
    formula: Option<String>,
}

pub(super) fn text(archive: &mut Archive<'_>, layout: Layout) -> Result<String, String> {
    let (mut text, mut sheet, mut cell) = (String::new(), Sheet::default(), Cell::default());
    let (mut name, mut style, mut hidden_styles) = (String::new(), String::new(), HashSet::new());
    let (mut rows, mut columns, mut is_row_hidden) = (0..0, 0..0, false);
    let (mut is_in_paragraph, mut is_in_comment) = (false, false);
    walk(archive, "content.xml", |node| match node {
        Node::Open("annotation", _) => is_in_comment = true,
        Node::Close("annotation") => is_in_comment = false,
        _ if is_in_comment => {}
        Node::Open("style", element) => style = attribute(element, "name").unwrap_or_default(),
        Node::Open("table-properties", element) if attribute(element, "display") == Some(false) => {
            hidden_styles.insert(style.clone());
        }
        Node::Open("table", element) => {
            name = attribute(element, "name").unwrap_or_default();
            style = attribute(element, "style-name").unwrap_or_default();
            (rows, columns) = (0..0, 0..0);
        }
        Node::Open("table-column", element) => {
            columns = after(&columns, element, "number-columns-repeated");
            sheet.hidden_columns.extend(is_hidden(element).then(|| columns.clone()));
        }
        Node::Open("table-row", element) => {
            (rows, columns, is_row_hidden) = (after(&rows, element, "number-rows-repeated"), 0..0, is_hidden(element));
        }
        Node::Open("table-cell" | "covered-table-cell", element) => {
            columns = after(&columns, element, "number-columns-repeated");
            let (number, date) = (attribute(element, "value"), attribute(element, "date-value"));
            cell = Cell { shown: String::new(), number, date, formula: attribute(element, "formula") };
        }
        Node::Open(element @ ("p" | "s" | "tab" | "line-break"), _) => {
            is_in_paragraph |= element == "p";
            cell.shown.push(' ');
        }
        Node::Text(shown) if is_in_paragraph => cell.shown += shown,
        Node::Close("p") => is_in_paragraph = false,
        Node::Close("table-cell" | "covered-table-cell") => {
            let text = match std::mem::take(&mut cell) {
                Cell { date: Some(date), .. } => date.trim_end_matches("T00:00:00").replace('T', " "),
                Cell { number: Some(number), shown, .. } => figure(&shown, number),
                Cell { formula: Some(formula), shown, .. } if shown.is_empty() => formula.replacen("of:", "", 1),
                Cell { shown, .. } => shown.trim().into(),
            };
            for row in rows.clone().take_while(|_| !text.is_empty()) {
                sheet.hidden_rows.extend(is_row_hidden.then_some(row));
                if !columns.clone().all(|column| sheet.put((row, column), &text)) {
                    break;
                }
            }
        }
        Node::Close("table") => layout(std::mem::take(&mut sheet), &name, hidden_styles.contains(&style), &mut text),
        _ => {}
    })?;
    Ok(text)
}

/// The rows or columns that an element stands for.
fn after(before: &Range<u32>, element: &BytesStart<'_>, repeats: &str) -> Range<u32> {
    before.end..before.end.saturating_add(attribute(element, repeats).unwrap_or(1))
}

fn is_hidden(element: &BytesStart<'_>) -> bool {
    attribute::<String>(element, "visibility").is_some_and(|visibility| visibility != "visible")
}
