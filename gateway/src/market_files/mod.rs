//! The market store, and the readers of market data files.

use deskhand_actors::{Clock, tools::Toolbox};
use deskhand_projections::Views;
use serde::Deserialize;

use crate::{config::Config, data::Data, failure::Failure, folder::Folder};

/// `[market]`
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MarketConfig {}

pub struct Market {}

impl Market {
    pub async fn open(_folder: &Folder, _data: &Data, _config: &Config, _clock: &Clock) -> Result<Self, Failure> {
        Ok(Self {})
    }

    pub fn add_tools(&self, _toolbox: &mut Toolbox, _views: &Views, _clock: &Clock) {}
}
