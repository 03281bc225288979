//! Readers of market data, which go by a file's content.

mod columns;
mod companies;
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
mod times;
mod zones;

pub(crate) use self::edgar::accepted_by;
pub use self::{
    columns::Field,
    companies::Companies,
    json::{parse_exactly, read_values},
    native::{Envelope, parse_events},
    numbers::DecimalMark,
    reading::{BadRow, Hints, Reading, read_companies, read_file},
    syndication::read_feed,
    times::DateOrder,
};
pub(crate) use self::{
    reading::Place,
    stories::{Forecast, compare_forecasts, finish_story, rating_action},
};
