//! Prints every tagged number of a filing as a line of JSON: as it was read, and as `fact` gives it when asked.
//! `scripts/compare-facts.py` compares both with Arelle.

use std::{env, error::Error, fs, sync::Arc, time::Instant};

use chrono::Utc;
use deskhand_research::facts::{Books, Facts, Held, Period, Question};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let source = env::args().nth(1).ok_or("Give the path of a filing.")?;
    let (bytes, started) = (fs::read(&source)?, Instant::now());
    let facts = Arc::new(Facts::read(&bytes)?);
    eprintln!("Read in {:.0?}.", started.elapsed());
    let files = [Held { facts: facts.clone(), source, hash: String::new(), filed: None }];
    let books = Books::new("The filing", &files, &[], Utc::now());
    for (concept, fact) in facts.all() {
        let members = Vec::from_iter(fact.members.iter().map(|member| format!("{}={}", member.axis, member.name)));
        let segment = Some(members.join(" / ")).filter(|segment| !segment.is_empty());
        let asked =
            books.answer(Question { line: concept, period: Period::Dates(fact.span), segment: segment.as_deref() });
        let (answer, refusal) =
            (asked.as_ref().ok().map(|answer| answer.value), asked.err().map(|why| why.to_string()));
        let (dates, unit, read) = (fact.span.to_string(), &fact.unit, fact.value);
        let row = json!({ "concept": concept, "dates": dates, "members": members, "unit": unit, "read": read, "answer": answer, "refusal": refusal });
        println!("{row}");
    }
    Ok(())
}
