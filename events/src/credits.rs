//! Money. Accounts are whole billionths of a credit, so any number of cheap calls adds up exactly.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, AddAssign, Sub},
};

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Number;

use crate::{Refusal, Usage};

const PARTS_PER_CREDIT: u64 = 1_000_000_000;

/// An amount in billionths of a credit. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Credits(pub u64);

impl Credits {
    pub const ZERO: Self = Self(0);
    pub(crate) const UNLIMITED: Self = Self(u64::MAX);
    /// The largest budget or cap, in whole credits.
    pub(crate) const MAX_WHOLE: u64 = 1_000_000_000;

    pub const fn whole(credits: u64) -> Self {
        Self(credits.saturating_mul(PARTS_PER_CREDIT))
    }

    /// Checks a budget or a cap that a person gave for `field`.
    pub fn check_whole(field: &str, credits: Option<u64>) -> Result<(), Refusal> {
        if credits.is_none_or(|credits| (1..=Self::MAX_WHOLE).contains(&credits)) {
            return Ok(());
        }
        let most = Self::MAX_WHOLE;
        Err(Refusal::invalid(format!("{field} must be a whole number of credits from 1 to {most}, or be left out.")))
    }

    /// For `#[serde(default, deserialize_with = …)]` on a budget or a cap, which many clients write as `5.0`.
    ///
    /// A field that is an `Option<Option<u64>>` tells `null` from being left out.
    pub fn read_whole<'de, D: Deserializer<'de>, T: From<Option<u64>>>(field: D) -> Result<T, D::Error> {
        let whole = |number: Number| {
            let fits = |float: &f64| float.fract() == 0.0 && (0.0..=Self::MAX_WHOLE as f64).contains(float);
            number.as_u64().or(number.as_f64().filter(fits).map(|float| float as u64)).ok_or_else(|| {
                let most = Self::MAX_WHOLE;
                de::Error::custom(format!("give a whole number of credits from 1 to {most}, not {number}"))
            })
        };
        Option::<Number>::deserialize(field)?.map(whole).transpose().map(T::from)
    }

    pub fn rounded_up(self) -> u64 {
        self.0.div_ceil(PARTS_PER_CREDIT)
    }

    /// For display only.
    pub fn as_f64(self) -> f64 {
        self.0 as f64 / PARTS_PER_CREDIT as f64
    }

    /// A credit is a US cent. As in "$1.82", or to two significant digits under a cent, as in "$0.0041".
    pub fn dollars(self) -> String {
        let dollars = self.as_f64() / 100.0;
        match self.0.checked_ilog10().filter(|_| self.0 < PARTS_PER_CREDIT) {
            Some(magnitude) => {
                let text = format!("${dollars:.*}", 12 - magnitude as usize);
                text.trim_end_matches('0').into()
            }
            None => format!("${dollars:.2}"),
        }
    }

    pub fn times(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count))
    }
}

impl Add for Credits {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Credits {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Credits {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Credits {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// Whole credits and up to two decimals, as in "182.4".
impl fmt::Display for Credits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{:.2}", self.as_f64());
        formatter.pad(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// What one token of each sort costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prices {
    pub input: Credits,
    pub output: Credits,
    pub cached: Credits,
    pub cache_write: Credits,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub long_context: Option<LongContext>,
}

/// The prices of every token of a call whose prompt has more than `above` tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LongContext {
    above: u64,
    input: Credits,
    output: Credits,
    cached: Credits,
    cache_write: Credits,
}

impl Prices {
    /// With `long` for prompts of more than `above` tokens.
    pub fn with_tier(self, above: u64, long: Self) -> Self {
        let Self { input, output, cached, cache_write, .. } = long;
        Self { long_context: Some(LongContext { above, input, output, cached, cache_write }), ..self }
    }

    /// The prompt length above which other prices apply, and those prices.
    pub fn tier(&self) -> Option<(u64, Self)> {
        let LongContext { above, input, output, cached, cache_write } = self.long_context?;
        Some((above, Self { input, output, cached, cache_write, long_context: None }))
    }

    pub fn cost(&self, usage: &Usage) -> Credits {
        let prices = self.tier().filter(|(above, _)| usage.prompt() > *above).map_or(*self, |(_, long)| long);
        prices.input.times(usage.input)
            + prices.output.times(usage.output)
            + prices.cached.times(usage.cached)
            + prices.cache_write.times(usage.cache_write)
    }

