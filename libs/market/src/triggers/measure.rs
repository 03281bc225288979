//! A price against a close. Nearly every tick is only compared with thresholds, so it is not divided until it is shown.

use chrono::NaiveDate;
use deskhand_events::automation::{Direction, Move};
use rust_decimal::Decimal;

use crate::Adjustments;

/// How near, in percent, a price must be to a whole multiple or fraction of the close to look like a split.
const SPLIT_LIKENESS: Decimal = Decimal::from_parts(5, 0, 0, false, 0);
/// How near, in percent, a price must be to the close from before a split to be on the same scale as that close.
const SAME_SCALE: Decimal = Decimal::from_parts(20, 0, 0, false, 0);
/// Two unequal fractions of numbers below this differ within the 28 digits of a division, so multiplying them out
/// orders them just as dividing would.
const SMALL: i64 = 1_000_000_000_000;

/// The close that a day's prices are measured from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Base {
    /// Less any dividend.
    close: Decimal,
    /// The splits since, as so many old shares that became so many new ones.
    split: Option<(Decimal, Decimal)>,
    /// The close's date, if trading days have passed since without one.
    stale: Option<NaiveDate>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Measure {
    pub regular_hours: bool,
    change: Change,
    price: Decimal,
    base: Base,
    /// A split took effect, but this price and the close are on one scale already.
    split_left_out: bool,
}

#[derive(Clone, Copy, Debug)]
enum Change {
    /// Both in units of the same decimal place.
    Fraction {
        gain: i64,
        close: i64,
    },
    Percent(Decimal),
}

impl Base {
    /// `None` if the splits come to more than a decimal holds.
    pub fn new(
        close: Decimal,
        Adjustments { splits, dividends }: &Adjustments,
        stale: Option<NaiveDate>,
    ) -> Option<Self> {
        let (from, to) = splits.iter().try_fold((Decimal::ONE, Decimal::ONE), |(from, to), split| {
            from.checked_mul(split.from).zip(to.checked_mul(split.to))
        })?;
        let paid = dividends.iter().try_fold(Decimal::ZERO, |paid, dividend| {
            // The close is still on the scale of the shares from before each split.
            let mut earlier = splits.iter().filter(|split| split.at <= dividend.at);
            let amount =
                earlier.try_fold(dividend.amount, |it, split| it.checked_mul(split.to)?.checked_div(split.from));
            paid.checked_add(amount?)
        })?;
        // A dividend of the whole price is in another currency or unit.
        let close = if paid < close { close - paid } else { close };
        Some(Self { close, split: (from != to).then_some((from, to)), stale })
    }

    pub fn measure(self, price: Decimal, regular_hours: bool) -> Option<Measure> {
        let unsplit = Self { split: None, ..self };
        let split_left_out = self.split.is_some_and(|(from, to)| from.max(to) / Decimal::TWO >= from.min(to))
            && unsplit.percent(price)?.abs() <= SAME_SCALE;
        let base = if split_left_out { unsplit } else { self };
        let change = base.fraction(price).or_else(|| base.percent(price).map(Change::Percent))?;
        Some(Measure { regular_hours, change, price, base, split_left_out })
    }

    fn fraction(&self, price: Decimal) -> Option<Change> {
        let scale = price.scale().max(self.close.scale());
        let (price, close) = (units(price, scale)?, units(self.close, scale)?);
        (self.split.is_none() && close > 0).then_some(Change::Fraction { gain: price - close, close })
    }

    /// It divides once, at the end, so a move that is exactly at a threshold comes out exactly.
    fn percent(&self, price: Decimal) -> Option<Decimal> {
        let (now, then) = match self.split {
            Some((from, to)) => (price.checked_mul(to)?, self.close.checked_mul(from)?),
            None => (price, self.close),
        };
        (now - then).checked_mul(Decimal::ONE_HUNDRED)?.checked_div(then)
    }
}

