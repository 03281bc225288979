//! Decimal arithmetic that keeps track of units, and of which shares a per-share figure counts.

use chrono::NaiveDate;
use rust_decimal::{Decimal, prelude::ToPrimitive};

use super::{Look, Unit, parse::Operator};

/// A ratio times more than the months of a year is no longer one: it is in days, or already in percent.
const LARGEST_RATE: u8 = 12;
const LARGEST_POWER: u8 = 100;

#[derive(Clone)]
pub(super) struct Quantity {
    pub value: Decimal,
    pub unit: Unit,
    pub look: Look,
    pub origin: Origin,
    /// For shares and what is per share: the company, and a day on which they were counted.
    pub counted: Vec<(String, NaiveDate)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Constant,
    /// The writer's own number, which takes the unit of what it is added to.
    Estimate,
    /// Money in text or a cell, which often leaves "per share" unsaid.
    Written,
    Exact,
}

impl Quantity {
    pub fn new(value: Decimal, unit: Unit, look: Look, origin: Origin) -> Self {
        Self { value, unit, look, origin, counted: Vec::new() }
    }

    pub fn apply(self, operator: Operator, right: Self) -> Result<Self, String> {
        if self.look == Look::Truth || right.look == Look::Truth {
            return Err("The result of a comparison is true or false, and takes no part in arithmetic.".into());
        }
        let is_typed_zero = |side: &Self| side.origin == Origin::Constant && side.value.is_zero();
        let (value, unit, look) = match operator {
            Operator::Add => {
                (self.value.checked_add(right.value), self.shared_unit(&right, false)?, self.look_of_sum(&right))
            }
            Operator::Subtract => {
                (self.value.checked_sub(right.value), self.shared_unit(&right, false)?, self.look_of_sum(&right))
            }
            Operator::Compare(holds) => {
                self.shared_unit(&right, true)?;
                let holds = holds[(self.value.cmp(&right.value) as isize + 1).unsigned_abs()];
                (Some(u8::from(holds).into()), Unit::default(), Look::Truth)
            }
            Operator::Divide if right.value.is_zero() => return Err("This divides by zero.".into()),
            Operator::Multiply | Operator::Divide | Operator::Power
                if is_typed_zero(&self) || is_typed_zero(&right) =>
            {
                return Err("A zero here would cancel the source. For a number of your own, use estimate().".into());
            }
            Operator::Multiply => (
                self.value.checked_mul(right.value),
                self.unit.clone().times(&right.unit, 1),
                self.look_of_product(&right),
            ),
            Operator::Divide => {
                (self.value.checked_div(right.value), self.unit_of_quotient(&right), self.look_of_quotient(&right))
            }
            Operator::Power => (power(self.value, right.value)?, self.unit_of_power(&right)?, self.look),
        };
        if let [one, other, ..] = Vec::from_iter(unit.currencies())[..] {
            return Err(format!("This mixes {one} and {other}, and there are no exchange rates."));
        }
        let origin = match (self.origin, right.origin) {
            (Origin::Constant, origin) | (origin, Origin::Constant) => origin,
            (left, right) if left == right => left,
            _ => Origin::Exact,
        };
        let counted = if unit.power_of("shares") == 0 { Vec::new() } else { [self.counted, right.counted].concat() };
        Ok(Self { value: value.ok_or("The result is too large.")?, unit, look, origin, counted })
    }

    /// The unit in which the two can be added or compared.
    fn shared_unit(&self, other: &Self, is_comparison: bool) -> Result<Unit, String> {
        let adapts = |one: &Self, to: &Self| match one.origin {
            Origin::Constant => is_comparison,
            Origin::Estimate => one.unit.is_none(),
            Origin::Written => one.is_unsaid_per_share(to),
            Origin::Exact => false,
        };
        if self.unit == other.unit || adapts(other, self) {
            return Ok(self.unit.clone());
        }
        if adapts(self, other) {
            return Ok(other.unit.clone());
        }
        let [left, right] =
            [self, other].map(|side| if side.unit.is_none() { "a plain number".into() } else { side.unit.to_string() });
        let is_typed = self.origin == Origin::Constant || other.origin == Origin::Constant;
        let remedy = if is_typed { " An amount needs a source, or estimate(amount, \"why\")." } else { "" };
        Err(format!("The units differ: {left} and {right}.{remedy}"))
    }

