//! Companies' tickers, CIKs and names, and how to find them in a story.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use deskhand_events::market::Ticker;
use serde::Deserialize;

const LEGAL_FORMS: [&str; 20] = [
    "inc",
    "incorporated",
    "corp",
    "corporation",
    "co",
    "company",
    "ltd",
    "limited",
    "plc",
    "llc",
    "lp",
    "sa",
    "se",
    "ag",
    "nv",
    "holdings",
    "holding",
    "group",
    "com",
    "the",
];
/// Capitals that stories put in brackets without meaning a company.
const ABBREVIATIONS: &str = "AGM AI AP BST CDT CEO CEST CET CFO COO CPI CST CTO EBITDA EDT EPS ESG EST ETF EU EV FDA FED FTC \
                             FY GAAP GDP GMT IPO LLM M&A PDF PDT PST R&D SEC UK US USA USD UTC";
/// What ends a phrase that is no company's name, though its initials are a ticker: Eastern Time (ET).
const PHRASE_ENDS: &str = "time property protocol reality";
const MAX_NAME_WORDS: usize = 6;
const MAX_MENTIONS: usize = 100;
const MAX_NEAREST: usize = 5;

#[derive(Clone, Debug, Default)]
pub struct Companies {
    by_cik: HashMap<u64, Vec<Ticker>>,
    ciks: HashMap<Ticker, u64>,
    /// Each ticker with its company's name, in the list's own order: the largest first.
    listed: Vec<(Ticker, String)>,
    /// By the name's words in lower case, without its legal form.
    by_name: HashMap<String, Vec<Ticker>>,
    /// Tickers that count as a mention when they stand alone in capitals.
    followed: HashSet<Ticker>,
}

