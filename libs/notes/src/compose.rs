//! Evaluates a draft's formulas, and finds all that keeps it from being published.

use std::fmt;

use deskhand_events::{
    Code, Refusal,
    note::{Edition, Exhibit, Figure, FigureKind, Piece, Written},
    shorten,
};
use deskhand_research::{
    facts::NoFigure,
    formula::{Evaluator, Formula, Look, Style},
};
use rust_decimal::Decimal;

use crate::{
    bare::{self, Typed},
    draft::{Draft, Slot, slots},
    layout::{self, Span},
    markdown::{escape, is_slot, slot_mark},
};

const MAX_FIGURES: usize = 500;
const MAX_PRINTED_TITLE: usize = 200;
const FAULTS_LISTED: usize = 200;

pub struct Proof {
    /// With faults, a formula that failed stands in it as it was typed.
    pub edition: Edition,
    pub faults: Vec<Fault>,
}

pub struct Fault {
    /// From 1, or 0 for the title.
    pub line: usize,
    pub text: String,
    /// A source was out of reach.
    may_pass: bool,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(out, "Title: {}", self.text),
            line => write!(out, "Line {line}: {}", self.text),
        }
    }
}

impl Proof {
    /// The edition, or a refusal that lists every fault.
    pub fn accept(self) -> Result<Edition, Refusal> {
        if self.faults.is_empty() {
            return Ok(self.edition);
        }
        let mut lines = Vec::from_iter(self.faults.iter().take(FAULTS_LISTED).map(Fault::to_string));
        lines.extend(
            (self.faults.len() > FAULTS_LISTED).then(|| format!("And {} more.", self.faults.len() - FAULTS_LISTED)),
        );
        let code = if self.faults.iter().all(|fault| fault.may_pass) { Code::Unavailable } else { Code::NoteRefused };
        Err(Refusal::new(code, format!("The note was not published.\n{}", lines.join("\n"))))
    }
}

pub fn compose(evaluator: &mut Evaluator<'_>, draft: Draft, is_backdated: bool) -> Proof {
    let as_of = evaluator.as_of;
    let mut composer = Composer { evaluator, figures: Vec::new(), faults: Vec::new() };
    let written_title = composer.title(draft.title);
    let body = composer.body(draft.body, draft.lines_before);
    let title = printed(&written_title, &composer.figures, str::to_owned);
    if composer.faults.is_empty()
        && let Err(refusal) = Refusal::check_text("It", &title, MAX_PRINTED_TITLE)
    {
        composer.fault(0, refusal.detail);
    }
    let Composer { figures, mut faults, .. } = composer;
    faults.sort_by_key(|fault| fault.line);
    let text = printed(&body, &figures, escape);
    Proof { edition: Edition { title, text, written_title, body, as_of, is_backdated, figures }, faults }
}

pub(crate) fn refuse<T>(why: impl Into<String>) -> Result<T, NoFigure> {
    Err(NoFigure::Refused(why.into()))
}

pub(crate) struct Composer<'a, 'b> {
    pub evaluator: &'a mut Evaluator<'b>,
    pub figures: Vec<Figure>,
    faults: Vec<Fault>,
}

impl Composer<'_, '_> {
    fn fault(&mut self, line: usize, text: String) {
        self.faults.push(Fault { line, text, may_pass: false });
    }

    fn title(&mut self, text: String) -> Written {
        let (mut plain, mut from) = (String::new(), 0);
        for Slot { place, .. } in slots(&text) {
            plain.extend(text[from..place.start].chars().filter(|it| !is_slot(*it)).chain([slot_mark(0)]));
            from = place.end;
        }
        plain += &text[from..];
        bare::in_passage(&[Span::plain(plain)]).into_iter().for_each(|(_, typed)| self.fault(0, typed.fault()));
        let written = self.evaluate(text, |_| 0);
        let is_printed =
            |piece: &Piece| matches!(piece, Piece::Figure(index) if self.figures[*index].kind != FigureKind::Watch);
        if !written.pieces.iter().all(|(_, piece)| is_printed(piece)) {
            self.fault(0, "A table, a chart or a watch belongs in the text.".into());
        }
        written
    }

    fn body(&mut self, text: String, lines_before: usize) -> Written {
        let line_ends = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
        let line = |at: usize| lines_before + 1 + line_ends.partition_point(|end| *end < at);
        let places = Vec::from_iter(slots(&text).map(|slot| slot.place));
        let mut is_shown = vec![false; places.len()];
        for block in layout::read(&text, places.iter().cloned()) {
            block.passages().flatten().filter_map(|span| span.figure).for_each(|slot| is_shown[slot] = true);
            bare::in_block(&block).into_iter().for_each(|(line, typed)| self.fault(lines_before + line, typed.fault()));
        }
        for (place, _) in places.iter().zip(is_shown).filter(|(_, is_shown)| !is_shown) {
            self.fault(
                line(place.start),
                "No reader would see this formula. It is in an address, or past a table's last column.".into(),
            );
        }
        self.evaluate(text, line)
    }

    fn evaluate(&mut self, text: String, line: impl Fn(usize) -> usize) -> Written {
        let mut pieces = Vec::new();
        for (count, slot) in slots(&text).enumerate() {
            let (line, known) = (line(slot.place.start), self.figures.len());
            if count.max(known) >= MAX_FIGURES {
                self.fault(
                    line,
                    format!("A note can have at most {MAX_FIGURES} figures, with its tables and charts. Split it up."),
                );
                break;
            }
            match self.piece(&slot) {
                Ok(piece) => pieces.push((slot.place, piece)),
                Err(why) => {
                    self.figures.truncate(known);
                    let text = format!("`{}` {why}", shorten(&text[slot.place].replace('\n', " "), 80));
                    self.faults.push(Fault { line, text, may_pass: matches!(why, NoFigure::Unreachable(_)) });
                }
            }
        }
        Written { text, pieces }
    }

