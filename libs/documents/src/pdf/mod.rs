//! Has each page of a PDF drawn as a viewer would, and notes the words and where they land.

mod layout;

use std::{collections::BTreeMap, fmt::Write, panic};

use encoding_rs::WINDOWS_1252;
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, SoftMask, TransformExt,
    font::{Glyph, GlyphRun, PositionedGlyph},
    hayro_cmap::{BfString, WritingMode},
    hayro_syntax::{
        LoadPdfError, Pdf,
        object::{self, Dict, dict::keys::ACTUAL_TEXT},
        page::Page,
    },
    interpret_page,
    kurbo::{Affine, BezPath, Point, Rect},
};
use layout::Word;

use super::text::decode;

const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
const UNITS_PER_EM: f64 = 1000.0;
/// Directions are rounded to this many degrees, as the lines of a scan's text are never quite level.
const ANGLE_STEP: f64 = 15.0;
/// The widest letter spacing, as a share of the font's size.
const MAX_TRACKING: f64 = 0.35;

pub(super) fn text(bytes: Vec<u8>) -> Result<String, String> {
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => "the PDF is locked. Save a copy that needs no password",
        LoadPdfError::Invalid => "the PDF is damaged or cut short. Get it again",
    })?;
    let cache = InterpreterCache::new();
    let (mut text, mut has_letters, mut has_unknown) = (String::new(), false, false);
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        // One odd page should not cost the others.
        let drawn = panic::catch_unwind(panic::AssertUnwindSafe(|| page_text(page, &cache))).unwrap_or_default();
        has_letters |= drawn.contains(char::is_alphanumeric);
        has_unknown |= drawn.contains(UNKNOWN);
        let note = match &drawn {
            drawn if drawn.is_empty() => "[This page has no text: it is blank, a picture or damaged.]\n",
            drawn if drawn.contains(UNKNOWN) => {
                "[Each \u{fffd} is a shape whose font does not say what letter it is.]\n"
            }
            _ => "",
        };
        let _ = writeln!(text, "[Page {number}]\n{note}{drawn}");
    }
    match (has_letters, has_unknown) {
        (true, _) => Ok(text),
        (false, true) => Err("the PDF's fonts draw shapes and do not say what letters they are. Run OCR on it".into()),
        (false, false) => Err("the PDF has no text: it is a scan, which needs OCR, or it is damaged".into()),
    }
}

fn page_text<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> String {
    let (width, height) = page.render_dimensions();
    let area = Rect::new(0.0, 0.0, width.into(), height.into());
    let upright = page.initial_transform(true).to_kurbo();
    let mut context = Context::new(upright, area, cache, page.xref(), InterpreterSettings::default());
    let mut words = Words { area, by_direction: BTreeMap::new(), last_letter: None, actual_text: None };
    interpret_page(page, &mut context, &mut words);
    words.by_direction.into_values().map(|words| layout::text(&words)).collect()
}

struct Words {
    area: Rect,
    /// In the order of drawing, and turned so that they read from left to right.
    by_direction: BTreeMap<i32, Vec<Word>>,
    last_letter: Option<Word>,
    /// What the file says the glyphs being drawn stand for. The first of them takes it.
    actual_text: Option<Option<String>>,
}

impl Words {
    fn letter(&self, glyph: &PositionedGlyph<'_>, to_page: Affine, is_vertical: bool) -> Option<(i32, Word)> {
        let placed = to_page * glyph.transform();
        let origin = placed * Point::ZERO;
        let (along, up) = (placed * Point::new(1.0, 0.0) - origin, placed * Point::new(0.0, 1.0) - origin);
        let heading = if is_vertical { -up } else { along };
        let direction = (heading.atan2().to_degrees() / ANGLE_STEP).round().rem_euclid(360.0 / ANGLE_STEP);
        let start = Affine::rotate(-(direction * ANGLE_STEP).to_radians()) * origin;
        let advance = match &**glyph {
            _ if is_vertical => None,
            Glyph::Outline(glyph) => glyph.advance_width(),
            Glyph::Type3(glyph) => glyph.advance_width(),
        };
        // A stand-in for a missing font is squeezed to fit, which does not shorten its advance.
        let width = advance.map_or(UNITS_PER_EM, f64::from) * along.hypot().max(up.hypot());
        // A bitmap font can have a unit of its own, and then only its widths tell its size.
        let size = Some(up.hypot() * UNITS_PER_EM).filter(|size| width < 4.0 * size).unwrap_or(2.0 * width);
        let text = match glyph.as_unicode() {
            Some(BfString::Char(letter)) => legible(letter.encode_utf8(&mut [0; 4])),
            Some(BfString::String(letters)) => legible(&letters),
            None => UNKNOWN.into(),
        };
        let word = Word { text, left: start.x, right: start.x + width, baseline: start.y, size, follows_space: false };
        (self.area.inflate(size, size).contains(origin) && size > 0.0).then_some((direction as i32, word))
    }
}

/// Trimmed, as some layout programs name a point " .", which would split a number.
fn legible(text: &str) -> String {
    let letters = text.trim().chars().map(|letter| match letter {
        '\u{ad}' => '-',
        // Word's bullets.
        '\u{f0a7}' | '\u{f0b7}' => '•',
        '\0'..' ' | '\u{e000}'..='\u{f8ff}' => UNKNOWN,
        letter => letter,
    });
    letters.collect()
}

impl Device<'_> for Words {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, '_>, props: DrawProps<'_>, _: &DrawMode) {
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        let letters: Vec<_> =
            run.glyphs().iter().filter_map(|glyph| self.letter(glyph, props.transform, is_vertical)).collect();
        // A gap that every letter of a run has is letter spacing, and parts no words.
        let least_gap = letters.windows(2).map(|pair| pair[0].1.gap_to(&pair[1].1)).fold(f64::MAX, f64::min);
        let tracking = if letters.len() > 3 && least_gap < MAX_TRACKING { least_gap.max(0.0) } else { 0.0 };
        for (direction, mut letter) in letters {
            letter.right += tracking * letter.size;
            let words = self.by_direction.entry(direction).or_default();
            match self.actual_text.as_mut().map(Option::take) {
                Some(Some(text)) => letter.text = legible(&text),
                Some(None) => {
                    if let Some(word) = words.last_mut().filter(|word| word.goes_on_with(&letter)) {
                        word.right = letter.right;
                    }
                    continue;
                }
                None => {}
            }
            let before = self.last_letter.replace(letter.clone());
            if letter.text.is_empty() || before.as_ref().is_some_and(|before| letter.overprints(before)) {
                continue;
            }
            letter.follows_space = before.is_some_and(|space| {
                // Some programs draw a space and step back over it.
                space.text.is_empty() && (0.1..1.0).contains(&((letter.left - space.left) / letter.size))
            });
            match words.last_mut() {
                Some(word) if word.goes_on_with(&letter) => {
                    word.text += &letter.text;
                    word.right = word.right.max(letter.right);
                }
                _ => words.push(letter),
            }
        }
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        if let Some(text) = properties.and_then(|properties| properties.get::<object::String<'_>>(ACTUAL_TEXT)) {
            self.actual_text = decode(text.as_bytes(), Some(WINDOWS_1252)).map(|decoded| Some(decoded.text));
        }
    }

    fn end_marked_content(&mut self) {
        self.actual_text = None;
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'_>, _: &DrawMode) {}
    fn draw_image(&mut self, _: Image<'_, '_>, _: ImageDrawProps<'_>) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'_>>, _: BlendMode, _: bool, _: bool) {}
    fn pop_transparency_group(&mut self) {}
}
