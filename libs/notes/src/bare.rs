//! Finds bare figures: money, percentages, basis points and multiples that were typed, and so have no source.
//!
//! Dates, years, counts, item numbers and product names are not figures.

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Regex};

use crate::{
    layout::{Block, Span, words},
    markdown::is_slot,
};

const DIGITS: &str = r"(?:\d+(?:[,.'’]\d+)*[½¼¾]?|\.\d+|[½¼¾])";
const COUNTING: &str = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|\
    sixteen|seventeen|eighteen|nineteen|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|half|hundred";
const SCALES: &str = "thousand|million|billion|trillion|lakh|crore|mln|bln|mn|mm|bn|tn|trn";
const CODES: &str = "USD|EUR|GBP|GBp|GBX|JPY|CNY|CNH|RMB|CHF|CAD|AUD|NZD|INR|KRW|TWD|NTD|HKD|SGD|BRL|MXN|SEK|DKK|NOK|PLN|\
    CZK|HUF|RON|RUB|ZAR|TRY|ILS|NIS|AED|SAR|QAR|KWD|EGP|NGN|KES|IDR|MYR|THB|PHP|VND|PKR|ARS|CLP|COP|PEN|ISK|UAH|BTC|ETH";
const SHORT_SIGNS: &str = r"Rs\.?|Rp\.?|RM|SFr\.?|kr\.?|zł";
const CURRENCIES: &str = "dollars?|bucks|cents?|euros?|pounds?|sterling|pence|yen|yuan|renminbi|francs?|rupees?|rupiah|\
    pesos?|reais|kron(?:a|or|e|er)|zlotys?|r(?:o)?ubles?|lira|lire|shekels?|dirhams?|riyals?|ringgit|baht|naira|dinars?|元|円|원";
const NATIONS: &str = r"U\.?S\.?|American|Canadian|Australian|Hong Kong|Singapore|Taiwan|British|Japanese|Chinese|Swiss|\
    Indian|Mexican|Brazilian|Korean|Swedish|Danish|Norwegian|Russian|Turkish|Argentine";
/// A number that one of these is said to be is money or a ratio, with or without its sign.
const MEASURES: &str = "revenues?|sales|income|profits?|loss(?:es)?|earnings|eps|ebit(?:da)?|cash(?: flow)?|capex|debt|\
    assets|liabilities|equity|costs?|expenses?|margins?|prices?|target|dividends?|buybacks?|valuation|market cap|yield|\
    growth|p/e|multiple";
/// After a large number, these show that it counts nothing.
const NOT_NOUNS: &str = "a about across after against ago all an and annually are as at before below but by compared \
    during each euros for from has higher in is it its last less lower more net next of on or over per since than that the \
    this through to under up down versus vs was were when which while with worth would year";

fn pattern(pattern: &str) -> Regex {
    // Nothing here needs Unicode's word boundaries, which are many times slower.
    Regex::new(&pattern.replace(r"\b", r"(?-u:\b)").replace("\\\n    ", "")).expect("a valid pattern")
}

static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    let spelt = format!(
        r"\b(?i:(?:{COUNTING}|thousand|million|billion|trillion)(?:[\s-]+(?:{COUNTING}|and|a|of|point|quarters?))*)\b"
    );
    let scale = format!(r"(?:[\s-]*(?i:{SCALES})\b)");
    let number = format!(r"(?:{DIGITS}|{spelt}){scale}*");
    let amount = format!(r"(?:{number}(?:[kKmMbBT]\b)?)");
    let alternatives = [
        format!(r"(?:\p{{Sc}}|\b(?:{CODES}|{SHORT_SIGNS}))\s*[(\-−–+~]?\s*(?<signed>{DIGITS}{scale}*(?:[kKmMbBT]\b)?)"),
        format!(r"{DIGITS}{scale}*[kKmMbBT]?\)?\s?\p{{Sc}}"),
        format!(r"(?<named>{amount})[\s-]*(?:(?:{NATIONS})\s+)?(?:(?:{CODES}|(?i:{CURRENCIES}))\b|[元円원])"),
        format!(r"{DIGITS}{scale}+\s+(?i:won|rand|real)\b"),
        format!(
            r"{number}\)?[\s-]*(?:[%％‰]|(?i:percentage[\s-]+points?|per[\s-]?cent|pct|ppts?|pp|basis[\s-]+points?|bps?)\b)"
        ),
        r"\b(?i:an?\s+(?:percentage[\s-]+point|basis[\s-]+point))\b".into(),
        format!(r"(?<times>{DIGITS})\s?(?<sign>[xX]\b|×)"),
        format!(
            r"{number}(?:[\s-]?(?i:fold)\b|[\s-]+(?i:times\s+(?:\w+\s+)??(?:{MEASURES}|book|forward|trailing|as|more|larger|greater|higher))\b)"
        ),
        r"\b(?i:(?:two|three|four|five|six|seven|eight|nine|ten)fold)\b|\d+\.\d+\s+times\b".into(),
        format!(r"{DIGITS}\s?(?:p|c)?\s+(?i:(?:per|a)\s+(?:diluted\s+|basic\s+|common\s+)?share)\b"),
        format!(r"(?<large>{DIGITS}{scale}+|\d+\.\d+[MBT]\b)"),
        format!(
            r"\b(?i:(?:{MEASURES})(?:\s*[:=]|\s+(?:of|was|were|is|are|at|to|reached|hit|totall?ed|(?:rose|fell|grew)\s+(?:to|by)))(?:\s+(?:about|around|roughly|nearly))?)\s+[~(]?(?<measured>{DIGITS}(?:{scale}|[kKmMbB]\b)?)"
        ),
    ];
    pattern(&alternatives.join("|"))
});

