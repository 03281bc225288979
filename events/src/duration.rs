//! Reads a length of time such as `90s` or `1h 30m`.

use std::time::Duration;

use humantime::DurationError;

/// The parts are added here, because `humantime` panics when they come to exactly 2^64 seconds.
pub fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    let (mut rest, mut sum) = (text.trim_end(), Duration::ZERO);
    loop {
        let after_number = rest.trim_start_matches(|next: char| !next.is_alphabetic());
        let (part, after) = rest.split_at(rest.len() - after_number.trim_start_matches(char::is_alphabetic).len());
        sum = sum.checked_add(humantime::parse_duration(part)?).ok_or(DurationError::NumberOverflow)?;
        if after.is_empty() {
            return Ok(sum);
        }
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_is_the_sum_of_its_parts_or_an_error() {
        for text in
            ["0", "90s", " 1h30m ", "1.5 hours 2µs", "18446744073709551615s 999ms", "", "45", "1h 30", "1h, 2m", "h"]
        {
            assert_eq!(parse_duration(text).ok(), humantime::parse_duration(text).ok(), "{text}");
        }
        assert_eq!(parse_duration("18446744073709551615s1000ms"), Err(DurationError::NumberOverflow));
    }
}
