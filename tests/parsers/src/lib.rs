//! What must hold of each parser, whatever it is given. `tests/fuzz` looks for input that breaks it.
//!
//! A check panics if its parser misbehaves, and otherwise says whether the input was accepted.

mod backups;
mod formulas;
mod prices;
mod sections;
mod streams;
mod tickers;
mod workflows;

use deskhand_models::Api;

pub struct Target {
    pub name: &'static str,
    pub check: fn(&[u8]) -> bool,
    /// Made-up input that is accepted.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 10] = [
    Target {
        name: "chat",
        check: |body| streams::check(Api::Openai, body),
        seeds: || samples(include_str!("../seeds/chat.txt")),
    },
    Target {
        name: "responses",
        check: |body| streams::check(Api::OpenaiResponses, body),
        seeds: || samples(include_str!("../seeds/responses.txt")),
    },
    Target {
        name: "anthropic",
        check: |body| streams::check(Api::Anthropic, body),
        seeds: || samples(include_str!("../seeds/anthropic.txt")),
    },
    Target { name: "prices", check: prices::check, seeds: || samples(include_str!("../seeds/prices.txt")) },
    Target { name: "tickers", check: tickers::check, seeds: || samples(include_str!("../seeds/tickers.txt")) },
    Target { name: "formulas", check: formulas::check, seeds: || samples(include_str!("../seeds/formulas.txt")) },
    Target { name: "sections", check: sections::check, seeds: || samples(include_str!("../seeds/sections.txt")) },
    Target { name: "workflows", check: workflows::check, seeds: workflows::seeds },
    Target { name: "backups", check: backups::check_reading, seeds: backups::seeds },
    Target { name: "restores", check: backups::check_restoring, seeds: backups::seeds },
];

/// A file of seeds has a line `====` between them.
fn samples(file: &str) -> Vec<Vec<u8>> {
    file.split("====\n").map(Vec::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_seed_is_accepted_and_passes_its_check() {
        for Target { name, check, seeds } in TARGETS {
            let seeds = seeds();
            assert!(seeds.len() > 1, "{name}");
            for seed in seeds {
                assert!(check(&seed), "{name} refuses:\n{}", String::from_utf8_lossy(&seed));
            }
        }
    }

    #[test]
    fn the_script_runs_every_target() {
        for Target { name, .. } in TARGETS {
            assert!(include_str!("../../fuzz").contains(&format!("[{name}]=")), "{name}");
        }
    }
}
