//! A company that does not exist, and what a stand-in for EDGAR says of it.

use chrono::{Datelike, NaiveDate, TimeDelta};
use deskhand_events::{Time, market::calendar};
use serde_json::{Value, json};

pub const TICKER: &str = "SAMPLE";
const NAME: &str = "Sample Corp (made up)";
const CIK: u64 = 9_999_999;
const LINES: [(&str, &str); 3] =
    [("Revenues", "Revenue"), ("GrossProfit", "Gross profit"), ("NetIncomeLoss", "Net income")];
/// In millions of dollars: each line over three years.
const AS_FIRST_FILED: [[i64; 3]; 3] = [[962, 1_105, 1_284], [398, 471, 569], [88, 117, 163]];
const AS_AMENDED: [[i64; 3]; 3] = [[962, 1_105, 1_196], [398, 471, 481], [88, 117, 94]];
const FILED_AFTER: TimeDelta = TimeDelta::days(45);

struct Report {
    accession: String,
    form: &'static str,
    at: Time,
    millions: [[i64; 3]; 3],
}

pub struct Company {
    year_end: NaiveDate,
    reports: Vec<Report>,
}

impl Company {
    /// It has filed one annual report by `now`.
    pub fn new(now: Time) -> Self {
        let year_end = end_of((now - FILED_AFTER * 2).year() - 1);
        let at = calendar::Day::on(calendar::previous_trading_day(year_end + FILED_AFTER)).bell();
        let mut company = Self { year_end, reports: Vec::new() };
        company.file("10-K", at, AS_FIRST_FILED);
        company
    }

    /// It turns out to have booked some sales too early.
    pub fn restate(&mut self, now: Time) {
        self.file("10-K/A", now, AS_AMENDED);
    }

    fn file(&mut self, form: &'static str, at: Time, millions: [[i64; 3]; 3]) {
        let accession = format!("{CIK:010}-{:02}-{:06}", at.year() % 100, self.reports.len() + 1);
        self.reports.push(Report { accession, form, at, millions });
    }

    /// What EDGAR would have at this path.
    pub fn page(&self, path: &str) -> Option<String> {
        let has = |part| path.contains(part);
        Some(match () {
            () if has("company_tickers") => json!({"0": {"cik_str": CIK, "ticker": TICKER, "title": NAME}}).to_string(),
            () if has("/submissions/") => self.list().to_string(),
            () if has("/companyfacts/") => self.facts().to_string(),
            () if has("browse-edgar") => r#"<feed xmlns="http://www.w3.org/2005/Atom"></feed>"#.into(),
            () => {
                let is_asked = |it: &&Report| path.ends_with(&format!("{}/report.htm", it.accession.replace('-', "")));
                self.document(self.reports.iter().find(is_asked)?)
            }
        })
    }

    fn years(&self) -> [i32; 3] {
        [2, 1, 0].map(|back| self.year_end.year() - back)
    }

    fn list(&self) -> Value {
        let column = |cell: &dyn Fn(&Report) -> String| Vec::from_iter(self.reports.iter().rev().map(cell));
        // EDGAR marks New York's time as UTC.
        let accepted = |it: &Report| it.at.with_timezone(&calendar::ZONE).format("%FT%T.000Z").to_string();
        let recent = json!({
            "accessionNumber": column(&|it| it.accession.clone()),
            "form": column(&|it| it.form.into()),
            "filingDate": column(&|it| calendar::date_of(it.at).to_string()),
            "reportDate": column(&|_| self.year_end.to_string()),
            "acceptanceDateTime": column(&accepted),
            "primaryDocument": column(&|_| "report.htm".into()),
        });
        json!({"name": NAME, "filings": {"recent": recent, "files": []}})
    }

    fn facts(&self) -> Value {
        let rows = |line: usize| {
            Vec::from_iter(self.reports.iter().flat_map(|report| {
                self.years().into_iter().zip(report.millions[line]).map(|(year, millions)| {
                    json!({
                        "start": format!("{year}-01-01"), "end": end_of(year), "val": millions * 1_000_000,
                        "accn": report.accession, "fy": self.year_end.year(), "fp": "FY", "form": report.form,
                        "filed": calendar::date_of(report.at),
                    })
                })
            }))
        };
        let concept = |(line, (concept, label))| (concept, json!({"label": label, "units": {"USD": rows(line)}}));
        let concepts: Value = LINES.into_iter().enumerate().map(concept).collect();
        json!({"cik": CIK, "entityName": NAME, "facts": {"us-gaap": concepts}})
    }

    fn document(&self, report: &Report) -> String {
        let grouped = |it: i64| if it < 1000 { it.to_string() } else { format!("{},{:03}", it / 1000, it % 1000) };
        let row = |label: &str, cells: [String; 3]| format!("<tr><td>{label}<td>{}", cells.join("<td>"));
        let rows = LINES.iter().zip(report.millions).map(|((_, label), values)| row(label, values.map(grouped)));
        format!(
            "<html><p>FORM {}<p>{NAME}. The demo made this filing up.\
             <p><b>Item 1. Business</b><p>We make sensors for cold stores.\
             <p><b>Item 1A. Risk Factors</b><p>Much of our revenue is booked when goods reach distributors, who may \
             later return them. We buy most of our chips from one supplier.\
             <p><b>Item 8. Financial Statements</b><p>In millions of dollars<table>{}{}</table></html>",
            report.form,
            row("Year ended December 31", self.years().map(|year| year.to_string())),
            String::from_iter(rows),
        )
    }
}

fn end_of(year: i32) -> NaiveDate {
    NaiveDate::from_ymd_opt(year, 12, 31).unwrap_or_default()
}