    /// For each tier that a prompt within this bound can fall in: the most for the prompt, and one output token.
    fn dearest_rates(&self, input_tokens: u64) -> impl Iterator<Item = (Credits, Credits)> {
        let reached = self.tier().filter(|(above, _)| input_tokens > *above);
        let short = (reached.map_or(input_tokens, |(above, _)| above), *self);
        let tiers = std::iter::once(short).chain(reached.map(|(_, long)| (input_tokens, long)));
        tiers.map(|(tokens, it)| (it.input.max(it.cached).max(it.cache_write).times(tokens), it.output))
    }

    /// The most that a call within these bounds can cost.
    pub(crate) fn worst_case(&self, input_tokens: u64, output_tokens: u64) -> Credits {
        let costs = self.dearest_rates(input_tokens).map(|(prompt, output)| prompt + output.times(output_tokens));
        costs.max().unwrap_or_default()
    }

    /// How many output tokens `available` pays for after the input, or `None` if it cannot pay for the input.
    pub(crate) fn affordable_output(&self, available: Credits, input_tokens: u64) -> Option<u64> {
        self.dearest_rates(input_tokens).try_fold(u64::MAX, |fewest, (prompt, output)| {
            let left = available.0.checked_sub(prompt.0)?;
            Some(fewest.min(left.checked_div(output.0).unwrap_or(u64::MAX)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_shown_without_needless_zeros() {
        let shown = [Credits::ZERO, Credits::whole(500), Credits(182_400_000_000)].map(|amount| amount.to_string());
        assert_eq!(shown, ["0", "500", "182.4"]);
    }

    #[test]
    fn dollars_have_more_digits_under_a_cent() {
        let shown = [0, 182_400_000_000, 1_000_000_000, 999_999_999, 410_000_000, 5_000_000, 1].map(Credits);
        assert_eq!(
            shown.map(Credits::dollars),
            ["$0.00", "$1.82", "$0.01", "$0.01", "$0.0041", "$0.00005", "$0.00000000001"]
        );
    }

    fn flat([input, output, cached, cache_write]: [u64; 4]) -> Prices {
        let [input, output, cached, cache_write] = [input, output, cached, cache_write].map(Credits);
        Prices { input, output, cached, cache_write, long_context: None }
    }

    #[test]
    fn a_tier_prices_every_token_of_a_prompt_that_passes_it() {
        let prices = flat([10, 50, 1, 12]).with_tier(100, flat([20, 75, 2, 25]));
        let cost = |input| prices.cost(&Usage { input, output: 2, cached: 60, cache_write: 10 }).0;
        assert_eq!([cost(30), cost(31)], [300 + 100 + 60 + 120, 620 + 150 + 120 + 250]);
    }

    #[test]
    fn no_call_within_its_bounds_costs_more_than_the_worst_case() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            // A configured tier may well be the cheaper one.
            let [short, long] = [(); 2].map(|()| flat([(); 4].map(|()| random.u64(..20))));
            let prices = if random.u8(..4) == 0 { short } else { short.with_tier(random.u64(..30), long) };
            let (most_input, most_output) = (random.u64(..40), random.u64(..40));
            let input = random.u64(..=most_input);
            let cached = random.u64(..=most_input - input);
            let cache_write = random.u64(..=most_input - input - cached);
            let usage = Usage { input, output: random.u64(..=most_output), cached, cache_write };
            assert!(prices.cost(&usage) <= prices.worst_case(most_input, most_output), "{prices:?} {usage:?}");

            let available = Credits(random.u64(..1500));
            let fits = |output| prices.worst_case(most_input, output) <= available;
            match prices.affordable_output(available, most_input) {
                Some(output) => assert!(fits(output) && (output == u64::MAX || !fits(output + 1)), "{prices:?}"),
                None => assert!(!fits(0), "{prices:?}"),
            }
        }
    }

    #[test]
    fn a_budget_is_any_spelling_of_a_whole_number() {
        let read = |text| Credits::read_whole::<_, Option<u64>>(&mut serde_json::Deserializer::from_str(text));
        assert_eq!(["5", "5.0", "5e2", "null"].map(|text| read(text).unwrap()), [Some(5), Some(5), Some(500), None]);
        for text in ["2.5", "-5", "-5.0", "1e30"] {
            assert!(read(text).unwrap_err().to_string().contains("give a whole number of credits"), "{text}");
        }
    }
}
