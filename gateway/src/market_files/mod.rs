//! Market data coming in: readers that go by a file's content, and import and replay through the API.
//!
//! The live feeds read their replies with the same readers.

mod columns;
mod companies;
mod delimited;
mod edgar;
mod html;
mod json;
mod layout;
mod native;
mod numbers;
mod prices;
mod reading;
mod send;
mod store;
mod stories;
mod syndication;
mod table;
#[cfg(test)]
mod tests;
mod times;
mod zones;

pub use self::{
    columns::Field,
    companies::Companies,
    json::{parse_exactly, read_values},
    native::{Envelope, parse_events},
    numbers::DecimalMark,
    reading::{BadRow, Hints, Reading, read_companies, read_file},
    send::{import, replay},
    store::{MarketConfig, add_tools, open},
    syndication::read_feed,
    times::DateOrder,
};
