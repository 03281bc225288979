//! What the headings of exports and the keys of vendors' JSON mean.

use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

use super::numbers::narrow;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Field {
    Date,
    /// The time of day, where it has a column of its own.
    Time,
    Ticker,
    Id,
    Close,
    Open,
    High,
    Low,
    Volume,
    PreviousClose,
    Split,
    SplitFrom,
    SplitTo,
    /// Cash for each share, on its ex-dividend day.
    Dividend,
    Headline,
    Body,
    Url,
    Outlet,
    Firm,
    Action,
    Rating,
    PreviousRating,
    Target,
    PreviousTarget,
    TargetChange,
    Form,
    Items,
    Change,
}

/// Each field's headings as [`simplify`] leaves them, the most telling first.
const HEADINGS: [(Field, &str); 28] = [
    (
        Field::Date,
        "acceptancedatetime publishedutc published publisheddate publishedat publishdate pubdate timepublished \
         createdat datetime datetimeutc timestamp timestamputc date dateutc datum data fecha dato tarih päivä дата 日期 \
         日付 날짜 일자 tradedate tradingday tradingdate exchangedate pricedate dtyyyymmdd day jour séance epochgradedate \
         gradedate executiondate exdividenddate exdate filingdate at t ts tsevent windowstart opentime timeutc gmttime localtime unixtime \
         lasttradet lastupdated updated",
    ),
    (Field::Time, "time zeit uhrzeit heure hora ora czas время 时间"),
    (Field::Ticker, "ticker tickers symbol symbols sym tickersymbol stocksymbol stock symbole símbolo"),
    (Field::Id, "accessionnumber benzingaid id guid uuid"),
    (
        Field::Close,
        "close closelast closeprice closingprice closing c pxlast prc schlusskurs schluss schlußkurs zamkniecie \
         zamknięcie clôture cloture fermeture cierre chiusura fechamento slot slotkoers stängning stängningskurs \
         kapanış закрытие 收盘 收盘价 收盤 終値 종가 last lastprice lastsale zuletzt letzter dernier último ultimo ostatnio \
         laatste price kurs cours precio prezzo preço koers цена p lasttradep adjclose adjustedclose closeadj",
    ),
    (
        Field::Open,
        "open openprice openingprice o erster eröffnung eröffn eröffnungskurs otwarcie ouverture ouv apertura \
         abertura opening откр открытие 开盘 开盘价 始値 시가",
    ),
    (
        Field::High,
        "high highprice h hoch tageshoch najwyzszy najwyższy plushaut haut máximo maximo máxima massimo hoog max \
         макс 最高 最高价 高 高値 고가",
    ),
    (
        Field::Low,
        "low lowprice l tief tagestief najnizszy najniższy plusbas bas mínimo minimo mínima laag min мин 最低 最低价 \
         低 安値 저가",
    ),
    (Field::Volume, "volume vol v stuecke stücke wolumen volumen volym объём объем 成交量 交易量 出来高 거래량"),
    (Field::PreviousClose, "previousclose prevclose priorclose prevdayc"),
    (Field::Split, "splitratio splitfactor splitcoefficient stocksplits stocksplit splits split"),
    (Field::SplitFrom, "splitfrom oldrate denominator"),
    (Field::SplitTo, "splitto newrate numerator"),
    (Field::Dividend, "dividends dividend dividendamount divcash exdividend cashamount"),
    (Field::Headline, "headline title headlines titel titre título schlagzeile"),
    (Field::Body, "body content text description summary teaser snippet"),
    (Field::Url, "url articleurl link weburl"),
    (Field::Outlet, "outlet publishername publisher sourcename site source"),
    (Field::Firm, "firm gradingcompany analystfirm brokerage broker"),
    (Field::Action, "ratingaction action actioncompany"),
    (Field::Rating, "rating tograde newgrade ratingcurrent"),
    (Field::PreviousRating, "previousrating fromgrade previousgrade ratingprior"),
    (Field::Target, "pricetarget currentpricetarget target ptcurrent"),
    (Field::PreviousTarget, "previouspricetarget priorpricetarget previoustarget ptprior"),
    (Field::TargetChange, "pricetargetaction actionpt"),
    (Field::Form, "form formtype"),
    (Field::Items, "items"),
    (Field::Change, "guidancechange guidance"),
];

/// The fields that each heading can stand for, with its place among their headings.
static MEANINGS: LazyLock<HashMap<&str, Vec<(Field, usize)>>> = LazyLock::new(|| {
    let mut meanings = HashMap::<_, Vec<_>>::new();
    for (field, headings) in HEADINGS {
        for (rank, heading) in headings.split(' ').enumerate() {
            meanings.entry(heading).or_default().push((field, rank));
        }
    }
    meanings
});

/// Lower case and letters only, with no unit in brackets: `Close/Last`, `4. close` and `Close (USD)` all match.
pub(super) fn simplify(heading: &str) -> String {
    let heading = narrow(heading).to_lowercase();
    let name = heading.split(['(', '[']).next().filter(|name| !name.trim().is_empty()).unwrap_or(&heading);
    // `Close %` and `Price Change %` are no prices.
    let name: String = name.chars().filter(|&character| character.is_alphabetic() || character == '%').collect();
    ["inusd", "ineur", "usd", "eur"]
        .iter()
        .find_map(|unit| name.strip_suffix(unit))
        .filter(|name| name.len() > 2)
        .unwrap_or(&name)
        .into()
}

/// Which column holds each field.
#[derive(Clone, Debug, Default)]
pub(super) struct Columns(BTreeMap<Field, usize>);

impl Columns {
    pub fn named(headings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut best = BTreeMap::new();
        for (column, heading) in headings.into_iter().enumerate() {
            for &(field, rank) in MEANINGS.get(&*simplify(heading.as_ref())).into_iter().flatten() {
                let found = best.entry(field).or_insert((rank, column));
                *found = (rank, column).min(*found);
            }
        }
        let mut columns = Self(best.into_iter().map(|(field, (_, column))| (field, column)).collect());
        if !columns.has(Field::Date)
            && let Some(time) = columns.0.remove(&Field::Time)
        {
            columns.set(Field::Date, time);
        }
        columns
    }

    pub fn get(&self, field: Field) -> Option<usize> {
        self.0.get(&field).copied()
    }

    pub fn has(&self, field: Field) -> bool {
        self.0.contains_key(&field)
    }

    /// A column holds one field.
    pub fn set(&mut self, field: Field, column: usize) {
        self.0.retain(|_, held| *held != column);
        self.0.insert(field, column);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Whether the columns say what happened, apart from when.
    pub fn have_a_subject(&self) -> bool {
        use Field::{Change, Close, Dividend, Firm, Headline, Items, Split, SplitTo};
        [Close, Split, SplitTo, Dividend, Headline, Firm, Items, Change].into_iter().any(|field| self.has(field))
    }
}
