//! The market store, and the readers of market data files.

use deskhand_actors::tools::Toolbox;
use deskhand_projections::market::Market;
use serde::Deserialize;

use crate::{
    config::Config,
    data::Data,
    failure::{Failure, OrFail},
    folder::Folder,
};

/// `[market]`
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MarketConfig {}

pub async fn open(folder: &Folder, _data: &Data) -> Result<Market, Failure> {
    Market::open(folder.path(), None).await.or_fail("The market data cannot be opened")
}

pub fn add_tools(_toolbox: &mut Toolbox, _market: &Market, _config: &Config) -> Result<(), Failure> {
    Ok(())
}
