//! The readers, on files as people save them and on damaged ones.

use deskhand_events::market::{MarketEvent, calendar};
use serde_json::json;

use super::*;

const DAYS: &str = "Date,Open,High,Low,Close,Volume
2024-01-12,1200.5,1230,1190,1225.25,1500000
2024-01-16,1226,1240,1100,1110.5,2000000
";
const SAMPLES: [&str; 7] = [
    DAYS,
    "time;price\n16.01.2024 09:30;1.200,5\n16.01.2024 15:59;1.201\n",
    "14400000,6488000,6491000,6488000,6491000,300\n14460000,6493500,6493500,6493500,6493500,100\n",
    r#"{"bars": {"ACME": [{"t": "2024-01-16T05:00:00Z", "o": 1, "h": 2, "l": 1, "c": 1.5e0, "split": "4:1"}]}}"#,
    r#"{"cik": "1", "tickers": ["ACME"], "recent": {"form": ["8-K"], "items": ["2.02"], "filingDate": ["2024-01-16"]}}"#,
    r#"{"type": "split", "ticker": "ACME", "at": "2024-01-16T05:00:00Z", "from": 1, "to": 4}"#,
    "<?xml version=\"1.0\"?><rss version=\"2.0\"><channel><item><title>Acme &amp; (ACME)</title>\
     <pubDate>Tue, 16 Jan 2024 13:55 EST</pubDate><description>&lt;p&gt;Up</description></item></channel></rss>",
];

fn hints() -> Hints {
    Hints { ticker: "ACME".parse().ok(), file_name: "20140606.csv".into(), ..Hints::default() }
}

fn closes(text: &str) -> Result<String, String> {
    let close = |event: &MarketEvent| match event {
        MarketEvent::DailyBar(bar) => format!("{} {}", calendar::date_of(bar.at), bar.close.normalize()),
        other => json!(other).to_string(),
    };
    Ok(read(text.into(), &hints())?.events.iter().map(close).collect::<Vec<_>>().join(", "))
}

#[test]
fn the_same_days_are_read_from_any_dialect() {
    for dialect in [
        DAYS,
        "\u{feff}sep=;\r\nExport\r\n\r\nDatum;Schlusskurs\r\n16.01.24;1.110,50 €\r\n;\r\n12.01.24;1 225,25 €\r\n",
        "\"Date\", \"Price\", \"Vol.\"\n\"Jan 16, 2024\", \"1,110.50\", \"2M\"\n\"Jan 12, 2024\", \"1,225.25\", \"1.5M\"",
        "<TICKER>,<DATE>,<TIME>,<CLOSE>\nACME.US,20240112,000000,1225.25\nACME.US,20240116,000000,1110.5\nB,20240116,000000,7",
        "Price,Close,Open\nTicker,ACME,ACME\nDate,,\n2024-01-12 00:00:00-05:00,1225.25,1\n2024-01-16 00:00:00-05:00,1110.5,1",
        "45303\t1200.5\t1230\t1190\t1225.25\n45307\t1226\t1240\t1100\t1110.5\n",
        r#"{"Time Series": {"2024-01-16": {"4. close": "1110.5"}, "2024-01-12": {"4. close": "1225.25"}}}"#,
        r#"{"chart": [{"timestamp": [1705069800, 1705415400], "indicators": {"quote": [{"open": [1, 1], "close": [1225.25, 1110.5]}]}}]}"#,
    ] {
        assert_eq!(closes(dialect).as_deref(), Ok("2024-01-12 1225.25, 2024-01-16 1110.5"), "{dialect}");
    }
}

#[test]
fn a_file_in_a_legacy_encoding_is_read_with_a_note() {
    for close in [&b"\xa31110.50"[..], b"1\xa0110,50\xa0\x80"] {
        let reading = read([b"Date;Close\n2024-01-16;", close].concat(), &hints()).unwrap();
        assert!(matches!(&reading.events[..], [MarketEvent::DailyBar(bar)] if bar.close == "1110.5".parse().unwrap()));
        assert!(reading.notes.iter().any(|note| note.contains("read as windows-1252")));
    }
}