impl Companies {
    /// Reads the SEC's `company_tickers.json`.
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Listed {
            cik_str: u64,
            ticker: String,
            title: String,
        }
        let listed: BTreeMap<u32, Listed> = serde_json::from_slice(json)
            .map_err(|error| format!("the list of companies is not like the SEC's company_tickers.json ({error})."))?;
        let mut companies = Self::default();
        for Listed { cik_str: cik, ticker, title } in listed.into_values() {
            let Ok(ticker) = ticker.parse() else { continue };
            companies.ciks.insert(ticker, cik);
            let tickers = companies.by_cik.entry(cik).or_default();
            tickers.push(ticker);
            // The list gives a company's main ticker first.
            if tickers.len() == 1 {
                companies.name(ticker, title.split('/').next().unwrap_or_default());
            }
            companies.listed.push((ticker, title));
        }
        Ok(companies)
    }

    pub fn tickers(&self, cik: u64) -> &[Ticker] {
        self.by_cik.get(&cik).map_or(&[], Vec::as_slice)
    }

    pub fn cik(&self, ticker: Ticker) -> Option<u64> {
        self.ciks.get(&ticker).copied()
    }

    pub(crate) fn largest(&self) -> impl Iterator<Item = u64> {
        self.listed.iter().filter_map(|(ticker, _)| self.cik(*ticker))
    }

    /// Companies whose name starts with `text`, then tickers that are a slip away from it. The larger come first.
    pub(crate) fn nearest(&self, text: &str) -> impl Iterator<Item = &(Ticker, String)> {
        let text = text.trim().to_uppercase();
        let distance =
            |(ticker, name): &&(Ticker, String)| match text.len() > 3 && name.to_uppercase().starts_with(&text) {
                true => 0,
                false => strsim::osa_distance(ticker.as_str(), &text),
            };
        let mut nearest: Vec<_> = self.listed.iter().collect();
        nearest.sort_by_cached_key(distance);
        nearest.into_iter().take(MAX_NEAREST)
    }

    /// Keeps only what is known of these tickers' companies, and looks out for the tickers themselves.
    pub fn narrowed(&self, followed: &BTreeSet<Ticker>) -> Self {
        let mut narrowed = Self { followed: followed.iter().copied().collect(), ..Self::default() };
        for (&ticker, cik) in followed.iter().filter_map(|ticker| Some((ticker, self.cik(*ticker)?))) {
            narrowed.ciks.insert(ticker, cik);
            narrowed.by_cik.entry(cik).or_default().push(ticker);
        }
        for (name, tickers) in &self.by_name {
            let classes = tickers.iter().filter_map(|&main| self.cik(main)).flat_map(|cik| narrowed.tickers(cik));
            let classes: Vec<_> = classes.copied().collect();
            if !classes.is_empty() {
                narrowed.by_name.insert(name.clone(), classes);
            }
        }
        narrowed
    }

    pub fn name(&mut self, ticker: Ticker, name: &str) {
        let name = name.to_lowercase().replace(".com", "").replace('.', "");
        let mut words: Vec<_> = words(&name).skip_while(|word| *word == "the").collect();
        while words.len() > 1 && words.last().is_some_and(|last| LEGAL_FORMS.contains(last)) {
            words.pop();
        }
        words.truncate(MAX_NAME_WORDS);
        self.by_name.entry(words.join(" ")).or_default().push(ticker);
    }

    fn named_in(&self, text: &str, found: &mut Vec<Ticker>) {
        let words: Vec<_> = words(text).collect();
        for start in (0..words.len()).filter(|&start| !words[start].chars().all(char::is_lowercase)) {
            let mut name = String::new();
            for word in words[start..].iter().take(MAX_NAME_WORDS) {
                name += &word.to_lowercase();
                found.extend(self.by_name.get(&name).filter(|_| name.len() > 1).into_iter().flatten());
                name.push(' ');
            }
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Whether capitals in brackets stand for the plain words before them, or for a well-known term.
fn is_abbreviation(capitals: &str, before: &[&str]) -> bool {
    let is_among = |words: &str, word: &str| words.split_whitespace().any(|known| known == word);
    let Some(last) = before.last() else { return is_among(ABBREVIATIONS, capitals) };
    let initials = before.iter().rev().flat_map(|word| word.rsplit('-')).filter_map(|word| word.chars().next());
    let spells_it =
        initials.map(|initial| initial.to_ascii_uppercase()).take(capitals.len()).eq(capitals.chars().rev());
    let is_clock = last.ends_with(|last: char| last.is_ascii_digit())
        || is_among("am pm a.m p.m", &last.trim_start_matches(char::is_numeric).to_lowercase());
    is_among(ABBREVIATIONS, capitals)
        || (is_clock && is_among("ET CT MT PT", capitals))
        || (spells_it && (last.starts_with(char::is_lowercase) || is_among(PHRASE_ENDS, &last.to_lowercase())))
}

/// The tickers that a story marks as such, as in `$A`, `(A)` or `NYSE: A`; followed ones of three or more capitals;
/// and those of known companies whose name it has, with a capital.
pub(super) fn mentioned(text: &str, companies: Option<&Companies>) -> Vec<Ticker> {
    let is_shouted = !text.chars().any(char::is_lowercase);
    let mut found = Vec::new();
    let tokens = text.split(|character: char| character.is_whitespace() || character == ':');
    let mut earlier = Vec::<&str>::new();
    // Each word that a colon follows, and whether a bracket opens just before it.
    let before_colons = text.split(':').rev().skip(1).map(|part| {
        let token = part.rsplit(char::is_whitespace).next().unwrap_or_default();
        let word = token.trim_start_matches(|character: char| !character.is_alphanumeric());
        (word, token[..token.len() - word.len()].ends_with('('))
    });
    let codes: HashSet<_> = before_colons.collect();
    let is_code = |word: &str| codes.contains(&(word, true)) || codes.contains(&(word, false));
    for token in tokens.filter(|token| !token.is_empty()) {
        let token = token.trim_end_matches("'s").trim_end_matches("’s");
        let symbol = token.trim_matches(|character: char| !character.is_alphanumeric());
        let is_capitals = !symbol.contains(char::is_lowercase) && symbol.len() <= 7;
        let code = earlier.last().filter(|code| code.len() > 2 && is_capitals && is_code(code));
        let listed = code.and_then(|code| format!("{code}:{symbol}").parse::<Ticker>().ok());
        // In a dateline or before a quotation, a word such as SIX or SET is no exchange.
        let is_marked = |code: &&str| codes.contains(&(*code, true)) || ["NYSE", "NASDAQ", "Nasdaq"].contains(code);
        found.extend(
            listed.filter(|ticker| ticker.check().is_ok() && (code.is_some_and(is_marked) || token.contains(')'))),
        );
        if let Some(ticker) = symbol.parse().ok().filter(|_| {
            is_capitals && symbol.starts_with(char::is_uppercase) && listed.is_none_or(|it| it.check().is_err())
        }) {
            let is_bracketed = token.starts_with('(') && token.contains(')') && !is_abbreviation(symbol, &earlier);
            let is_followed =
                symbol.len() >= 3 && !is_shouted && companies.is_some_and(|known| known.followed.contains(&ticker));
            if token.contains('$') || is_bracketed || is_followed {
                found.push(ticker);
            }
        }
        earlier.push(symbol);
    }
    if let Some(companies) = companies {
        companies.named_in(text, &mut found);
    }
    let mut seen = HashSet::new();
    found.into_iter().filter(|&ticker| seen.insert(ticker)).take(MAX_MENTIONS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_story_mentions_a_ticker_only_as_a_marked_symbol_or_a_whole_name() {
        let list = br#"{"0": {"cik_str": 1, "ticker": "A", "title": "AGILENT TECHNOLOGIES, INC."},
                        "1": {"cik_str": 2, "ticker": "AAPL", "title": "Apple Inc."}}"#;
        let followed = ["A", "AAPL", "ALL", "IT"].map(|ticker| ticker.parse().unwrap()).into();
        let companies = Companies::parse(list).unwrap().narrowed(&followed);
        for (text, tickers) in [
            ("A bad day for IT, and all apple and Pineapple growers (AI)", "[]"),
            ("Apple's deal with Agilent Technologies", "[AAPL, A]"),
            ("AAPL's rise lifts $A, Berkshire (BRK-B) and Ford (NYSE: F)", "[AAPL, A, BRK.B, F]"),
            ("Bakery's call starts at 5 p.m. Eastern Time (ET), or 2pm (PT)", "[]"),
            ("Bakery guards its intellectual property (IP) and free cash flow (FCF)", "[]"),
            ("International Paper (IP), Energy Transfer (ET) and Tesla shares (TSLA)", "[IP, ET, TSLA]"),
            ("Telus (TSX: T) and Toyota (TYO:7203)", "[T.TO, 7203.T]"),
        ] {
            assert_eq!(format!("{:?}", mentioned(text, Some(&companies))), tickers);
        }
    }
}
