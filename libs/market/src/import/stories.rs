//! Tables of news, analysts' ratings and guidance.

use std::cmp::Ordering;

use deskhand_documents::html;
use deskhand_events::{
    Time,
    market::{Guidance, GuidanceChange, MarketEvent, News, Rating, RatingAction, TargetChange},
    shorten,
};
use rust_decimal::Decimal;

use super::{
    columns::Field,
    companies,
    reading::{Hints, Reading},
    table::{Row, Table},
};

pub(super) fn read_news(table: &Table<'_>, reading: &mut Reading) -> Result<(), String> {
    for (row, stamp) in table.dated(reading)? {
        let at = table.moment(row, stamp, reading);
        // A vendor that withholds the full text still gives a summary.
        let summaries = ["summary", "teaser", "description"].map(|heading| table.cell_under(row, heading));
        let body = table
            .text(row, Field::Body)
            .or_else(|| summaries.iter().find(|cell| !cell.is_empty()).map(|cell| cell.to_string()));
        let news = table.tickers(row).map(|tickers| News {
            // In a spreadsheet, an id is often just the row's number, which the next file uses again.
            id: table.text(row, Field::Id).filter(|id| id.len() > 6 || !id.bytes().all(|byte| byte.is_ascii_digit())),
            tickers,
            at,
            headline: table.cell(row, Field::Headline).into(),
            body,
            url: table.text(row, Field::Url),
            outlet: table.text(row, Field::Outlet),
        });
        let story = news.map(|news| finish_story(news, table.hints, reading));
        reading.add(row.place, story);
    }
    Ok(())
}

/// Turns a story's markup into text, and finds its tickers in its words if the source gave none.
pub(crate) fn finish_story(mut news: News, hints: &Hints, reading: &mut Reading) -> MarketEvent {
    news.headline = html::unescape(&news.headline).split_whitespace().collect::<Vec<_>>().join(" ");
    news.body =
        news.body.map(|body| shorten(&html::story(&body), MarketEvent::MAX_TEXT - 1)).filter(|body| !body.is_empty());
    if news.tickers.is_empty() {
        let text = format!("{} . {}", news.headline, news.body.as_deref().unwrap_or_default());
        news.tickers = companies::mentioned(&text, hints.companies.as_deref());
    }
    if news.tickers.is_empty() {
        reading.note(
            "Some stories name no ticker, so no trigger will see them. Give --ticker, or a list with --companies.",
        );
    }
    MarketEvent::News(Box::new(news))
}

pub(super) fn read_ratings(table: &Table<'_>, reading: &mut Reading) -> Result<(), String> {
    table.require_ticker()?;
    for (row, stamp) in table.dated(reading)? {
        let meaning = rating_action(table.cell(row, Field::Action), table.text(row, Field::TargetChange));
        let Some(meaning) = meaning.transpose() else {
            reading.note("Notices that a firm stopped covering a company were left out.");
            continue;
        };
        let rating =
            meaning.and_then(|meaning| rating_in(table, row, table.moment(row, stamp, reading), meaning, reading));
        reading.add(row.place, rating.map(|rating| MarketEvent::AnalystRating(Box::new(rating))));
    }
    Ok(())
}

fn starts_with_any(word: &str, starts: &str) -> bool {
    starts.split(' ').any(|start| word.starts_with(start))
}

type Meaning = (RatingAction, Option<TargetChange>);

/// From a source's words for what became of the rating and of the target. `None` if the firm stopped covering.
pub(crate) fn rating_action(word: &str, target_word: Option<String>) -> Result<Option<Meaning>, String> {
    let word = word.to_lowercase();
    let target_change = target_word.map(|word| match word.to_lowercase() {
        word if word.starts_with("rais") => TargetChange::Raised,
        word if word.starts_with("lower") => TargetChange::Lowered,
        _ => TargetChange::Neither,
    });
    let action = match (word.as_str(), target_change) {
        _ if starts_with_any(&word, "terminat remov suspend firm_dissolved drop") => return Ok(None),
        _ if word.starts_with("up") => RatingAction::Upgrade,
        _ if word.starts_with("down") => RatingAction::Downgrade,
        _ if starts_with_any(&word, "init reinstat assum resum") => RatingAction::Initiate,
        _ if starts_with_any(&word, "main reit hold") => RatingAction::Maintain,
        ("target_raised" | "target raised", _) | ("", Some(TargetChange::Raised)) => RatingAction::TargetRaised,
        ("target_lowered" | "target lowered", _) | ("", Some(TargetChange::Lowered)) => RatingAction::TargetLowered,
        ("", Some(TargetChange::Neither)) => RatingAction::Maintain,
        _ => return Err(format!("\"{word:.40}\" is not an action. Write upgrade, downgrade, initiate or maintain.")),
    };
    Ok(Some((action, target_change)))
}

