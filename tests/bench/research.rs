//! The made-up work of a research desk: its companies, their documents, and the ten steps of each task.

use std::sync::LazyLock;

use deskhand_tests::{Value, json};

pub const AGENTS: usize = 50;
pub const COMPANIES: usize = 200;
/// For each agent. The first publishes a note.
pub const TASKS_A_DAY: usize = 3;
pub const STEPS: usize = 10;
/// The day of the close that notes cite.
pub const FIRST_DAY: &str = "2025-01-06";
const VOCABULARY: usize = 20_000;

/// Words are drawn as in a real language: the one of rank n comes about 1/n as often as the first.
static TEXT: LazyLock<String> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(1);
    let ending = |count: usize| {
        if count % 96 == 95 {
            ".\n\n"
        } else if count % 16 == 15 {
            ". "
        } else {
            " "
        }
    };
    (0..400_000).map(|count| word((VOCABULARY as f64).powf(random.f64()) as usize) + ending(count)).collect()
});

/// The made-up word of this rank, counted from 1.
pub fn word(rank: usize) -> String {
    const SYLLABLES: [&str; 12] = ["ka", "lo", "mu", "ra", "vo", "zu", "pa", "do", "gu", "fa", "bo", "nu"];
    let digits = std::iter::successors(Some(rank), |rest| Some(rest / 12).filter(|rest| *rest > 0));
    digits.map(|rest| SYLLABLES[rest % 12]).chain(["k"]).collect()
}

/// About `bytes` of text, which differs with `seed`.
fn prose(seed: usize, bytes: usize) -> &'static str {
    let start = fastrand::Rng::with_seed(seed as u64).usize(..TEXT.len() - bytes);
    TEXT[start..start + bytes].split_once(' ').unwrap().1.rsplit_once(' ').unwrap().0
}

pub fn ticker(company: usize) -> String {
    ['Q', (b'A' + (company / 26) as u8) as char, (b'A' + (company % 26) as u8) as char, 'Q'].into_iter().collect()
}

/// The paths and contents that people upload about a company.
pub fn documents(company: usize) -> [(String, String); 3] {
    let ticker = ticker(company);
    [
        (format!("companies/{ticker}/filing.md"), prose(company, 12_000).into()),
        (format!("companies/{ticker}/call.md"), prose(COMPANIES + company, 6000).into()),
        (format!("companies/{ticker}/model.csv"), format!("year,revenue\n2023,1000\n2024,{}\n", 1100 + company)),
    ]
}

/// Jobs are numbered from 0, by day, then by the task of the day, then by agent. Steps are counted from 1.
pub fn step(job: usize, step: usize) -> (&'static str, Value) {
    let (agent, round) = (job % AGENTS, job / AGENTS);
    let ticker = ticker(agent + round % (COMPANIES / AGENTS) * AGENTS);
    let (folder, report) = (format!("companies/{ticker}"), format!("reports/{ticker}/{job}.md"));
    let cell = |cell: &str| format!(r#"cell("{folder}/model.csv","model","{cell}")"#);
    let figures = [format!("{} / {} - 1", cell("B3"), cell("B2")), format!(r#"close("{ticker}","{FIRST_DAY}")"#)];
    let text = |bytes| prose(2 * COMPANIES + job * STEPS + step, bytes);
    match step {
        1 => ("read_skill", json!({"name": "earnings-review"})),
        2 => ("read_notes", json!({"ticker": ticker})),
        3 => ("read_file", json!({"path": format!("{folder}/filing.md")})),
        4 => ("read_file", json!({"path": format!("{folder}/call.md")})),
        5 => ("price_history", json!({"ticker": ticker})),
        6 => ("calculate", json!({"formulas": figures})),
        7 => ("write_file", json!({"path": format!("{folder}/view.md"), "content": text(1000)})),
        8 => {
            let [growth, close] = figures;
            let opening = format!("# {ticker}\n\nRevenue grew {{{{ {growth} }}}}, from a close of {{{{ {close} }}}}.");
            ("write_file", json!({"path": report, "content": format!("{opening}\n\n{}.", text(3000))}))
        }
        9 if round.is_multiple_of(TASKS_A_DAY) => ("publish", json!({"path": report})),
        9 => ("quote", json!({"ticker": ticker})),
        _ => ("finish", json!({"summary": text(400)})),
    }
}
