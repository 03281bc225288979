//! The built-in prices of hosted models. `scripts/price-catalogue.py` writes the table.

use deskhand_events::Prices;

use super::{address::Address, name::PlainName, pricing::CreditsPerMillion};

const TABLE: &str = include_str!("prices.csv");

/// The table's source, with its version and the day on which it was read.
pub fn catalogue_edition() -> &'static str {
    TABLE.lines().next().unwrap_or_default().trim_start_matches("# ")
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub provider: &'static str,
    /// Apart by spaces.
    pub names: &'static str,
    pub window: Option<u64>,
    /// `maker`, `reseller`, or `old` for a model that is no longer current.
    pub role: &'static str,
    pub prices: Prices,
}

impl Row {
    fn parse(line: &'static str) -> Option<Self> {
        let [provider, names, window, role, numbers] = Vec::from_iter(line.splitn(5, ',')).try_into().ok()?;
        let numbers: Vec<f64> = numbers.split(',').map(str::parse).collect::<Result<_, _>>().ok()?;
        let rates = |numbers: &[f64]| {
            let [input, output, cached, cache_write] = *numbers.first_chunk()?;
            CreditsPerMillion {
                cached: Some(cached),
                cache_write: Some(cache_write),
                ..CreditsPerMillion::new(input, output)
            }
            .prices(1.0)
            .ok()
        };
        let prices = match numbers.get(4..)? {
            [above, long @ ..] => rates(&numbers)?.with_tier(*above as u64, rates(long)?),
            [] => rates(&numbers)?,
        };
        Some(Self { provider, names, window: window.parse().ok(), role, prices })
    }
}

/// Read anew each time, as only start-up needs them.
pub(super) fn rows() -> impl Iterator<Item = Row> {
    let lines = TABLE.lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| Row::parse(line).expect("the built-in table is well formed"))
}

/// The provider's own row, or else the maker's. At a public host that the table lacks, it is the dearest of that name.
pub(super) fn find(name: &PlainName, address: &Address) -> Option<Row> {
    let provider = address.provider();
    let trusts_maker = provider.is_some() || address.is_private();
    let ranked = rows().filter_map(|row| {
        let lists = |wanted: &str| row.names.split(' ').any(|listed| listed == wanted);
        let is_exact = lists(name.as_str());
        let rank = (Some(row.provider) == provider, trusts_maker && row.role == "maker", is_exact, dearness(&row));
        (is_exact || lists(name.undated())).then_some((rank, row))
    });
    ranked.max_by_key(|(rank, _)| *rank).map(|(_, row)| row)
}

/// Prices that no current model passes.
pub(super) fn dearest() -> Prices {
    let prices = Vec::from_iter(rows().filter(|row| row.role != "old").map(|row| row.prices));
    let either = |one: Prices, other: Prices| Prices {
        input: one.input.max(other.input),
        output: one.output.max(other.output),
        cached: one.cached.max(other.cached),
        cache_write: one.cache_write.max(other.cache_write),
        long_context: None,
    };
    let short = prices.iter().copied().reduce(either).expect("the built-in table has rows");
    let dearer = prices.iter().filter_map(Prices::tier).filter(|(_, long)| either(short, *long) != short);
    let long = dearer.map(|(above, long)| (above, either(short, long)));
    match long.reduce(|(first, one), (second, other)| (first.min(second), either(one, other))) {
        Some((above, long)) => short.with_tier(above, long),
        None => short,
    }
}

fn dearness(row: &Row) -> u64 {
    (row.prices.input + row.prices.output).0
}
