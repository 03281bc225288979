//! Finds the zone of unmarked times from where they fall in the trading day.

use chrono::Timelike;
use chrono_tz::{America, Europe, Tz};
use deskhand_events::market::{
    Venue,
    calendar::{Phase, ZONE},
};

use super::times::Stamp;

const USUAL: [Tz; 6] = [ZONE, Tz::UTC, America::Chicago, America::Los_Angeles, Europe::London, Europe::Berlin];
/// In minutes after New York's midnight.
const REGULAR: (u32, u32) = (9 * 60 + 30, 16 * 60);
const EXTENDED: (u32, u32) = (4 * 60, 20 * 60);

/// Where a file's times fall in New York's day, if they are read in some zone.
struct Fit {
    first: u32,
    last: u32,
    regular: usize,
    is_within_hours: bool,
}

impl Fit {
    fn of(stamps: &[Stamp], zone: Tz) -> Self {
        let minute = |stamp: &Stamp| stamp.in_zone(zone).with_timezone(&ZONE).num_seconds_from_midnight() / 60;
        let minutes: Vec<_> = stamps.iter().map(minute).collect();
        let within = |(start, end): (u32, u32)| minutes.iter().filter(|minute| (start..=end).contains(minute)).count();
        Self {
            first: minutes.iter().copied().min().unwrap_or(0),
            last: minutes.iter().copied().max().unwrap_or(0),
            regular: within(REGULAR),
            is_within_hours: within(EXTENDED) * 50 >= minutes.len() * 49,
        }
    }

    /// Bars may be timed at their start or their end, and the last may be half an hour long.
    fn fills(&self, (start, end): (u32, u32)) -> bool {
        (start..=start + 5).contains(&self.first) && (end - 30..=end).contains(&self.last)
    }
}

/// The zone, and why. The error completes a sentence about the file.
pub(super) fn infer(stamps: &[Stamp]) -> Result<(Tz, &'static str), String> {
    let stamps = &stamps[..stamps.len().min(20_000)];
    let fills_a_session =
        |&zone: &Tz| Some(Fit::of(stamps, zone)).is_some_and(|fit| fit.fills(REGULAR) || fit.fills(EXTENDED));
    if let Some(zone) = USUAL.into_iter().find(fills_a_session) {
        return Ok((zone, "they then run from the start of New York's trading hours to the end"));
    }
    let (local, utc) = (Fit::of(stamps, ZONE), Fit::of(stamps, Tz::UTC));
    let cause = match (local.is_within_hours, utc.is_within_hours) {
        (true, false) => return Ok((ZONE, "in UTC they would fall outside trading hours")),
        (false, true) => return Ok((Tz::UTC, "in New York time they would fall outside trading hours")),
        (true, true) if utc.first == REGULAR.0 && utc.regular > local.regular => {
            return Ok((Tz::UTC, "they then start at the opening bell"));
        }
        (true, true) if local.regular == stamps.len() || local.regular > utc.regular => {
            return Ok((ZONE, "they then fall in regular hours"));
        }
        (true, true) => "fit trading hours both in UTC and in New York time",
        (false, false) => "fit trading hours neither in UTC nor in New York time",
    };
    Err(format!("its times name no zone, and {cause}. Give one, as in --time-zone UTC or --time-zone {ZONE}."))
}

/// The exchange's own zone, unless UTC fits its hours better.
pub(super) fn infer_abroad(stamps: &[Stamp], venue: Venue) -> (Tz, &'static str) {
    let regular = |zone| {
        let times = stamps.iter().take(20_000).map(|stamp| stamp.in_zone(zone));
        times.filter(|at| venue.day_of(*at).phase(*at) == Phase::Regular).count()
    };
    match regular(Tz::UTC) > regular(venue.zone()) {
        true => (Tz::UTC, "they then fall in the exchange's hours"),
        false => (venue.zone(), "that is the exchange's zone"),
    }
}