#[test]
fn the_close_is_found_by_its_values_under_unknown_headings() {
    let row = |day: u32| format!("2024-03-{day:02};{};{};{};{}\n", 101 + day, 100 + day, 102 + day, 99 + day);
    let file = format!("Nap;Záró;Nyitó;Felső;Alsó\n{}", (1..=20).rev().map(row).collect::<String>());
    assert!(closes(&file).unwrap().starts_with("2024-03-01 102, 2024-03-02 103"));
}

#[test]
fn an_ambiguous_file_names_the_flag_that_settles_it() {
    for (file, flag) in [
        ("Date,Close\n01/02/2024,5\n01/03/2024,6", "--date-order"),
        ("Date;Close\n2024-01-02;1.234\n2024-01-03;1.236", "--decimal-mark"),
        ("Time,Price\n2024-01-02 17:00,5\n2024-01-02 17:01,6", "--time-zone"),
        ("Date,Close,Close\n2024-01-02,5,70", "--column"),
        ("Date,Yield\n2024-01-02,5", "--column"),
        ("Date,Symbol,Close\n2024-01-02,OTHER,5", "--ticker"),
    ] {
        let message = closes(file).unwrap_err();
        assert!(message.contains(flag), "{message}");
    }
}

#[test]
fn each_bad_row_is_reported_with_its_line() {
    let file = format!("{DAYS}\n2024-01-17,1,2,1,0,5\n2024-01-18,1,2,1,1,5,5\n2024-01-19,#N/A,2,1,1,5\n2024-01-22,1,2");
    let reading = read(file.into(), &hints()).unwrap();
    let lines = |rows: &[BadRow]| json!(rows.iter().map(|row| json!(row)["line"].clone()).collect::<Vec<_>>());
    assert_eq!(
        (reading.events.len(), lines(&reading.skipped), lines(&reading.incomplete)),
        (3, json!([5, 6, 8]), json!([7]))
    );
}

#[test]
fn bars_timed_from_midnight_keep_their_scale_when_thousands_are_marked() {
    let events = json!(read("Export\n14.460.000;924.600;924.600;923.000;923.000;59".into(), &hints()).unwrap().events);
    assert_eq!((&events[0]["at"], &events[0]["price"]), (&json!("2014-06-06T08:01:00Z"), &json!("92.3000")));
}

#[test]
fn a_listed_split_is_applied_only_to_prices_that_do_not_allow_for_it() {
    for (before, adjusted) in [(400, false), (100, true)] {
        let file = format!("Date,Close,Stock Splits\n2024-01-12,{before},0\n2024-01-16,101,4.0");
        let events = json!(read(file.into(), &hints()).unwrap().events);
        assert_eq!((events[0]["adjusted"] == true, &events[1]["to"]), (adjusted, &json!("4")));
    }
}

fn told(text: &str, ticker: &str) -> String {
    let events = read(text.into(), &Hints { ticker: ticker.parse().ok(), ..Hints::default() }).unwrap().events;
    let tell = |event: &MarketEvent| {
        let (ticker, fields) = (event.tickers()[0], json!(event));
        let value = ["close", "amount", "price"].iter().find_map(|field| fields[field].as_str()).unwrap_or("-");
        format!(
            "{} {ticker} {} {value}",
            event.kind(),
            event.at().with_timezone(&ticker.venue().zone()).format("%m-%d %R")
        )
    };
    events.iter().map(tell).collect::<Vec<_>>().join(", ")
}

