//! Made-up filings and company facts, and a desk that holds them in memory.

mod filings;
mod history;
mod recorded;

use std::{collections::HashMap, fmt::Write, sync::Arc};

use chrono::NaiveDate;
use serde_json::{Value, json};

use super::{Facts, Held, Listed, NoFigure, Shelf, Split, Subject, Time, has_ended, refuse};
use crate::formula::{Cell, Evaluator, Evidence, Figure, Price, Text};

#[derive(Default)]
pub(crate) struct Desk {
    pub files: HashMap<String, Held>,
    pub texts: HashMap<String, Arc<str>>,
    pub lists: HashMap<String, Vec<Listed>>,
    pub splits: Vec<Split>,
}

impl Desk {
    pub fn with(mut self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let facts = Arc::new(Facts::read(content.as_ref()).unwrap());
        self.files.insert(name.into(), Held { facts, source: name.into(), hash: "hash".into(), filed: None });
        self.texts.insert(name.into(), String::from_utf8_lossy(content.as_ref()).into());
        self
    }

    /// Adds to a ticker's list. The document is the file named for the accession number, if there is one.
    pub fn listing(mut self, ticker: &str, accession: &str, form: &str, period: &str, filed: &str) -> Self {
        let (period, filed) = (period.parse().ok(), filed.parse().unwrap());
        let listed = Listed { accession: accession.into(), form: form.into(), period, filed };
        self.lists.entry(ticker.into()).or_default().push(listed);
        self
    }

    pub fn figure_as_of(&self, formula: &str, day: &str) -> Result<Figure, String> {
        let as_of = format!("{day}T17:00:00Z").parse().unwrap();
        formula.parse().and_then(|formula| Evaluator::new(self, as_of).figure(&formula)).map_err(|why| why.to_string())
    }

    pub fn figure(&self, formula: &str) -> Result<Figure, String> {
        self.figure_as_of(formula, "2030-01-01")
    }

    #[track_caller]
    pub fn value(&self, formula: &str) -> String {
        self.figure(formula).unwrap().value.to_string()
    }

    #[track_caller]
    pub fn refuses(&self, formula: &str, words: &str) {
        let why = self.figure(formula).map(|figure| figure.value).unwrap_err();
        assert!(why.contains(words), "{formula}: {why}");
    }
}

impl Shelf for Desk {
    fn subject(&self, name: &str, as_of: Time) -> Result<Subject, NoFigure> {
        let filings = self.lists.get(name).into_iter().flatten().filter(|filing| has_ended(filing.filed, as_of));
        Ok(Subject { file: self.files.get(name).cloned(), filings: filings.cloned().collect(), stale_since: None })
    }

    fn filings_since(&self, ticker: &str, _: NaiveDate, as_of: Time) -> Result<Vec<Listed>, NoFigure> {
        Ok(self.subject(ticker, as_of)?.filings)
    }

    fn filing(&self, _: &str, accession: &str, _: Time) -> Result<Option<Held>, NoFigure> {
        match accession {
            "down" => Err(NoFigure::Unreachable("The SEC is down.".into())),
            _ => Ok(self.files.get(accession).cloned()),
        }
    }
}

/// A cell's name is its stored number and its shown text. Every close is 100, and every move 5 %.
impl Evidence for Desk {
    fn text(&self, source: &str, _: Time) -> Result<Text, NoFigure> {
        let Some(text) = self.texts.get(source) else { return refuse("No such source.") };
        Ok(Text { text: text.clone(), hash: "hash".into(), filed: None })
    }

    fn cell(&self, _: &str, stored: &str, shown: &str, _: Time) -> Result<Cell, NoFigure> {
        Ok(Cell { value: stored.parse().ok(), shown: shown.into(), label: None, hash: "hash".into() })
    }

    fn close(&self, _: &str, day: NaiveDate, _: Time) -> Result<Price, NoFigure> {
        Ok(Price {
            value: 100.into(),
            source: "made up".into(),
            label: "Close".into(),
            note: None,
            is_provisional: false,
            counted: day,
            splits: self.splits.clone(),
        })
    }

    fn last_close(&self, _: &str, as_of: Time) -> Result<NaiveDate, NoFigure> {
        Ok(as_of.date_naive())
    }

    fn price_move(&self, ticker: &str, day: NaiveDate, as_of: Time) -> Result<Price, NoFigure> {
        Ok(Price { value: "0.05".parse().unwrap(), ..self.close(ticker, day, as_of)? })
    }
}