    fn is_unsaid_per_share(&self, other: &Self) -> bool {
        self.origin == Origin::Written
            && self.value.abs() < Decimal::from(10_000)
            && self.unit.clone().per_share() == other.unit
    }

    fn unit_of_quotient(&self, below: &Self) -> Unit {
        let is_alike = self.is_unsaid_per_share(below) || below.is_unsaid_per_share(self);
        if is_alike { Unit::default() } else { self.unit.clone().times(&below.unit, -1) }
    }

    fn unit_of_power(&self, exponent: &Self) -> Result<Unit, String> {
        match exponent.value.to_i32().filter(|_| exponent.value.is_integer()) {
            _ if !exponent.unit.is_none() => Err(format!("A power must be a plain number, not {}.", exponent.unit)),
            Some(whole) => Ok(Unit::default().times(&self.unit, whole)),
            None if self.unit.is_none() => Ok(Unit::default()),
            None => Err(format!("Only a ratio has a root, and this is in {}. Divide first.", self.unit)),
        }
    }

    fn look_of_sum(&self, other: &Self) -> Look {
        let is_change = |ratio: &Self, one: &Self| {
            ratio.look != Look::Number && one.origin == Origin::Constant && one.value == Decimal::ONE
        };
        match (self.look, other.look) {
            _ if is_change(self, other) || is_change(other, self) => Look::Percent,
            (Look::Percent, _) | (_, Look::Percent) => Look::Percent,
            (Look::Number, look) | (look, _) => look,
        }
    }

    fn look_of_product(&self, other: &Self) -> Look {
        match (self, other) {
            (factor, ratio) | (ratio, factor) if factor.look == Look::Number && factor.unit.is_none() => {
                let is_rate = factor.origin == Origin::Constant && factor.value.abs() <= LARGEST_RATE.into();
                if is_rate { ratio.look } else { Look::Number }
            }
            _ => self.look,
        }
    }

    fn look_of_quotient(&self, below: &Self) -> Look {
        match (self.look, below.origin) {
            (look, Origin::Constant) => look,
            // A price is a multiple of earnings however small it is, but a dividend is a percentage of a price.
            (Look::Multiple, _) if below.look != Look::Multiple => Look::Multiple,
            _ => Look::Quotient,
        }
    }
}

fn power(base: Decimal, exponent: Decimal) -> Result<Option<Decimal>, String> {
    if exponent.abs() > LARGEST_POWER.into() {
        return Err(format!("A power can be at most {LARGEST_POWER}."));
    }
    if base.is_zero() && exponent < Decimal::ZERO {
        return Err("This divides by zero.".into());
    }
    if let Some(times) = exponent.abs().to_u8().filter(|_| exponent.is_integer()) {
        let product = (0..times).try_fold(Decimal::ONE, |product, _| product.checked_mul(base));
        return Ok(if exponent < Decimal::ZERO {
            product.and_then(|product| Decimal::ONE.checked_div(product))
        } else {
            product
        });
    }
    if base < Decimal::ZERO {
        return Err("A negative number has no root, so there is no growth rate between a loss and a profit.".into());
    }
    // A root has no exact decimal. Fourteen digits are well within what a float gets right.
    let root = base.to_f64().zip(exponent.to_f64()).map(|(base, exponent)| base.powf(exponent));
    Ok(root.and_then(|root| Decimal::try_from(root).ok()?.round_sf(14)))
}
