//! The `list_filings` and `read_filing` tools.

mod eight_k;
mod list;
mod read;

use deskhand_market::Market;
use deskhand_tools::Kit;

pub use self::list::has_form;
use crate::sources::Sources;

pub fn kit(market: &Market, sources: &Sources) -> Kit {
    Kit::default()
        .with::<list::ListFilings>(sources.clone())
        .with::<read::ReadFiling>((market.clone(), sources.clone()))
}
