//! Spend in words for people, who think in dollars.

use deskhand_events::Credits;

/// As in "182 of 500 credits ($1.82 of $5.00)", or "182 credits ($1.82), no budget".
pub fn against(spent: f64, limit: Option<u64>) -> String {
    match (credits(spent), limit.map(Credits::whole)) {
        (spent, Some(limit)) => format!("{spent} of {limit} credits ({} of {})", spent.dollars(), limit.dollars()),
        (_, None) => format!("{}, no budget", amount(spent)),
    }
}

/// As in "182 credits ($1.82)".
pub fn amount(amount: f64) -> String {
    let amount = credits(amount);
    format!("{amount} credits ({})", amount.dollars())
}

/// The views give amounts as fractions of whole credits.
pub fn credits(amount: f64) -> Credits {
    Credits((amount * Credits::whole(1).0 as f64).round() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credit_is_a_cent() {
        assert_eq!(against(182.0, Some(500)), "182 of 500 credits ($1.82 of $5.00)");
        assert_eq!(against(0.41, None), "0.41 credits ($0.0041), no budget");
    }
}
