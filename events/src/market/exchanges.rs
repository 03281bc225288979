//! The exchanges that a ticker can name, and what brokers and vendors call them.

use chrono_tz::{America, Asia, Europe, Tz};
use exchange_hours::Exchange as Published;

use super::Venue;

pub(super) struct Exchange {
    /// What follows a symbol and a dot. New York has none.
    pub suffix: &'static str,
    /// Its other codes, before a colon or after the symbol.
    codes: &'static str,
    /// Words of its name, as a column of a file has it.
    words: &'static str,
    /// If its symbols start with a digit, the length that zeros fill them to.
    pub digits: Option<usize>,
    pub venue: Venue,
}

const fn listed(suffix: &'static str, codes: &'static str, words: &'static str, calendar: Published) -> Exchange {
    Exchange { suffix, codes, words, digits: None, venue: Venue::Listed(calendar) }
}

const fn numbered(digits: usize, exchange: Exchange) -> Exchange {
    Exchange { digits: Some(digits), ..exchange }
}

/// The calendar library does not have its hours.
const fn zoned(suffix: &'static str, codes: &'static str, words: &'static str, zone: Tz) -> Exchange {
    Exchange { suffix, codes, words, digits: None, venue: Venue::AllDay(zone) }
}

/// Where two share a code, the one with numbered symbols comes first. Where they share a word, New York comes last.
static EXCHANGES: [Exchange; 43] = [
    numbered(4, listed("T", "TYO TSE TSEJ JPX JP JT XTKS", "TOKYO", Published::Tse)),
    numbered(4, listed("HK", "HKEX HKG SEHK XHKG", "HONG", Published::Hkex)),
    numbered(6, listed("SS", "SH SSE SHA SHSE XSHG", "SHANGHAI", Published::Sse)),
    // Shenzhen and Bombay share their neighbours' hours, and only those have holidays in the library.
    numbered(6, listed("SZ", "SZSE SHE XSHE", "SHENZHEN", Published::Sse)),
    numbered(6, listed("KQ", "KOSDAQ", "", Published::Krx)),
    numbered(6, listed("KS", "KRX KOSPI XKRX", "KOREA", Published::Krx)),
    numbered(4, listed("TW", "TWSE TPE TT XTAI", "TAIWAN", Published::Twse)),
    numbered(4, listed("KL", "MYX KLSE MK XKLS", "MALAYSIA", Published::BursaMalaysia)),
    numbered(4, listed("SR", "TADAWUL XSAU", "SAUDI", Published::Tadawul)),
    listed("V", "TSXV CVE XTSX", "VENTURE", Published::Tsx),
    listed("TO", "TSX TSE CN CT XTSE", "TORONTO", Published::Tsx),
    listed("L", "LSE LON LN UK XLON", "LONDON", Published::Lse),
    listed("DE", "XETRA XETR ETR IBIS GY GR", "", Published::Xetra),
    listed("SW", "SIX SWX EBS VX XSWX", "SWISS", Published::Six),
    listed("PA", "EPA SBF FP XPAR", "PARIS", Published::EuronextParis),
    listed("AS", "AMS AEB NA XAMS", "AMSTERDAM", Published::EuronextAmsterdam),
    listed("BR", "EBR BB XBRU", "BRUSSELS", Published::EuronextBrussels),
    listed("LS", "ELI XLIS", "LISBON", Published::EuronextLisbon),
    listed("IR", "ISE XDUB", "DUBLIN IRISH", Published::EuronextDublin),
    listed("MI", "MIL BIT BVME IM XMIL", "MILAN ITALIANA", Published::EuronextMilan),
    listed("MC", "BME SM XMAD", "MADRID", Published::Bme),
    listed("ST", "OMXSTO STO SS XSTO", "STOCKHOLM", Published::NasdaqStockholm),
    listed("HE", "OMXHEX HEL FH XHEL", "HELSINKI", Published::NasdaqHelsinki),
    listed("CO", "OMXCOP CPH DC XCSE", "COPENHAGEN", Published::NasdaqCopenhagen),
    listed("VI", "VIE AV XWBO", "VIENNA WIENER", Published::Vienna),
    listed("IS", "BIST IST XIST", "ISTANBUL", Published::BorsaIstanbul),
    listed("JO", "JSE SJ XJSE", "JOHANNESBURG", Published::Jse),
    listed("AX", "ASX AU AT XASX", "AUSTRALIAN", Published::Asx),
    listed("NZ", "NZX NZE XNZE", "ZEALAND", Published::Nzx),
    listed("BO", "BSE BOM XBOM", "BOMBAY", Published::NseIndia),
    listed("NS", "NSE IN XNSE", "INDIA", Published::NseIndia),
    listed("SI", "SGX SP XSES", "SINGAPORE", Published::SgxSecurities),
    listed("BK", "SET BKK TB XBKK", "THAILAND", Published::SetThailand),
    listed("JK", "IDX IJ XIDX", "INDONESIA", Published::Idx),
    listed("PS", "PSE XPHS", "PHILIPPINE", Published::Pse),
    listed("VN", "HOSE XSTC", "", Published::Hose),
    listed("SA", "BVMF BMFBOVESPA BZ", "BOVESPA", Published::B3),
    zoned("MX", "BMV MM XMEX", "MEXICANA", America::Mexico_City),
    zoned("F", "FRA FWB XFRA", "FRANKFURT", Europe::Berlin),
    zoned("OL", "OSL OSE NO XOSL", "OSLO", Europe::Oslo),
    zoned("WA", "GPW WSE XWAR", "WARSAW", Europe::Warsaw),
    zoned("TA", "TASE TLV XTAE", "AVIV", Asia::Jerusalem),
    listed(
        "",
        "US UW UQ O OQ N NASDAQ NASDAQGS NASDAQGM NASDAQCM NMS NYSE NYSEARCA NYSEAMERICAN NYSEMKT ARCA AMEX BATS CBOE \
         IEX OTC OTCMKTS PINK XNAS XNYS XASE ARCX",
        "YORK",
        Published::Nyse,
    ),
];

