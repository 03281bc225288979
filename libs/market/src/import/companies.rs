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
const EXCHANGES: [&str; 7] = ["NYSE", "NASDAQ", "Nasdaq", "AMEX", "NYSEARCA", "NYSEAMERICAN", "OTC"];
/// Capitals that stories put in brackets without meaning a company.
const ABBREVIATIONS: [&str; 20] = [
    "AI", "AP", "CEO", "CFO", "CPI", "EPS", "ETF", "EU", "EV", "FDA", "FED", "FTC", "GAAP", "GDP", "IPO", "SEC", "UK",
    "US", "USA", "USD",
];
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

/// The tickers that a story marks as such, as in `$A`, `(A)` or `NYSE: A`; followed ones of three or more capitals;
/// and those of known companies whose name it has, with a capital.
pub(super) fn mentioned(text: &str, companies: Option<&Companies>) -> Vec<Ticker> {
    let is_shouted = !text.chars().any(char::is_lowercase);
    let mut found = Vec::new();
    let mut before = "";
    for token in
        text.split(|character: char| character.is_whitespace() || character == ':').filter(|token| !token.is_empty())
    {
        let token = token.trim_end_matches("'s").trim_end_matches("’s");
        let symbol = token.trim_matches(|character: char| !character.is_alphanumeric());
        let is_capitals =
            symbol.starts_with(char::is_uppercase) && !symbol.contains(char::is_lowercase) && symbol.len() <= 7;
        if let Some(ticker) = symbol.parse().ok().filter(|_| is_capitals) {
            let is_bracketed = token.starts_with('(') && token.contains(')') && !ABBREVIATIONS.contains(&symbol);
            let is_followed =
                symbol.len() >= 3 && !is_shouted && companies.is_some_and(|known| known.followed.contains(&ticker));
            let follows_exchange = EXCHANGES.contains(&before) && text.contains(&format!("{before}:"));
            if token.contains('$') || is_bracketed || is_followed || follows_exchange {
                found.push(ticker);
            }
        }
        before = symbol;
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
        ] {
            assert_eq!(format!("{:?}", mentioned(text, Some(&companies))), tickers);
        }
    }
}