    fn piece(&mut self, slot: &Slot<'_>) -> Result<Piece, NoFigure> {
        if !slot.is_closed {
            return refuse("This formula has no closing }}.");
        }
        let formula: Formula = slot.formula.parse()?;
        let (name, arguments) = formula.as_call().unwrap_or_default();
        match (name, &arguments[..]) {
            ("table" | "chart", _) => self.exhibit(name, &arguments, slot.filters).map(Piece::Exhibit),
            ("watch", &[None, Some(meaning)]) if !meaning.is_empty() => {
                self.watch(slot, &formula, meaning).map(Piece::Figure)
            }
            ("watch", _) => refuse(r#"Write it as watch(close("NVDA", "latest") < 100, "What that would mean")."#),
            ("quote", &[Some(source), Some(passage)]) => {
                let input = self.evaluator.quotation(source, passage)?;
                let (text, value, inputs) = (format!("“{}”", input.text), Decimal::ONE, vec![input]);
                Ok(Piece::Figure(self.keep(Figure {
                    text,
                    value,
                    inputs,
                    ..blank(FigureKind::Quotation, slot.formula)
                })))
            }
            ("quote", _) => refuse(r#"Write it as quote("source", "the exact passage")."#),
            _ => self.add(FigureKind::Figure, slot.formula, slot.filters).map(Piece::Figure),
        }
    }

    pub fn add(&mut self, kind: FigureKind, text: &str, filters: &str) -> Result<usize, NoFigure> {
        let (formula, style): (Formula, Style) = (text.parse()?, filters.parse()?);
        let found = self.evaluator.figure(&formula)?;
        let printed = found.styled(style)?;
        Ok(self.keep(Figure { text: printed, filters: filters.into(), ..evaluated(kind, text, &formula, found) }))
    }

    fn watch(&mut self, slot: &Slot<'_>, formula: &Formula, meaning: &str) -> Result<usize, NoFigure> {
        let condition = formula.first_argument().unwrap_or_else(|| formula.clone());
        let found = self.evaluator.figure(&condition)?;
        if found.look != Look::Truth {
            return refuse("A watch needs a comparison, such as … < 0.44.");
        } else if let Some(place) = bare::bare_figures(meaning).pop() {
            return refuse(format!(
                "Its meaning has a bare figure, {:?}. Readers are shown the comparison, so leave that out.",
                &meaning[place]
            ));
        }
        let text = Vec::from_iter(meaning.split_whitespace()).join(" ");
        Ok(self.keep(Figure { text, ..evaluated(FigureKind::Watch, slot.formula, &condition, found) }))
    }

    fn keep(&mut self, figure: Figure) -> usize {
        self.figures.push(figure);
        self.figures.len() - 1
    }
}

impl Typed {
    fn fault(&self) -> String {
        match self {
            Self::Bare(text) => {
                format!("{text:?} is a bare figure. Write it as a {{{{ formula }}}}, or inside a quote().")
            }
            Self::Beside(text) => format!(
                "{text:?} would alter a figure, which is printed with its own sign and scale. Use a filter, such as | millions."
            ),
        }
    }
}

fn blank(kind: FigureKind, formula: &str) -> Figure {
    let (filters, unit, text, inputs, notes) = Default::default();
    Figure { kind, formula: formula.into(), filters, pinned: None, value: Decimal::ZERO, unit, text, inputs, notes }
}

fn evaluated(kind: FigureKind, text: &str, formula: &Formula, found: deskhand_research::formula::Figure) -> Figure {
    let pinned = found.is_relative.then(|| formula.with_calls(found.inputs.iter().map(|input| input.call.clone())));
    Figure {
        pinned,
        unit: found.unit_name(),
        value: found.value,
        inputs: found.inputs,
        notes: found.notes,
        ..blank(kind, text)
    }
}

fn printed(written: &Written, figures: &[Figure], escape: fn(&str) -> String) -> String {
    let (mut text, mut from) = (String::new(), 0);
    for (place, piece) in &written.pieces {
        text += &written.text[from..place.start];
        match piece {
            Piece::Figure(index) if figures[*index].kind == FigureKind::Watch => {}
            Piece::Figure(index) => text += &escape(&figures[*index].text),
            Piece::Exhibit(exhibit) => text = format!("{}\n\n{}\n", text.trim_end(), table(exhibit, figures)),
        }
        from = place.end;
    }
    (text + &written.text[from..]).trim().into()
}

fn table(exhibit: &Exhibit, figures: &[Figure]) -> String {
    let row = |first: &str, cells: Vec<&str>| {
        format!("| {} |", Vec::from_iter([first].into_iter().chain(cells).map(escape)).join(" | "))
    };
    let headings = [
        row(&exhibit.title, exhibit.columns.iter().map(String::as_str).collect()),
        format!("|---|{}", "--:|".repeat(exhibit.columns.len())),
    ];
    let rows =
        exhibit.rows.iter().map(|it| row(&it.label, it.figures.iter().map(|index| &*figures[*index].text).collect()));
    Vec::from_iter(headings.into_iter().chain(rows)).join("\n")
}

/// What is evaluated of a figure's formula: all of it, or a watch's comparison.
pub(crate) fn calculation(figure: &Figure) -> Result<Formula, NoFigure> {
    let formula: Formula = figure.formula.parse()?;
    Ok(formula.first_argument().filter(|_| figure.kind == FigureKind::Watch).unwrap_or(formula))
}