/// Indices outside New York, each with its exchange's suffix.
const INDICES: [(&str, &str); 14] = [
    ("^N225", "T"),
    ("^HSI", "HK"),
    ("^KS11", "KS"),
    ("^TWII", "TW"),
    ("^AXJO", "AX"),
    ("^NSEI", "NS"),
    ("^BSESN", "BO"),
    ("^FTSE", "L"),
    ("^GDAXI", "DE"),
    ("^STOXX50E", "DE"),
    ("^FCHI", "PA"),
    ("^SSMI", "SW"),
    ("^GSPTSE", "TO"),
    ("^BVSP", "SA"),
];

impl Exchange {
    /// The one that lists `symbol`, by a suffix as it is stored.
    pub fn with_suffix(suffix: &str, symbol: &str) -> Option<&'static Self> {
        EXCHANGES.iter().find(|exchange| exchange.suffix == suffix && exchange.lists(symbol))
    }

    /// The one that lists `symbol`, by any of its codes.
    pub fn with_code(code: &str, symbol: &str) -> Option<&'static Self> {
        let has_code = |exchange: &Self| exchange.suffix == code || has_word(exchange.codes, code);
        EXCHANGES.iter().find(|exchange| has_code(exchange) && exchange.lists(symbol))
    }

    /// By a code, or a name such as `NYSE EURONEXT - EURONEXT PARIS`.
    pub fn named(name: &str, symbol: &str) -> Option<&'static Self> {
        let words = || name.split(|character: char| !character.is_alphanumeric()).filter(|word| word.len() > 2);
        let is_abroad = words().any(|word| has_word("OMX NORDIC EURONEXT", word));
        let is_named = |exchange: &&Self| {
            words().any(|word| has_word(exchange.words, word) || has_word(exchange.codes, word))
                && exchange.lists(symbol)
                && !(is_abroad && exchange.suffix.is_empty())
        };
        Self::with_code(name, symbol).or_else(|| EXCHANGES.iter().find(is_named))
    }

    pub fn of_index(index: &str) -> Option<&'static Self> {
        let (_, suffix) = INDICES.iter().find(|(known, _)| *known == index)?;
        EXCHANGES.iter().find(|exchange| exchange.suffix == *suffix)
    }

    fn lists(&self, symbol: &str) -> bool {
        self.digits.is_none() || symbol.starts_with(|first: char| first.is_ascii_digit())
    }
}

pub(super) fn has_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}