fn unit_of(concept: &str) -> &'static str {
    match concept {
        _ if concept.contains("PerShare") => "USD/shares",
        _ if concept.contains("Shares") => "shares",
        _ => "USD",
    }
}

/// Each report is a line `FORM FILED FY`, followed by lines `Concept DATES VALUE [UNIT]`.
pub(crate) fn company_facts(lines: &str) -> String {
    let (mut file, mut report) = (json!({ "entityName": "Made Up", "facts": {} }), json!({}));
    for line in lines.lines().filter(|line| !line.trim().is_empty()) {
        let words: Vec<_> = line.split_whitespace().collect();
        if words[0].contains('-') && !words[0].contains(':') {
            let year = words[2].parse::<i32>().ok();
            report = json!({ "form": words[0].replace('_', " "), "filed": words[1], "accn": words[1], "fy": year });
            continue;
        }
        let (taxonomy, concept) = words[0].split_once(':').unwrap_or(("us-gaap", words[0]));
        let (start, end) = words[1].split_once("..").map_or((None, words[1]), |(start, end)| (Some(start), end));
        let mut row = report.clone();
        (row["start"], row["end"], row["val"]) = (json!(start), json!(end), words[2].parse::<Value>().unwrap());
        let rows = &mut file["facts"][taxonomy][concept]["units"][words.get(3).copied().unwrap_or(unit_of(concept))];
        *rows = rows.as_array().into_iter().flatten().cloned().chain([row]).collect();
    }
    file.to_string()
}

/// A filing with one table. Each row is `Label | Concept | DATES | shown | attributes | axis=member ...`.
pub(crate) fn filing(form: &str, year: i32, dates: &str, rows: &str) -> String {
    let context = |id: &str, dates: &str, members: &str| {
        let period = match dates.split_once("..") {
            Some((start, end)) => {
                format!("<xbrli:startDate>{start}</xbrli:startDate><xbrli:endDate>{end}</xbrli:endDate>")
            }
            None => format!("<xbrli:instant>{dates}</xbrli:instant>"),
        };
        let members = members.split_whitespace().filter_map(|member| member.split_once('='));
        let members = members
            .map(|(axis, name)| format!(r#"<xbrldi:explicitMember dimension="{axis}">{name}</xbrldi:explicitMember>"#));
        let members = String::from_iter(members);
        format!(
            r#"<xbrli:context id="{id}"><xbrli:segment>{members}</xbrli:segment><xbrli:period>{period}</xbrli:period></xbrli:context>"#
        )
    };
    let (mut header, mut table) = (context("cover", dates, ""), String::new());
    for (at, row) in rows.lines().filter(|row| !row.trim().is_empty()).enumerate() {
        let cells: Vec<_> = row.split('|').map(str::trim).chain(["", ""]).collect();
        let [label, concept, dates, shown, attributes, members, ..] = cells[..] else { panic!("{row}") };
        header += &context(&format!("c{at}"), dates, members);
        let tag = format!(r#"name="us-gaap:{concept}" contextRef="c{at}" unitRef="{}""#, unit_of(concept));
        let format = if attributes.contains("format") { "" } else { r#"format="ixt:num-dot-decimal""# };
        let fact = format!("<ix:nonFraction {tag} {format} {attributes}>{shown}</ix:nonFraction>");
        write!(table, "<tr><td><span>{label}</span></td><td>$</td><td>{fact}</td></tr>").unwrap();
    }
    let (dollars, shares) =
        ("<xbrli:measure>iso4217:USD</xbrli:measure>", "<xbrli:measure>xbrli:shares</xbrli:measure>");
    format!(
        r#"<?xml version="1.0"?><html><body><ix:header>{header}
        <xbrli:unit id="USD">{dollars}</xbrli:unit><xbrli:unit id="shares">{shares}</xbrli:unit>
        <xbrli:unit id="USD/shares"><xbrli:divide><xbrli:unitNumerator>{dollars}</xbrli:unitNumerator>
        <xbrli:unitDenominator>{shares}</xbrli:unitDenominator></xbrli:divide></xbrli:unit></ix:header>
        <ix:nonNumeric name="dei:DocumentType" contextRef="cover">{form}</ix:nonNumeric>
        <ix:nonNumeric name="dei:EntityRegistrantName" contextRef="cover">Made Up</ix:nonNumeric>
        <ix:nonNumeric name="dei:DocumentFiscalYearFocus" contextRef="cover">{year}</ix:nonNumeric>
        <table>{table}</table></body></html>"#
    )
}