#[test]
fn tickers_are_read_from_headings() {
    for file in [
        "Price,Close,Close,Volume,Volume\nTicker,ACME,BOLT,ACME,BOLT\nDate,,,,\n2026-03-02,10.5,70.5,9,8",
        "Ticker,ACME,ACME,BOLT,BOLT\nPrice,Open,Close,Open,Close\nDate,,,,\n2026-03-02,10,10.5,70,70.5",
        "Index,ACME.Close,ACME.Adjusted,BOLT.Close,BOLT.Adjusted\n2026-03-02,10.5,9,70.5,60",
        "Date,Close_ACME,Close_BOLT,Close_NEW\n2026-03-02,10.5,70.5,",
        "Date,ACME,BOLT\n2026-03-02,10.5,70.5",
    ] {
        assert_eq!(told(file, ""), "daily_bar ACME 03-02 16:00 10.5, daily_bar BOLT 03-02 16:00 70.5", "{file}");
        assert_eq!(told(file, "BOLT"), "daily_bar BOLT 03-02 16:00 70.5", "{file}");
    }
}

#[test]
fn each_row_lands_on_its_own_exchanges_day() {
    let berlin = "Date,Close\n2026-03-01 23:00:00+00:00,5\n2026-03-02 23:00:00+00:00,6";
    for (file, ticker, events) in [
        (berlin, "SAP.DE", "daily_bar SAP.DE 03-02 17:30 5, daily_bar SAP.DE 03-03 17:30 6"),
        (berlin, "SAP", "daily_bar SAP 03-02 16:00 5, daily_bar SAP 03-03 16:00 6"),
        ("Date,Close\n2026-03-07,5", "BTC-USD", "daily_bar BTC.USD 03-07 23:59 5"),
        (
            "Time,Price\n2026-03-03 10:00,5\n2026-03-03 10:01,6",
            "7203.T",
            "price 7203.T 03-03 10:00 5, price 7203.T 03-03 10:01 6",
        ),
        ("Date,Symbol,Close\n2026-03-03,TSX:T,5", "", "daily_bar T.TO 03-03 16:00 5"),
        ("ticker,date,firm,action\nACME,46094,North Bank,upgrade", "", "analyst_rating ACME 03-13 23:59 -"),
    ] {
        assert_eq!(told(file, ticker), events);
    }
}

#[test]
fn a_listed_dividend_is_kept_only_if_the_closes_do_not_allow_for_it() {
    for (close, is_kept) in [("46.10", true), ("50.10", false)] {
        let events = told(&format!("Date,Close,Dividends\n2026-03-02,50.00,0\n2026-03-03,{close},4.00"), "ACME");
        assert_eq!(events.contains("dividend ACME 03-03 00:00 4,"), is_kept, "{events}");
    }
}

#[test]
fn a_filing_is_dated_when_it_could_first_be_read() {
    let entry = "<feed xmlns='http://www.w3.org/2005/Atom'><entry><title>8-K - Acme (0000000001) (Filer)</title>\
                 <summary type='html'>&lt;b&gt;Filed:&lt;/b&gt; 2026-01-12 &lt;br&gt;Item 5.02: Officers</summary>\
                 <updated>2026-01-09T18:37:00-05:00</updated><category term='8-K'/><id>accession-number=1</id></entry></feed>";
    assert_eq!(told(entry, "ACME"), "sec_8k ACME 01-12 06:00 -");
    for (newer, time) in [("2026-01-06T23:30:00Z", "09:20"), ("2026-01-06T07:30:00Z", "14:20")] {
        let list = format!(
            "form,items,filingDate,acceptanceDateTime\n4,,2026-01-06,{newer}\n8-K,2.02,2026-01-02,2026-01-02T14:20:13Z"
        );
        assert_eq!(told(&list, "ACME"), format!("sec_8k ACME 01-02 {time} -"));
    }
}

