//! The SEC's company-facts file: every filing's numbers for the company as a whole.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Fact, Facts, Member, NoFigure, Report, Span, period::day, refuse, report::is_authority};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<'a> {
    entity_name: Option<String>,
    #[serde(borrow)]
    facts: BTreeMap<String, BTreeMap<String, Concept<'a>>>,
}

#[derive(Deserialize)]
struct Concept<'a> {
    #[serde(borrow)]
    units: BTreeMap<String, Vec<Row<'a>>>,
}

#[derive(Deserialize)]
struct Row<'a> {
    start: Option<&'a str>,
    end: &'a str,
    /// As written, since a float would round it.
    val: &'a RawValue,
    accn: &'a str,
    fy: Option<i32>,
    #[serde(borrow)]
    form: Cow<'a, str>,
    filed: &'a str,
}

pub(super) fn read(text: &str) -> Result<Facts, NoFigure> {
    let file: File = serde_json::from_str(text).or_else(|error| {
        refuse(format!("It is not a whole company-facts file: see line {}, column {}.", error.line(), error.column()))
    })?;
    let whole_company: Arc<[Member]> = Arc::new([]);
    let mut reports = BTreeMap::<&str, Report>::new();
    for (taxonomy, concepts) in &file.facts {
        for (name, concept) in concepts {
            let name = format!("{taxonomy}:{name}");
            for (unit, rows) in &concept.units {
                let unit = Arc::<str>::from(unit.as_str());
                for row in rows.iter().filter(|row| is_authority(&row.form)) {
                    let Some((span, value, filed)) = row.parsed() else { continue };
                    let report = reports.entry(row.accn).or_insert_with(|| Report {
                        accession: Some(row.accn.into()),
                        form: row.form.to_string(),
                        filed: Some(filed),
                        year: row.fy,
                        ..Report::default()
                    });
                    let (unit, members) = (unit.clone(), whole_company.clone());
                    report.add(&name, Fact { span, value, unit, members, decimals: None, shown: None });
                }
            }
        }
    }
    Ok(Facts {
        company: file.entity_name.unwrap_or_default(),
        reports: reports.into_values().map(|report| report.finish(None)).collect(),
    })
}

impl Row<'_> {
    fn parsed(&self) -> Option<(Span, Decimal, chrono::NaiveDate)> {
        let start = self.start.map_or(Some(None), |start| day(start).map(Some))?;
        let value = self.val.get().parse().or_else(|_| Decimal::from_scientific(self.val.get())).ok()?;
        Some((Span { start, end: day(self.end)? }, super::inline::bounded(value)?, day(self.filed)?))
    }
}
