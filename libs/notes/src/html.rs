//! A page as one HTML file, for mail programs, browsers and printers alike.
//!
//! Mail programs drop style sheets and SVG and block pictures, so styles are inline, and charts are drawn with the
//! borders of table cells, which also print.

use quick_xml::escape::escape;

use crate::{
    layout::{Block, BlockKind, Span, words},
    page::Page,
    text::extent,
};

const INK: &str = "#1f5fbf";
const MUTED: &str = "color:#5b6470;font-size:13px";
const CELL: &str = "padding:6px 8px;border-bottom:1px solid #dde1e6";
const TABLE: &str = r#"cellspacing="0" cellpadding="0" style="width:100%;border-collapse:collapse;font-size:14px"#;
const CHART_HEIGHT: f64 = 140.0;

/// `link` leads to the note in the console, for a reader who has an account.
pub fn document(page: &Page, link: Option<&str>) -> String {
    let title = escape(&page.title);
    let body = String::from_iter(page.blocks.iter().map(block));
    let link = link.map(|link| {
        format!(r#"<p style="{MUTED}"><a href="{}" style="color:{INK}">Open it in Deskhand</a></p>"#, escape(link))
    });
    let link = link.unwrap_or_default();
    format!(
        r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title><style>@page{{margin:18mm}}figure,tr{{break-inside:avoid}}h2,h3{{break-after:avoid}}</style></head>
<body style="margin:0;background:#fff;color:#1b1f24">
<main style="max-width:680px;margin:0 auto;padding:16px;font:16px/1.55 -apple-system,'Segoe UI',Roboto,Helvetica,Arial,sans-serif;overflow-wrap:break-word">
<h1 style="margin:8px 0 4px;font-size:24px;line-height:1.25">{title}</h1>
{body}{link}</main></body></html>
"#
    )
}

fn block(block: &Block) -> String {
    let (text, marker) = (spans(&block.spans), escape(&block.marker));
    let figure = |drawing: String| {
        format!(
            r#"<figure style="margin:16px 0"><figcaption style="{MUTED};margin-bottom:6px">{text}</figcaption>{drawing}</figure>"#
        )
    };
    let indent = 24 * block.depth;
    let html = match block.kind {
        BlockKind::Paragraph => format!(r#"<p style="margin:12px 0 12px {indent}px">{text}</p>"#),
        BlockKind::Heading => {
            let (level, size) = if block.depth <= 2 { (2, 19) } else { (3, 16) };
            format!(r#"<h{level} style="margin:24px 0 8px;font-size:{size}px">{text}</h{level}>"#)
        }
        BlockKind::Item => {
            format!(r#"<p style="margin:6px 0 6px {indent}px;text-indent:-16px">{marker}&nbsp; {text}</p>"#)
        }
        BlockKind::Quote => format!(
            r#"<blockquote style="margin:12px 0;padding-left:12px;border-left:3px solid #dde1e6">{text}</blockquote>"#
        ),
        BlockKind::Code => {
            format!(r#"<pre style="white-space:pre-wrap;font-size:13px">{}</pre>"#, text.replace("<br>", "\n"))
        }
        BlockKind::Rule => r#"<hr style="margin:20px 0;border:0;border-top:1px solid #dde1e6">"#.into(),
        BlockKind::Alert => format!(
            r#"<p style="margin:16px 0;padding:12px;border-left:4px solid #b45309;background:#fff7e6">{text}</p>"#
        ),
        BlockKind::Aside => format!(r#"<p style="margin:4px 0;{MUTED}">{marker} {text}</p>"#),
        BlockKind::Table => figure(table(block)),
        BlockKind::Bars => figure(bars(block)),
        BlockKind::Line => figure(line(block)),
    };
    html + "\n"
}

fn spans(spans: &[Span]) -> String {
    let one = |span: &Span| {
        let mut html = escape(&span.text).replace('\n', "<br>");
        let tags = [(span.bold, "strong"), (span.italic, "em"), (span.struck, "s"), (span.code, "code")];
        for (_, tag) in tags.into_iter().filter(|(is_on, _)| *is_on) {
            html = format!("<{tag}>{html}</{tag}>");
        }
        match &span.link {
            // The brackets keep it from reading as a power, or as one more digit.
            _ if span.is_reference => {
                format!(r#"<sup style="color:{INK};font-size:10px;line-height:0">[{html}]</sup>"#)
            }
            Some(link) => format!(r#"<a href="{}" style="color:{INK}">{html}</a>"#, escape(link)),
            None => html,
        }
    };
    spans.iter().map(one).collect()
}

fn table(block: &Block) -> String {
    let row = |(number, cells): (usize, &Vec<Vec<Span>>)| {
        let tag = if number == 0 { "th" } else { "td" };
        let cell = |(column, cell): (usize, &Vec<Span>)| {
            format!(
                r#"<{tag} style="{CELL};text-align:{}">{}</{tag}>"#,
                if column == 0 { "left" } else { "right" },
                spans(cell)
            )
        };
        format!("<tr>{}</tr>", String::from_iter(cells.iter().enumerate().map(cell)))
    };
    format!(
        r#"<div style="overflow-x:auto"><table {TABLE}">{}</table></div>"#,
        String::from_iter(block.rows.iter().enumerate().map(row))
    )
}

fn bars(block: &Block) -> String {
    let (low, high) = extent(&block.values);
    let (low, high) = (low.min(0.0), high.max(0.0));
    let share = |length: f64| 100.0 * length / (high - low).max(f64::MIN_POSITIVE);
    let row = |(cells, value): (&Vec<Vec<Span>>, &f64)| {
        let (start, width, colour) =
            (share(value.min(0.0) - low), share(value.abs()), if *value < 0.0 { "#b42318" } else { INK });
        format!(
            r#"<tr><td style="padding:4px 8px 4px 0;white-space:nowrap">{}</td><td style="width:100%"><div style="margin-left:{start:.1}%;width:{width:.1}%;border-top:14px solid {colour}"></div></td><td style="padding-left:8px;white-space:nowrap;text-align:right">{}</td></tr>"#,
            spans(&cells[0]),
            spans(&cells[1])
        )
    };
    format!(r#"<table {TABLE}">{}</table>"#, String::from_iter(block.rows.iter().skip(1).zip(&block.values).map(row)))
}

/// Each column steps from the close before to its own.
fn line(block: &Block) -> String {
    let ((low, high), points) = (extent(&block.values), &block.rows[1..]);
    let depth = |value: f64| ((high - value) / (high - low).max(f64::MIN_POSITIVE) * CHART_HEIGHT).round();
    let step = |(at, value): (usize, &f64)| {
        let (from, to) = (depth(block.values[at.saturating_sub(1)]), depth(*value));
        let (top, height, side) = (from.min(to), (from - to).abs(), if to < from { "top" } else { "bottom" });
        format!(
            r#"<td valign="top"><div style="margin-top:{top}px;height:{height}px;border-left:2px solid {INK};border-{side}:2px solid {INK}"></div></td>"#
        )
    };
    let shown = |wanted: f64| {
        block.values.iter().position(|value| *value == wanted).map(|at| spans(&points[at][1])).unwrap_or_default()
    };
    let [first, last] = [points.first(), points.last()]
        .map(|row| row.map(|row| format!("{}: {}", escape(words(&row[0])), spans(&row[1]))).unwrap_or_default());
    format!(
        r#"<div style="{MUTED}">High {}, low {}</div><table role="presentation" {TABLE};table-layout:fixed;border-bottom:1px solid #dde1e6"><tr>{}</tr></table><table role="presentation" {TABLE};{MUTED}"><tr><td>{first}</td><td style="text-align:right">{last}</td></tr></table>"#,
        shown(high),
        shown(low),
        String::from_iter(block.values.iter().enumerate().map(step)),
    )
}
