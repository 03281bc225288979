//! Market events, tickers and the exchange calendar.

mod batch;
pub mod calendar;
mod check;
mod event;
mod exchanges;
mod json;
mod ticker;
mod venue;

pub use batch::{Batch, Mode};
pub use event::{
    AnyFiling, DailyBar, Dividend, EventKind, Filing, Guidance, GuidanceChange, MarketEvent, News, Price, Rating,
    RatingAction, Split, TargetChange,
};
pub use ticker::{InvalidTicker, Ticker};
pub use venue::Venue;