/// The value in units of its decimal place `scale`, if that is a [`SMALL`] number.
fn units(value: Decimal, scale: u32) -> Option<i64> {
    let units = i64::try_from(value.mantissa()).ok()?.checked_mul(10_i64.checked_pow(scale - value.scale())?)?;
    (0..SMALL).contains(&units).then_some(units)
}

impl Measure {
    pub fn percent(&self) -> Decimal {
        match self.change {
            Change::Fraction { .. } => self.base.percent(self.price).unwrap_or_default(),
            Change::Percent(percent) => percent,
        }
    }

    /// Whether the move is at least `percent` this way.
    pub fn reaches(&self, direction: Direction, percent: Decimal) -> bool {
        let fraction = (units(percent, percent.scale()), units(Decimal::ONE, percent.scale()));
        let (Change::Fraction { gain, close }, (Some(share), Some(one))) = (self.change, fraction) else {
            return direction.progress(self.percent()) >= percent;
        };
        let gain = match direction {
            Direction::Up => gain,
            Direction::Down => -gain,
            Direction::Either => gain.abs(),
        };
        i128::from(gain * 100) * i128::from(one) >= i128::from(share) * i128::from(close)
    }

    pub fn report(&self) -> Move {
        let Base { close, split, .. } = self.base;
        let adjusted = split.and_then(|(from, to)| close.checked_mul(from)?.checked_div(to));
        let previous_close = adjusted.map_or(close, |close| close.round_dp(6).normalize());
        let percent = self.percent().round_dp(4).normalize();
        Move { percent, price: self.price, previous_close, doubt: self.doubt(previous_close) }
    }

    fn doubt(&self, close: Decimal) -> Option<String> {
        if self.split_left_out {
            return Some("A split is on record, but the price is on the close's scale, so it was not applied.".into());
        }
        let ratio = close.max(self.price).checked_div(close.min(self.price))?;
        let whole = ratio.round();
        if whole >= Decimal::TWO && (ratio - whole).abs() / whole * Decimal::ONE_HUNDRED <= SPLIT_LIKENESS {
            let split = if self.price < close { format!("{whole}-for-1") } else { format!("1-for-{whole}") };
            return Some(format!(
                "This looks like a {split} split, but none is on record, so the move may not be real."
            ));
        }
        self.base.stale.map(|date| format!("The last known close is from {date}, so this is more than a day's move."))
    }
}

#[cfg(test)]
mod tests {
    use deskhand_events::{market::Split, testing::START};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// Of any length, on both sides of [`SMALL`].
    fn decimal() -> impl Strategy<Value = Decimal> {
        (1..i64::MAX, 1..19_u32, 0..14_u32)
            .prop_map(|(digits, length, scale)| Decimal::new(1 + digits % 10_i64.pow(length), scale))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn multiplying_out_agrees_with_dividing(close in decimal(), price in decimal(), places in 0..14_u32) {
            let base = Base::new(close, &Adjustments::default(), None).unwrap();
            let measure = base.measure(price, true);
            prop_assert_eq!(measure.map(|measure| measure.percent()), base.percent(price));
            let Some(measure) = measure else { return Ok(()) };
            let (percent, step) = (measure.percent(), Decimal::new(1, places));
            let near = percent.abs().trunc_with_scale(places);
            for threshold in [Decimal::ZERO, percent.abs(), near, near.saturating_add(step)] {
                for direction in [Direction::Up, Direction::Down, Direction::Either] {
                    prop_assert_eq!(measure.reaches(direction, threshold), direction.progress(percent) >= threshold);
                }
            }
        }
    }

    #[test]
    fn splits_that_take_the_close_out_of_range_leave_it_as_it_was() {
        let (from, to) = (Decimal::from(1_000_000), Decimal::new(1, 10));
        let split = Split { id: None, ticker: "A".parse().unwrap(), at: START, from, to };
        let splits = Adjustments { splits: vec![split.clone(), split], ..Adjustments::default() };
        let base = Base::new(Decimal::ONE_HUNDRED, &splits, None).unwrap();
        assert_eq!(base.measure(Decimal::ONE, true).unwrap().report().previous_close, Decimal::ONE_HUNDRED);
    }
}