/// What must not touch a printed figure, since it would make it read as another.
static ALTERED: LazyLock<Regex> = LazyLock::new(|| {
    let slot = r"[\u{f0000}-\u{ffffd}]";
    pattern(&format!(
        r"(?:\d[.,]?|\p{{Sc}}\s?){slot}|{slot}(?:[.,]?\d|{slot}|\s*[%％]|\s*(?i:{SCALES}|per\s?cent|bps?|basis\s+points?)\b|[xXkKmMbB]\b)"
    ))
});
static MEASURE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"[\p{{Sc}}%]|\b(?:{CODES}|(?i:{MEASURES}|bps))\b")));
static CELL: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^[\s(~+\-−–]*{DIGITS}[kKmMbBT]?[\s)*]*$")));

/// The bytes of each bare figure in a passage.
pub fn bare_figures(text: &str) -> Vec<Range<usize>> {
    let (mut places, mut from) = (Vec::new(), 0);
    while let Some(found) = FIGURE.captures_at(text, from) {
        let place = found.get_match().range();
        let is_bare = is_figure(text, &found);
        // What follows a measure may be a figure in its own right, as in "growth of 2024%".
        from = found.name("measured").filter(|_| !is_bare).map_or(place.end, |number| number.start());
        places.extend(is_bare.then_some(place));
    }
    places
}

fn is_figure(text: &str, found: &Captures<'_>) -> bool {
    let whole = found.get_match();
    let (before, after) = (&text[..whole.start()], &text[whole.end()..]);
    let next = after.split_whitespace().next().filter(|_| after.starts_with(char::is_whitespace)).unwrap_or_default();
    let next = next.trim_end_matches(|character: char| !character.is_alphanumeric());
    let counts_things =
        next.starts_with(char::is_alphabetic) && !NOT_NOUNS.split(' ').any(|word| word.eq_ignore_ascii_case(next));
    let is_in_a_name = before.ends_with(char::is_alphabetic);
    if let Some(number) = found.name("times") {
        // As in "Ryzen 5800X", "10x Genomics" and "2 x 4".
        let is_whole = !number.as_str().contains('.');
        let is_name =
            next.starts_with(char::is_uppercase) && next.contains(char::is_lowercase) && !MEASURE.is_match(next);
        let is_model = number.len() >= 3 && &found["sign"] == "X";
        return !(is_in_a_name
            || after.trim_start().starts_with(char::is_numeric) && whole.as_str().contains(' ')
            || is_whole && (is_name || is_model));
    }
    if found.name("large").is_some() {
        let is_part_of_a_count = next == "of" && after.split_whitespace().take(5).any(|word| word.starts_with("share"));
        return !is_in_a_name
            && !is_part_of_a_count
            && (!counts_things || MEASURE.is_match(next))
            && !counts_before(before);
    }
    if let Some(number) = found.name("measured") {
        let is_date = after.starts_with(['-', '/']) || next.starts_with(char::is_uppercase) && number.len() <= 2;
        return !is_year(number.as_str())
            && !is_date
            && !counts_things
            && !after.starts_with(|next: char| next.is_alphanumeric() || next == '%');
    }
    // As in "the 2021 Euro notes" and "five pounds of copper".
    let is_weight = next == "of" && whole.as_str().ends_with("pounds");
    let is_dated = found.name("named").is_some_and(|number| is_year(number.as_str()) && !whole.as_str().ends_with('s'));
    !is_weight && !is_dated
}

