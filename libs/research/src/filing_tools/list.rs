//! The `list_filings` tool.

use chrono::NaiveDate;
use deskhand_events::Effect;
use deskhand_tools::{Invocation, Terms, Tool, ToolResult};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    market_tools::{dated, horizon},
    sources::{Filing, Sources, Viewpoint},
};

const USUAL_FORMS: [&str; 7] = ["10-K", "10-Q", "8-K", "20-F", "40-F", "6-K", "DEF 14A"];
const LISTED: usize = 20;
/// How many years back the list is read when forms are named, which may be rare ones.
const NAMED_REACH: chrono::Months = chrono::Months::new(72);

/// List a company's SEC filings, newest first.
#[derive(Deserialize, ToSchema)]
pub(super) struct ListFilings {
    ticker: String,
    /// Such as 10-K.
    #[serde(default)]
    forms: Vec<String>,
    /// A date, for older ones.
    until: Option<String>,
}

/// With no forms, the usual ones count.
pub fn has_form(filing: &Filing, forms: &[String]) -> bool {
    let fits = |wanted: &str| deskhand_events::sources::is_form(&filing.form, wanted);
    if forms.is_empty() { USUAL_FORMS.into_iter().any(fits) } else { forms.iter().any(|wanted| fits(wanted)) }
}

impl Tool for ListFilings {
    type Needs = Sources;

    fn terms(_: &Sources) -> Terms {
        Terms::of::<Self>("list_filings", Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, sources: &Sources, call: &Invocation) -> ToolResult {
        let mut view = Viewpoint::of(call);
        view.as_of = horizon(self.until.as_deref(), call.as_of)?;
        let since = sources.today(&view).checked_sub_months(NAMED_REACH).filter(|_| !self.forms.is_empty());
        let company = sources.company(&view, &self.ticker, since).await?;
        let found: Vec<_> = company.filings.iter().filter(|filing| has_form(filing, &self.forms)).collect();
        let mut lines = vec![format!("{} ({})\nsource | form | period | filed | items", company.name, company.ticker)];
        lines.extend(found.iter().take(LISTED).map(|filing| row(filing)));
        lines.push(match (found.first(), found.get(LISTED)) {
            (None, _) => "No such filing is listed. Try other forms, or an earlier until.".into(),
            (_, Some(older)) => format!("For older ones, give forms, or set until to {}.", older.filed),
            (_, None) => "For older ones, give an earlier until.".into(),
        });
        let stale = |since| format!("EDGAR cannot be reached. This list is from {since}, and may lack newer filings.");
        lines.extend(company.stale_since.map(|since| stale(since.date_naive())));
        Ok(dated(lines.join("\n"), call))
    }
}

fn row(Filing { accession, form, period, filed, items, .. }: &Filing) -> String {
    let period = period.as_ref().map(NaiveDate::to_string).unwrap_or_default();
    format!("{accession} | {form} | {period} | {filed} | {}", items.join(" ")).trim_end_matches([' ', '|']).into()
}
