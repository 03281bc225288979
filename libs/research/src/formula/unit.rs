//! Units, as products of measures: dollars per share is dollars to the 1 and shares to the -1.

use std::{collections::BTreeMap, fmt};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unit(BTreeMap<String, i32>);

impl Unit {
    /// As XBRL spells it: `USD`, `USD/shares`, `pure`.
    pub fn named(name: &str) -> Self {
        let (above, below) = name.split_once('/').unwrap_or((name, ""));
        let measures = above.split('*').map(|name| (name, 1)).chain(below.split('*').map(|name| (name, -1)));
        let measures = measures.filter(|(name, _)| !matches!(*name, "" | "pure"));
        measures.fold(Self::default(), |unit, (name, power)| unit.times(&Self([(name.into(), 1)].into()), power))
    }

    pub fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    /// Multiplies by the other to a power.
    pub(super) fn times(mut self, other: &Self, power: i32) -> Self {
        for (name, its_power) in &other.0 {
            let sum = self.0.entry(name.clone()).or_default();
            *sum = sum.saturating_add(its_power.saturating_mul(power));
        }
        self.0.retain(|_, power| *power != 0);
        self
    }

    pub(super) fn power_of(&self, measure: &str) -> i32 {
        self.0.get(measure).copied().unwrap_or_default()
    }

    pub(super) fn currencies(&self) -> impl Iterator<Item = &str> {
        self.0
            .keys()
            .map(String::as_str)
            .filter(|name| name.len() == 3 && name.bytes().all(|next| next.is_ascii_uppercase()))
    }

    pub(super) fn per_share(self) -> Self {
        self.times(&Self::named("shares"), -1)
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let side = |sign: i32| {
            let measures = self.0.iter().filter(|(_, power)| power.signum() == sign);
            let names = measures.map(|(name, power)| match power.unsigned_abs() {
                1 => name.clone(),
                power => format!("{name}^{power}"),
            });
            Vec::from_iter(names).join("*")
        };
        match (side(1), side(-1)) {
            (above, below) if below.is_empty() => out.write_str(&above),
            (above, below) if above.is_empty() => write!(out, "1/{below}"),
            (above, below) => write!(out, "{above}/{below}"),
        }
    }
}
