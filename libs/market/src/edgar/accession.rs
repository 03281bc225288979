//! The number that names a filing.

use std::fmt;

/// Written `0000320193-24-000123`: who sent it, the year, and a serial number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Accession(u64);

impl Accession {
    /// With both dashes, or with neither.
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.replace('-', "");
        let is_digits = digits.len() == 18 && digits.bytes().all(|byte| byte.is_ascii_digit());
        let accession = Self(digits.parse().ok().filter(|_| is_digits)?);
        (text == digits || text == accession.to_string()).then_some(accession)
    }

    /// With the company's CIK. Only numbers are taken from the address, so it cannot steer a request.
    pub fn in_url(url: &str) -> Option<(u64, Self)> {
        let mut parts = url.split_once("/Archives/edgar/data/")?.1.split('/');
        Some((parts.next()?.parse().ok()?, Self::parse(parts.next()?)?))
    }

    /// The CIK of the company, or of an agent that files for many.
    pub(super) fn sender(self) -> u64 {
        self.0 / 100_000_000
    }

    /// EDGAR opened in 1993.
    pub(super) fn year(self) -> i32 {
        let year = (self.0 / 1_000_000 % 100) as i32;
        year + if year < 93 { 2000 } else { 1900 }
    }
}

impl fmt::Display for Accession {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:010}-{:02}-{:06}", self.sender(), self.year() % 100, self.0 % 1_000_000)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_accession_has_one_spelling() {
        for text in ["0000320193-04-000123", "000032019304000123"] {
            let accession = Accession::parse(text).unwrap();
            assert_eq!((accession.to_string().as_str(), accession.year()), ("0000320193-04-000123", 2004));
        }
        for text in ["", "320193-24-123", "00003201932-4-000123", "+00032019324000123", "0000320193-24-000123.txt"] {
            assert_eq!(Accession::parse(text), None, "{text}");
        }
    }
}
