//! What a model's tokens cost: as configured, as the catalogue says, or else a price at which a budget still binds.

use deskhand_events::{Credits, Prices};
use serde::Deserialize;

use super::{
    Api, ModelConfig,
    address::Address,
    catalogue::{self, Row},
};

/// For a model that its user hosts. No bill comes, but a budget must still end a task that runs away.
const NOMINAL: CreditsPerMillion = CreditsPerMillion { cached: Some(30.0), ..CreditsPerMillion::new(300.0, 1500.0) };
/// What Anthropic and OpenAI charge for a cache write, as a multiple of the input price.
const WRITE_PREMIUM: f64 = 1.25;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CreditsPerMillion {
    pub input: f64,
    pub output: f64,
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
    pub long_context: Option<LongContextCredits>,
}

/// The prices of every token of a call whose prompt has more than `above` tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongContextCredits {
    pub above: u64,
    pub input: f64,
    pub output: f64,
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PriceSource {
    /// With the start of a tier that the catalogue knows, the window reaches and the configuration leaves out.
    Configured { omitted_tier: Option<u64> },
    /// With the provider whose price it is.
    Catalogue(&'static str),
    /// An unknown model at a public address.
    Dearest,
    /// An unknown model at a private address.
    Nominal,
}

impl CreditsPerMillion {
    pub const fn new(input: f64, output: f64) -> Self {
        Self { input, output, cached: None, cache_write: None, long_context: None }
    }

    pub(super) fn prices(self, write_premium: f64) -> Result<Prices, String> {
        let short = Prices {
            input: per_token("input", self.input)?,
            output: per_token("output", self.output)?,
            cached: per_token("cached", self.cached.unwrap_or(self.input))?,
            cache_write: per_token("cache_write", self.cache_write.unwrap_or(self.input * write_premium))?,
            long_context: None,
        };
        let Some(LongContextCredits { above, input, output, cached, cache_write }) = self.long_context else {
            return Ok(short);
        };
        let long = Self { input, output, cached, cache_write, long_context: None }.prices(write_premium);
        Ok(short.with_tier(above, long.map_err(|problem| format!("long_context.{problem}"))?))
    }
}

pub(super) fn choose(
    config: &ModelConfig,
    address: &Address,
    listed: Option<Row>,
    window: u64,
) -> Result<(Prices, PriceSource), String> {
    // Self-hosted Chat Completions servers report no cache writes, so a premium would only swell each reservation.
    let is_self_hosted = listed.is_none() && address.is_private();
    let write_premium = if is_self_hosted && config.api == Api::Openai { 1.0 } else { WRITE_PREMIUM };
    let (given, source) = match (config.credits_per_million, listed) {
        (Some(given), _) => {
            let tier = listed.and_then(|row| row.prices.tier()).map(|(above, _)| above);
            let omitted_tier = tier.filter(|above| *above < window && given.long_context.is_none());
            (given, PriceSource::Configured { omitted_tier })
        }
        (None, Some(row)) => return Ok((row.prices, PriceSource::Catalogue(row.provider))),
        (None, None) if is_self_hosted => (NOMINAL, PriceSource::Nominal),
        (None, None) => return Ok((catalogue::dearest(), PriceSource::Dearest)),
    };
    Ok((given.prices(write_premium).map_err(|problem| format!("credits_per_million.{problem}"))?, source))
}

/// Exact to a thousandth of a credit per million tokens. A finer price is rounded up, so it never becomes free.
fn per_token(field: &str, per_million: f64) -> Result<Credits, String> {
    if !(0.0..=1e12).contains(&per_million) {
        return Err(format!("{field} is {per_million}, but must be from 0 to 1e12."));
    }
    let parts = per_million * (Credits::whole(1).0 / 1_000_000) as f64;
    let is_whole = (parts - parts.round()).abs() <= parts * 1e-12;
    Ok(Credits(if is_whole { parts.round() } else { parts.ceil() } as u64))
}
