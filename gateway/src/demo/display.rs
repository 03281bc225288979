//! The demo's story, with a few live lines under it when it goes to a terminal.

use console::{Style, Term, measure_text_width, truncate_str};
use deskhand_client::cli::{Output, output, watch::screen::rows};
use deskhand_io::text::plain;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const WIDEST: usize = 110;
const LABEL_WIDTH: usize = 10;

pub struct Display {
    /// With `--json`, the story goes to stderr, and leaves stdout to the result.
    output: Output,
    live: ProgressBar,
}

impl Display {
    pub fn new(output: Output) -> Self {
        let target = if output.json { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stdout() };
        let style = ProgressStyle::with_template("{msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
        Self { output, live: ProgressBar::with_draw_target(None, target).with_style(style) }
    }

    pub fn is_live(&self) -> bool {
        !self.live.is_hidden()
    }

    pub fn width(&self) -> usize {
        Term::stdout().size_checked().map_or(WIDEST, |(_, columns)| usize::from(columns).clamp(40, WIDEST)) - 1
    }

    pub fn heading(&self, text: &str) {
        self.print(&format!("\n{}", Style::new().bold().apply_to(plain(text))));
    }

    pub fn field(&self, label: &str, text: &str) {
        self.entry(label, &Style::new().dim(), text, &Style::new());
    }

    /// For what is not real.
    pub fn caveat(&self, label: &str, text: &str) {
        self.entry(label, &Style::new().dim(), text, &Style::new().yellow());
    }

    /// Never wrapped, so that it can be copied.
    pub fn literal(&self, label: &str, text: &str) {
        let label = Style::new().dim().apply_to(label);
        self.print(&format!("  {label:LABEL_WIDTH$}{}", Style::new().cyan().apply_to(plain(text))));
    }

    /// A label, with text wrapped beside it.
    pub fn entry(&self, label: &str, label_style: &Style, text: &str, style: &Style) {
        let mut label = plain(label);
        for row in self.wrap(text, LABEL_WIDTH + 2) {
            self.print(&format!(
                "  {:LABEL_WIDTH$}{}",
                label_style.apply_to(std::mem::take(&mut label)),
                style.apply_to(row)
            ));
        }
    }

    pub fn quote(&self, text: &str) {
        for row in self.wrap(text, 4) {
            self.print(&format!("  {} {row}", Style::new().dim().apply_to("│")));
        }
    }

    /// Replaces the live lines. They may be styled, so the caller makes outside text plain.
    pub fn show(&self, lines: &[String]) {
        let fitted: Vec<_> = lines.iter().map(|line| truncate_str(line, self.width(), "…")).collect();
        self.live.set_message(fitted.join("\n"));
    }

    /// Ends the live lines, and leaves these in their place.
    pub fn keep(&self, lines: &[String]) {
        self.live.set_message("");
        self.print(&lines.join("\n"));
    }

    fn wrap(&self, text: &str, indent: usize) -> Vec<String> {
        let width = if self.is_live() { self.width() - indent } else { measure_text_width(text).max(1) };
        plain(text).lines().flat_map(|line| rows(line, width)).collect()
    }

    fn print(&self, text: &str) {
        match self.output.json {
            true => output::progress(console::strip_ansi_codes(text)),
            false => self.live.suspend(|| output::write(format!("{text}\n").as_bytes())),
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.live.finish_and_clear();
    }
}
