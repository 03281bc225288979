//! A note as a workbook, whose figures are live formulas over its sourced inputs. All other text is stored as text.

use deskhand_events::{
    Refusal,
    note::{Edition, Figure, FigureKind, Input, Note},
    shorten,
};
use rust_decimal::{Decimal, prelude::ToPrimitive};
use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet, XlsxError};

use crate::{compose::calculation, page::Page, text};

/// A cell holds 32,767 UTF-16 units.
const CELL_CHARACTERS: usize = 16_000;

pub fn of(note: &Note, edition: &Edition, page: &Page) -> Result<Vec<u8>, Refusal> {
    write(note, edition, page)
        .map_err(|error| Refusal::invalid(format!("The workbook cannot be written: {error}. Export it as html.")))
}

fn write(note: &Note, edition: &Edition, page: &Page) -> Result<Vec<u8>, XlsxError> {
    let mut prose = Worksheet::new();
    prose.set_name("Note")?.set_column_width(0, 120)?;
    let (text, wrapped) = (text::plain(page), Format::new().set_text_wrap());
    let lines = text.lines().map(|line| Vec::from_iter(line.chars()));
    let cells = lines.flat_map(|line| Vec::from_iter(line.chunks(CELL_CHARACTERS).map(String::from_iter)));
    for (row, cell) in (0..).zip(cells) {
        prose.write_string_with_format(row, 0, cell, &wrapped)?;
    }

    let mut figures = sheet(
        "Figures",
        &[("As printed", 28), ("Value", 22), ("Unit", 12), ("Formula", 70), ("Now", 18), ("Why", 40)],
    )?;
    let mut inputs: Vec<&Input> = Vec::new();
    let calculated = edition.figures.iter().enumerate().filter(|(_, figure)| figure.kind != FigureKind::Quotation);
    for (row, (index, figure)) in (1..).zip(calculated) {
        let cells = figure.inputs.iter().map(|input| {
            let at = inputs.iter().position(|known| known.call == input.call).unwrap_or(inputs.len());
            inputs.extend((at == inputs.len()).then_some(input));
            format!("Inputs!$B${}", at + 2)
        });
        let live = calculation(figure).map(|formula| formula.with_calls(cells).replace("!=", "<>"));
        let live =
            Formula::new(live.map_err(|why| XlsxError::ParameterError(why.to_string()))?).set_result(result(figure));
        figures.write_string(row, 0, &figure.text)?.write_formula_with_format(
            row,
            1,
            live,
            &format(&figure.unit, &figure.text),
        )?;
        figures.write_row(row, 2, [&figure.unit, &figure.formula])?;
        if let Some(change) = note.changes.get(&index) {
            figures.write_row(row, 4, [&change.text, &change.cause])?;
        }
    }

    let columns = [
        ("Label", 40),
        ("Value", 22),
        ("Unit", 12),
        ("Period", 16),
        ("Source", 24),
        ("Filed", 12),
        ("Address", 40),
        ("Formula", 50),
    ];
    let mut sourced = sheet("Inputs", &columns)?;
    for (row, input) in (1..).zip(inputs) {
        let listed = |part: fn(&deskhand_events::note::Source) -> Option<String>| {
            let mut parts = Vec::from_iter(input.sources.iter().filter_map(part));
            parts.dedup();
            shorten(&parts.join("; "), CELL_CHARACTERS)
        };
        sourced.write_string(row, 0, listed(|source| Some(source.label.clone())))?;
        sourced.write_number_with_format(
            row,
            1,
            number(input.value),
            &format(&input.unit, &input.text).set_font_color("#0000FF"),
        )?;
        let (period, source) = (listed(|source| source.period.clone()), listed(|source| Some(source.source.clone())));
        let (filed, url) = (listed(|source| Some(source.filed?.to_string())), listed(|source| source.url.clone()));
        sourced.write_row(row, 2, [&input.unit, &period, &source, &filed, &url, &input.call])?;
    }

    let mut workbook = Workbook::new();
    [prose, figures, sourced].into_iter().for_each(|sheet| workbook.push_worksheet(sheet));
    workbook.save_to_buffer()
}

fn sheet(name: &str, columns: &[(&str, u16)]) -> Result<Worksheet, XlsxError> {
    let mut sheet = Worksheet::new();
    sheet.set_name(name)?.set_freeze_panes(1, 0)?;
    for (column, (heading, width)) in (0..).zip(columns) {
        sheet.set_column_width(column, *width)?.write_string_with_format(
            0,
            column,
            *heading,
            &Format::new().set_bold(),
        )?;
    }
    Ok(sheet)
}

fn number(value: Decimal) -> f64 {
    value.to_f64().unwrap_or_default()
}

/// For programs that show a workbook without calculating it.
fn result(figure: &Figure) -> String {
    if figure.unit == "boolean" {
        (!figure.value.is_zero()).to_string().to_uppercase()
    } else {
        number(figure.value).to_string()
    }
}

fn format(unit: &str, printed: &str) -> Format {
    Format::new().set_num_format(match unit {
        "boolean" => "General",
        _ if printed.contains('%') => "0.0%",
        "ratio" | "number" | "pure" => "0.00##",
        _ if unit.contains('/') => "#,##0.00",
        _ => "#,##0",
    })
}
