//! The texts that the stand-in writes. A careless one has a typed figure in it, for the lead to send back.

use chrono::NaiveDate;

const YEARS_CHARTED: usize = 4;
/// Of a sentence that is worth quoting, and no heading.
const CHARACTERS: std::ops::Range<usize> = 60..400;

pub fn note(title: &str, figures: &str, reading: &str) -> String {
    format!(
        "# {title}\n\n{figures}\n\n{reading}\n\n_The demo's scripted stand-in put this together. No model wrote it._\n"
    )
}

/// `financials` is that tool's result.
pub fn year(ticker: &str, financials: &str, is_careless: bool) -> Option<String> {
    let row = |name| financials.lines().find_map(|line| line.strip_prefix(name)).map(|cells| cells.split('|'));
    let reported = row("line|")?.zip(row("revenue|")?).filter(|(_, revenue)| *revenue != "-");
    let mut years: Vec<u16> = reported.filter_map(|(period, _)| period.strip_prefix("FY")?.parse().ok()).collect();
    years.sort_unstable();
    let last = *years.last()?;
    let fact = |line, year| format!(r#"fact("{ticker}","{line}","FY{year}")"#);
    let (revenue, income) = (fact("revenue", last), fact("net_income", last));
    if is_careless {
        return Some(format!("Revenue grew by roughly 15% in FY{last}, to {{{{ {revenue} }}}}."));
    }
    let before = fact("revenue", last - 1);
    let charted = years[years.len().saturating_sub(YEARS_CHARTED)..].iter().map(|year| format!("FY{year}"));
    let charted = Vec::from_iter(charted).join(",");
    Some(format!(
        "Revenue changed by {{{{ {revenue} / {before} - 1 }}}} in FY{last}, to {{{{ {revenue} | millions }}}}. The net margin \
         was {{{{ {income} / {revenue} }}}}.\n\n\
         {{{{ chart(\"{ticker}\",\"revenue\",\"{charted}\") | millions }}}}\n\n\
         {{{{ watch(fact(\"{ticker}\",\"net_income\",\"TTM\") < 0, \"It makes a loss over twelve months\") }}}}"
    ))
}

/// `quote` is that tool's result, whose latest date is the day of the move.
pub fn price_move(ticker: &str, quote: &str, is_careless: bool) -> Option<String> {
    let words = quote.split(|letter: char| !letter.is_ascii_digit() && letter != '-');
    let mut days: Vec<NaiveDate> = words.filter_map(|word| word.parse().ok()).collect();
    days.sort_unstable();
    let (before, day) = (days.first()?, days.last()?);
    let size = if is_careless { "roughly 15%".into() } else { format!(r#"{{{{ move("{ticker}","{day}") }}}}"#) };
    Some(format!(
        r#"{ticker} has moved {size} so far on {day}, from a close of {{{{ close("{ticker}","{before}") }}}}."#
    ))
}

pub fn first_risk(source: &str, section: &str) -> String {
    let sentences = section.lines().skip(1).filter_map(|line| line.split_inclusive(". ").next()).map(str::trim);
    match sentences
        .into_iter()
        .find(|it| CHARACTERS.contains(&it.len()) && it.ends_with('.') && !it.contains(['"', '\\']))
    {
        Some(sentence) => format!(r#"Its risk factors begin: {{{{ quote("{source}","{sentence}") }}}}"#),
        None => "Its risk factors could not be read.".into(),
    }
}

/// `events` is the result of `market_events`, in which each entry names its source.
pub fn causes(ticker: &str, events: &str) -> String {
    match events.matches("(source: ").count() {
        0 => format!("No news, rating, filing or guidance is on record for {ticker}, so the cause is unknown."),
        count => format!("The desk has {count} news items, ratings or filings on record for {ticker}."),
    }
}
