//! Market events, tickers and the exchange calendar.