fn rating_in(
    table: &Table<'_>,
    row: &Row,
    at: Time,
    meaning: Meaning,
    reading: &mut Reading,
) -> Result<Rating, String> {
    let (action, target_change) = meaning;
    Ok(Rating {
        id: table.text(row, Field::Id),
        ticker: table.ticker(row)?,
        at,
        firm: table.cell(row, Field::Firm).into(),
        action,
        rating: table.text(row, Field::Rating),
        previous_rating: table.text(row, Field::PreviousRating),
        target: table.optional_number(row, Field::Target, reading),
        previous_target: table.optional_number(row, Field::PreviousTarget, reading),
        target_change,
    })
}

pub(super) fn read_guidance(table: &Table<'_>, reading: &mut Reading) -> Result<(), String> {
    table.require_ticker()?;
    for (row, stamp) in table.dated(reading)? {
        let guidance = guidance_in(table, row, table.moment(row, stamp, reading));
        reading.add(row.place, guidance.map(|guidance| MarketEvent::Guidance(Box::new(guidance))));
    }
    Ok(())
}

/// The low and the high end of a range that a company expects, and of the one that it gave before.
pub(crate) struct Forecast {
    pub now: [Option<Decimal>; 2],
    pub before: [Option<Decimal>; 2],
}

/// Compares each range's midpoint with the one before, and puts the ranges in words. Earnings outrank revenue.
pub(crate) fn compare_forecasts(earnings: Forecast, revenue: Forecast) -> (GuidanceChange, Option<String>) {
    let range = |[least, most]: [Option<Decimal>; 2]| least.or(most).zip(most.or(least));
    let (mut moves, mut details) = (Vec::new(), Vec::new());
    for (forecast, label) in [(earnings, "EPS"), (revenue, "revenue")] {
        let (Some((least, most)), previous) = (range(forecast.now), range(forecast.before)) else { continue };
        let was = previous.map(|(least, most)| format!(", was {least} to {most}")).unwrap_or_default();
        details.push(format!("{label} {least} to {most}{was}"));
        moves.extend(previous.map(|(low, high)| least.saturating_add(most).cmp(&low.saturating_add(high))));
    }
    let change = match moves.iter().find(|moved| moved.is_ne()).or(moves.first()) {
        Some(Ordering::Greater) => GuidanceChange::Raised,
        Some(Ordering::Less) => GuidanceChange::Lowered,
        Some(Ordering::Equal) => GuidanceChange::Reaffirmed,
        None => GuidanceChange::New,
    };
    (change, (!details.is_empty()).then(|| details.join("; ")))
}

/// Without a word for the change, the ranges tell it.
fn guidance_in(table: &Table<'_>, row: &Row, at: Time) -> Result<Guidance, String> {
    let forecast = |measure: &str| {
        let end = |end: &str| table.mark().parse(table.cell_under(row, &format!("{end}_{measure}_guidance")));
        Forecast { now: ["min", "max"].map(end), before: ["previous_min", "previous_max"].map(end) }
    };
    let (compared, detail) = compare_forecasts(forecast("eps"), forecast("revenue"));
    let change = match table.cell(row, Field::Change).to_lowercase().as_str() {
        "" | "new" => compared,
        word if word.starts_with("rais") => GuidanceChange::Raised,
        word if starts_with_any(word, "lower cut") => GuidanceChange::Lowered,
        word if starts_with_any(word, "reaffirm affirm main") => GuidanceChange::Reaffirmed,
        word => return Err(format!("\"{word:.40}\" is not a change. Write raised, lowered, reaffirmed or new.")),
    };
    let period = format!("{} {}", table.cell_under(row, "fiscal_period"), table.cell_under(row, "fiscal_year"));
    let period = Some(period.trim().to_owned()).filter(|period| !period.is_empty());
    Ok(Guidance { id: table.text(row, Field::Id), ticker: table.ticker(row)?, at, change, period, detail })
}
