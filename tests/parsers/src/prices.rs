//! The input is a line of flags, such as `ticker=ACME order=dmy`, and then a file to import.

use deskhand_market::import::{DateOrder, DecimalMark, Field, Hints, parse_events, read};

pub fn check(input: &[u8]) -> bool {
    let (flags, file) = input.split_at(input.iter().position(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    let hints = hints(&String::from_utf8_lossy(flags));
    let Ok(reading) = read(file.into(), &hints) else { return false };
    let events = reading.events;
    assert!(!events.is_empty() && events.is_sorted_by_key(|event| event.at()));
    assert!(events.iter().all(|event| hints.ticker.is_none_or(|ticker| event.tickers().contains(&ticker))));
    // This is how an import reaches the server, which checks each event and takes all or none.
    let received = parse_events(&serde_json::to_vec(&events).unwrap()).expect("the server takes what was read");
    assert_eq!(received, events);
    true
}

fn hints(flags: &str) -> Hints {
    let mut hints = Hints { file_name: "20140606.csv".into(), ..Hints::default() };
    for flag in flags.split_whitespace().filter_map(|flag| flag.split_once('=')) {
        match flag {
            ("ticker", ticker) => hints.ticker = ticker.parse().ok(),
            ("zone", zone) => hints.zone = zone.parse().ok(),
            ("date", date) => hints.date = date.parse().ok(),
            ("order", "dmy") => hints.date_order = Some(DateOrder::Dmy),
            ("order", "mdy") => hints.date_order = Some(DateOrder::Mdy),
            ("order", _) => hints.date_order = Some(DateOrder::Ymd),
            ("mark", "comma") => hints.decimal_mark = Some(DecimalMark::Comma),
            ("mark", _) => hints.decimal_mark = Some(DecimalMark::Point),
            ("close", column) => hints.columns.push((Field::Close, column.into())),
            _ => {}
        }
    }
    hints
}