#[test]
fn a_list_of_tickers_is_read_as_it_is_typed_or_exported() {
    let fund = "World Fund\nHoldings as of,\"Mar 2, 2026\"\n\nTicker,Name,Asset Class,Exchange\nBRKB,Berkshire,Equity,New York Stock \
                Exchange Inc.\n7203,Toyota,Equity,Tokyo Stock Exchange\nT,Telus,Equity,Toronto Stock Exchange\nXTSLA,Fund,Money \
                Market,-\nVOLV B,Volvo,Equity,Nasdaq Omx Nordic\n\"Past performance is no guide.\"";
    for (text, tickers, left_out) in [
        ("NVDA, AMD", "{AMD, NVDA}", 0),
        ("nvda f", "{F, NVDA}", 0),
        ("BRK B", "{BRK.B}", 0),
        ("7203 JP", "{7203.T}", 0),
        ("NVDA AMD", "{AMD, NVDA}", 0),
        ("# mine\nVOD LN\nAAPL US Equity\n", "{AAPL, VOD.L}", 0),
        ("###CHIPS,NASDAQ:ACME,NYSE:BOLT", "{ACME, BOLT}", 0),
        ("AAPL,Apple\nF,Ford Motor", "{AAPL, F}", 0),
        ("Account;Symbol;Quantity\nX1;NVDA;10\nX1;SPAXX**;5\n;Total;15", "{NVDA}", 2),
        (fund, "{7203.T, BRK.B, T.TO}", 3),
    ] {
        let list = tickers_in(text).unwrap();
        assert_eq!((format!("{:?}", list.tickers), list.notes.len()), (tickers.into(), left_out), "{text}");
    }
    for text in ["", "tickers.txt", "NVDA, 7203", "VOD LN", "Name,Shares\nApple Inc.,5"] {
        assert!(tickers_in(text).is_err(), "{text}");
    }
}

#[test]
fn a_quote_that_is_left_open_among_the_headings_makes_no_endless_heading() {
    let file = format!("Date,Close,\"Volume\n{}", "2024-01-12,1200.5,1230\n".repeat(5000));
    assert!(closes(&file).unwrap_err().contains("holds no prices"));
}

#[test]
fn a_feed_is_bounded_in_its_depth_and_its_title() {
    let feed = |title: &str, levels| {
        let media = "<m:content>".repeat(levels) + &"</m:content>".repeat(levels);
        let item = format!("<item><title>Up</title><pubDate>2024-01-16</pubDate>{media}</item>");
        let channel = format!("<channel><title>{title}</title>{item}</channel>");
        read_feed(
            format!("<rss version='2.0' xmlns:m='http://search.yahoo.com/mrss/'>{channel}</rss>").into(),
            &hints(),
        )
    };
    assert!(feed("Wire", 20_000).unwrap_err().contains("100 levels"));
    let events = json!(feed(&"w".repeat(5000), 97).unwrap().events);
    assert_eq!(events[0]["outlet"], "w".repeat(500) + "…");
}

#[test]
fn a_small_file_makes_no_huge_table() {
    let (tickers, closes) = (String::from_iter((0..900).map(|number| format!(",T{number}.Close"))), ",1".repeat(900));
    let wide = |remark: &str| format!("Date,Note,Time{tickers}\n2024-01-16,{remark},{closes}");
    assert_eq!(read(wide("Up").into(), &Hints::default()).unwrap().events.len(), 900);
    let (long, times) = ("A".repeat(999), vec![1; 20_000]);
    let listed = json!({"cik": long, "name": long, "ticker": long, "time": times, "close": []});
    for file in [wide(&"x".repeat(100_000)), listed.to_string()] {
        assert!(read(file.into(), &Hints::default()).unwrap_err().contains("share too many"));
    }
}

#[test]
fn no_damage_to_a_file_causes_a_panic_or_an_unsound_event() {
    const PIECES: [&str; 16] = [
        ",",
        ";",
        "\"",
        "\n",
        ":",
        "-",
        "é",
        "．",
        "9999999999999999999999999999",
        "0",
        "e28",
        "{",
        "[",
        "<",
        "&",
        "0.0000000001",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for sample in SAMPLES {
        assert!(read(sample.into(), &hints()).is_ok(), "{sample}");
        for _ in 0..120 {
            let mut bytes = sample.as_bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                let start = random.usize(..bytes.len());
                let end = (start + random.usize(..4)).min(bytes.len());
                bytes.splice(start..end, PIECES[random.usize(..PIECES.len())].bytes());
            }
            let events = read(bytes, &hints()).unwrap_or_default().events;
            assert!(events.iter().all(|event| event.check().is_ok()));
        }
    }
}
