//! Market events, tickers and the exchange calendar.

mod batch;
pub mod calendar;
mod check;
mod event;
mod json;
mod ticker;

pub use batch::{Batch, Mode};
pub use event::{
    AnyFiling, DailyBar, EventKind, Filing, Guidance, GuidanceChange, MarketEvent, News, Price, Rating, RatingAction,
    Split, TargetChange,
};
pub use ticker::{InvalidTicker, Ticker};
