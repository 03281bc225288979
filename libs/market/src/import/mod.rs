//! Readers of market data, which go by a file's content.

mod adjustments;
mod columns;
mod companies;
mod days;
mod delimited;
mod edgar;
mod json;
mod layout;
mod native;
mod numbers;
mod prices;
mod reading;
mod stories;
mod syndication;
mod table;
#[cfg(test)]
mod tests;
mod tickers;
mod times;
mod wide;
mod workbook;
mod zones;

pub(crate) use self::edgar::accepted_by;
pub use self::{
    columns::Field,
    companies::Companies,
    json::{parse_exactly, read_values},
    native::{Envelope, parse_events},
    numbers::DecimalMark,
    reading::{BadRow, Hints, Reading, load, read, read_companies, read_file, read_file_or_workbook},
    syndication::read_feed,
    tickers::{TickerList, read_tickers, tickers_in},
    times::DateOrder,
};
pub(crate) use self::{
    reading::Place,
    stories::{Forecast, compare_forecasts, finish_story, rating_action},
};
