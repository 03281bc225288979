//! Market data: where it comes from, where it is kept, and which triggers it meets.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

pub mod edgar;
pub mod feeds;
pub mod import;
mod store;
pub mod triggers;

pub use store::{
    Adjustments, Appended, Candle, Close, FeedHealth, FeedState, Intake, Market, MarketRestore, Quotation, Quote,
    RETAIN_EVERY, Record, Recorded, Scan,
};
