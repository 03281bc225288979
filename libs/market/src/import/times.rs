//! Dates and times as exports and spreadsheets write them.

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone};
use chrono_tz::Tz;
use deskhand_events::{Time, market::calendar};
use rust_decimal::{Decimal, prelude::ToPrimitive};

use super::numbers::{DecimalMark, narrow};

/// How each month's name starts in English, German, French, Spanish, Italian, Portuguese, Dutch and Polish.
const MONTHS: [&str; 12] = [
    "jan jän ene gen sty",
    "feb fév fev lut",
    "mar mär mrz mrt maa",
    "apr avr abr kwi",
    "may mai mag mei maj",
    "jun juin giu cze",
    "jul juil lug lip",
    "aug aoû aou ago sie",
    "sep set wrz",
    "oct okt ott out paź",
    "nov lis",
    "dec dez déc dic gru",
];
const FILLERS: [&str; 14] = ["t", "at", "de", "st", "nd", "rd", "th", "uhr", "年", "月", "日", "년", "월", "일"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const ZONES: [(&str, i32); 15] = [
    ("z", 0),
    ("ut", 0),
    ("utc", 0),
    ("gmt", 0),
    ("est", -5),
    ("edt", -4),
    ("cst", -6),
    ("cdt", -5),
    ("mst", -7),
    ("mdt", -6),
    ("pst", -8),
    ("pdt", -7),
    ("bst", 1),
    ("cet", 1),
    ("cest", 2),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DateOrder {
    /// 31/01/2024
    Dmy,
    /// 01/31/2024
    Mdy,
    /// 24/01/31
    Ymd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stamp {
    Date(NaiveDate),
    /// A time with no zone.
    Local(NaiveDateTime),
    Exact(DateTime<FixedOffset>),
}

impl Stamp {
    pub fn parse(cell: &str, order: DateOrder) -> Option<Self> {
        let cell = narrow(cell.trim());
        if let Ok(exact) = DateTime::parse_from_rfc3339(&cell) {
            return Some(Self::Exact(exact));
        }
        let stamp = from_number(&cell).or_else(|| from_words(&cell.to_lowercase(), order))?;
        (1900..2200).contains(&chrono::Datelike::year(&stamp.written())).then_some(stamp)
    }

    /// The date and time on the file's own clock.
    pub fn written(self) -> NaiveDateTime {
        match self {
            Self::Date(date) => date.into(),
            Self::Local(local) => local,
            Self::Exact(exact) => exact.naive_local(),
        }
    }

    /// A time that a clock change skips is taken an hour later, and one that it repeats is taken the first time.
    pub fn in_zone(self, zone: Tz) -> Time {
        if let Self::Exact(exact) = self {
            return exact.to_utc();
        }
        let resolve = |local| zone.from_local_datetime(&local).earliest().map(|at| at.to_utc());
        let local = self.written();
        resolve(local).or_else(|| resolve(local + TimeDelta::hours(1))).unwrap_or(local.and_utc())
    }
}

/// `20240131`, `20240131093000`, a spreadsheet's serial number, or a count since 1970 in any unit.
fn from_number(cell: &str) -> Option<Stamp> {
    let number = DecimalMark::Point.parse(cell).or_else(|| DecimalMark::Comma.parse(cell))?;
    let digits = number.trunc().to_string();
    let scaled = |factor: i64| number.checked_mul(Decimal::from(factor))?.round().to_i64();
    let since_1970 =
        |nanos_each| scaled(nanos_each).map(|nanos| Stamp::Exact(Time::from_timestamp_nanos(nanos).into()));
    let compact = |format| NaiveDateTime::parse_from_str(&digits, format).ok().map(Stamp::Local);
    match digits.len() {
        _ if number.is_sign_negative() => None,
        5 => {
            let start = NaiveDateTime::from(NaiveDate::from_ymd_opt(1899, 12, 30)?);
            let local = start + TimeDelta::seconds(scaled(86_400)?);
            Some(if number.is_integer() { Stamp::Date(local.date()) } else { Stamp::Local(local) })
        }
        8 => NaiveDate::parse_from_str(&digits, "%Y%m%d").ok().map(Stamp::Date),
        9 | 10 => since_1970(1_000_000_000),
        12 if digits.starts_with("19") || digits.starts_with("20") => compact("%Y%m%d%H%M"),
        12 | 13 => since_1970(1_000_000),
        14 => compact("%Y%m%d%H%M%S"),
        15 | 16 => since_1970(1_000),
        18 | 19 => since_1970(1),
        _ => None,
    }
}

fn runs(text: &str, belongs: fn(char) -> bool) -> impl Iterator<Item = &str> {
    text.split(move |character| !belongs(character)).filter(|run| !run.is_empty())
}

fn from_words(text: &str, order: DateOrder) -> Option<Stamp> {
    let Some(colon) = text.find(':') else {
        // A compact date may be followed by a compact time.
        if let [date, time] = runs(text, |character| character.is_ascii_digit()).collect::<Vec<_>>()[..]
            && (date.len(), time.len()) == (8, 6)
        {
            let stamp = from_number(&format!("{date}{time}"))?;
            return Some(if text.ends_with('z') { Stamp::Exact(stamp.written().and_utc().into()) } else { stamp });
        }
        return date_in(text, order).map(Stamp::Date);
    };
    let before = text[..colon].trim_end_matches(|character: char| character.is_ascii_digit());
    let rest = &text[before.len()..];
    let (clock, after) =
        rest.split_at(rest.find(|character: char| !"0123456789:.".contains(character)).unwrap_or(rest.len()));
    let mut time = ["%H:%M:%S%.f", "%H:%M"].iter().find_map(|format| NaiveTime::parse_from_str(clock, format).ok())?;
    let mut after = after.trim();
    for (mark, hours) in [("am", 0), ("a.m.", 0), ("pm", 12), ("p.m.", 12)] {
        if let Some(rest) = after.strip_prefix(mark) {
            time = chrono::Timelike::with_hour(&time, chrono::Timelike::hour(&time) % 12 + hours)?;
            after = rest.trim();
        }
    }
    let local = date_in(before, order)?.and_time(time);
    let offset = match after {
        "" | "uhr" => return Some(Stamp::Local(local)),
        "et" | "america/new_york" | "us/eastern" => {
            return Some(Stamp::Exact(Stamp::Local(local).in_zone(calendar::ZONE).into()));
        }
        _ => offset_in(after)?,
    };
    offset.from_local_datetime(&local).single().map(Stamp::Exact)
}

fn offset_in(text: &str) -> Option<FixedOffset> {
    let Some(sign) = text.find(['+', '-']) else {
        return FixedOffset::east_opt(ZONES.iter().find(|(name, _)| *name == text)?.1 * 3600);
    };
    let digits = text[sign + 1..].split([' ', '(']).next()?.replace(':', "");
    let number = i32::from(digits.parse::<u16>().ok()?);
    let minutes = if digits.len() <= 2 { number * 60 } else { number / 100 * 60 + number % 100 };
    FixedOffset::east_opt(minutes * if text[sign..].starts_with('-') { -60 } else { 60 })
}

fn date_in(text: &str, order: DateOrder) -> Option<NaiveDate> {
    let mut month = None;
    for word in runs(text, char::is_alphabetic) {
        if !FILLERS.contains(&word) && !WEEKDAYS.iter().any(|day| word.starts_with(day)) {
            month = Some(MONTHS.iter().position(|names| names.split(' ').any(|name| word.starts_with(name)))? + 1);
        }
    }
    let month = month.map(|month| month.to_string());
    let numbers: Vec<_> = runs(text, |character| character.is_ascii_digit()).collect();
    let (year, month, day) = match (&numbers[..], month.as_deref(), order) {
        ([compact], None, _) if compact.len() == 8 => (&compact[..4], &compact[4..6], &compact[6..]),
        ([year, day], Some(month), _) if year.len() == 4 => (*year, month, *day),
        ([day, year], Some(month), _) => (*year, month, *day),
        ([year, month, day], None, _) if year.len() == 4 || order == DateOrder::Ymd => (*year, *month, *day),
        ([day, month, year], None, DateOrder::Dmy) | ([month, day, year], None, DateOrder::Mdy) => {
            (*year, *month, *day)
        }
        _ => return None,
    };
    let year = match (year.len(), year.parse().ok()?) {
        (4, year) => year,
        (2, year @ 0..60) => 2000 + year,
        (2, year) => 1900 + year,
        _ => return None,
    };
    NaiveDate::from_ymd_opt(year, month.parse().ok()?, day.parse().ok()?)
}

impl DateOrder {
    /// Decides once for a whole file. The error names what is ambiguous.
    pub(super) fn infer<'a>(cells: impl Iterator<Item = &'a str>) -> Result<Self, String> {
        const REMEDY: &str = "Say which with --date-order dmy or --date-order mdy.";
        let (mut day_first, mut month_first, mut either) = (None, None, None);
        let mut short = Vec::new();
        for cell in cells {
            let first = cell.bytes().take_while(u8::is_ascii_digit).count();
            if first > 2 {
                continue;
            }
            match (Stamp::parse(cell, Self::Dmy), Stamp::parse(cell, Self::Mdy)) {
                (Some(_), None) => day_first = day_first.or(Some(cell)),
                (None, Some(_)) => month_first = month_first.or(Some(cell)),
                (Some(one), Some(other)) if one != other => either = either.or(Some(cell)),
                (Some(_), Some(_)) => {}
                (None, None) => continue,
            }
            short.push(cell);
        }
        let order = match (day_first, month_first, either) {
            (Some(one), Some(other), _) => {
                return Err(format!("{one:?} has the day first, but {other:?} has the month first. {REMEDY}"));
            }
            (None, Some(_), _) => Self::Mdy,
            // Nobody writes the month first with dots.
            (None, None, Some(cell)) if !cell.split(' ').next().is_some_and(|date| date.contains('.')) => {
                return Err(format!("in dates such as {cell:?}, either the day or the month may come first. {REMEDY}"));
            }
            _ => Self::Dmy,
        };
        let span = |order| {
            let dates: Vec<_> =
                short.iter().map(|cell| Some(Stamp::parse(cell, order)?.written())).collect::<Option<_>>()?;
            Some(*dates.iter().max()? - *dates.iter().min()?)
        };
        match span(Self::Ymd) {
            Some(year_first) if Some(year_first) < span(order) => Err(format!(
                "in dates such as {:?}, the year may come first or last. Say which with --date-order ymd, dmy or mdy.",
                short[0]
            )),
            _ => Ok(order),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_moment_is_read_from_its_many_spellings() {
        for cell in [
            "2021-01-28T14:30:00Z",
            "2021-01-28 09:30",
            "28.01.21 09:30:00",
            "Thu, 28 Jan 2021 14:30 GMT",
            "January 28th, 2021 9:30 AM ET",
            "28-Jan-21 15:30:00.000 GMT+0100",
            "20210128 093000",
            "1611844200",
            "1611844200000000000",
            "44224.3958333",
        ] {
            let at = Stamp::parse(cell, DateOrder::Dmy).map(|stamp| stamp.in_zone(calendar::ZONE));
            assert_eq!(at, "2021-01-28T14:30:00Z".parse().ok(), "{cell}");
        }
        for cell in ["11:34", "Total", "2021-02-30", "2021-01-28 09:30 XYZ", "12"] {
            assert_eq!(Stamp::parse(cell, DateOrder::Dmy), None, "{cell}");
        }
    }

    #[test]
    fn the_order_of_day_and_month_is_never_guessed() {
        let infer = |cells: &str| DateOrder::infer(cells.split(' '));
        assert_eq!(infer("01/02/2024 01/13/2024"), Ok(DateOrder::Mdy));
        assert_eq!(infer("01.02.2024 02.02.2024"), Ok(DateOrder::Dmy));
        for ambiguous in ["01/02/2024 01/03/2024", "13/01/2024 01/14/2024", "24-01-15 24-01-16"] {
            assert!(infer(ambiguous).unwrap_err().contains("--date-order"), "{ambiguous}");
        }
    }
}