/// As in "the number of subscribers rose to 2.2 billion".
fn counts_before(before: &str) -> bool {
    let mut near = before.rsplit(char::is_whitespace).take(8).take_while(|word| !MEASURE.is_match(word));
    near.any(|word| {
        ["number", "shares", "users", "subscribers", "units", "employees", "customers", "members"]
            .contains(&&*word.to_lowercase())
    })
}

fn is_year(digits: &str) -> bool {
    digits.parse().is_ok_and(|year: u32| (1900..2200).contains(&year))
}

pub(crate) enum Typed {
    Bare(String),
    /// Text that touches a formula.
    Beside(String),
}

/// Each with its line. A number alone in a cell is a figure if its row or its column is of money or ratios.
pub(crate) fn in_block(block: &Block) -> Vec<(usize, Typed)> {
    let mut found = Vec::from_iter(block.passages().flat_map(|spans| in_passage(spans)));
    let is_measure = |cell: Option<&Vec<Span>>| cell.is_some_and(|cell| MEASURE.is_match(&words(cell)));
    for row in block.rows.iter().skip(1) {
        for (column, cell) in row.iter().enumerate().skip(1) {
            let text = words(cell);
            let is_number = CELL.is_match(&text) && !is_year(text.trim()) && bare_figures(&text).is_empty();
            if is_number && [row.first(), block.rows[0].get(column), block.rows[0].first()].into_iter().any(is_measure)
            {
                found.push((cell[0].line, Typed::Bare(text.trim().into())));
            }
        }
    }
    found
}

pub(crate) fn in_passage(spans: &[Span]) -> Vec<(usize, Typed)> {
    let text = words(spans);
    let ends = Vec::from_iter(spans.iter().scan(0, |end, span| {
        *end += span.text.len();
        Some(*end)
    }));
    let line = |at: usize| spans[ends.partition_point(|end| *end <= at)].line;
    let bare = bare_figures(&text).into_iter().map(|place| (line(place.start), Typed::Bare(text[place].into())));
    let beside = ALTERED
        .find_iter(&text)
        .map(|found| (line(found.start()), Typed::Beside(found.as_str().replace(is_slot, "{{…}}"))));
    bare.chain(beside).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn money_ratios_and_multiples_are_caught_however_they_are_written() {
        let figures = "$391.0 billion; US$ 5; $(71); €3,5 Mio.; 12 €; ￥500; ₹5 crore; Rs. 900; CHF 1'200; USD5m; 4.2bn EUR; \
            five dollars; a billion dollars; twenty-five cents; 30 million Swiss francs; 3 trillion won; 500円; 2%; (3.2) %; \
            ５％; 4 per cent; half a percent; one percentage point; a percentage point; 40 basis points; 25bps; 1.5pp; 16x; \
            2.5×; 12X; 30 times forward earnings; three times as large; tenfold; a 3-fold rise; 1.8 times; 6.08 per share; \
            it reached 391 billion; 391 billion in sales; 12.5B; EPS of 6.08; revenue was 391,035; a price target of 250; \
            P/E: 31";
        for figure in figures.split("; ") {
            assert_eq!(bare_figures(&format!("We see {figure}.")).len(), 1, "{figure}");
        }
    }

    #[test]
    fn a_sign_belongs_to_the_number_after_it() {
        assert_eq!(bare_figures("$(49.8) billion and $(94.3) billion"), [0..6, 20..26]);
    }

    #[test]
    fn dates_counts_items_and_names_are_not() {
        let others = "on 2024-09-28; September 28, 2024; FY2024Q4; Item 1A and Item 9B; the 10-K; 164,000 employees; \
            2.2 billion active devices; 15 billion shares; iPhone 16 Pro; 3M; 5G; the Ryzen 5800X; 10x Genomics; \
            the 737 MAX; S&P 500; H100; a 401(k) plan; a 4-for-1 split; it met three times; sales of 2024; \
            sales of 40 aircraft; millions of dollars; the 2021 Euro notes; five pounds of copper; the 90th percentile; \
            a percentage of sales; one of the costs; the number of users rose to 2 billion; 2 x 4; Q3 2024; $AAPL";
        for other in others.split("; ") {
            assert!(bare_figures(&format!("We see {other}.")).is_empty(), "{other}");
        }
    }
}
