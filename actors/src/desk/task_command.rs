//! Reads a `/task` message.

use deskhand_events::{
    Refusal,
    task::{Control, OnFailure},
};

use super::first_word;

pub(super) const USAGE: &str =
    "Write `/task GOAL`, with `--budget N` or `--ask` if you like, or `/task status|pause|resume|stop`.";
/// Phones, word processors and chat clients turn hyphens into any of these.
const DASHES: [char; 8] = ['-', '‐', '‑', '‒', '–', '—', '−', '－'];
const OPENERS: [char; 3] = ['(', '[', '`'];
const CLOSERS: [char; 7] = [')', ']', '`', '.', ',', ';', '!'];

#[derive(Debug, PartialEq)]
pub(super) enum TaskCommand {
    Give { goal: String, budget: Option<u64>, on_failure: OnFailure },
    Status,
    Press(Control),
}

pub(super) fn parse(text: &str) -> Result<TaskCommand, Refusal> {
    let words = first_word(text).1;
    match words.to_ascii_lowercase().as_str() {
        "status" => return Ok(TaskCommand::Status),
        "pause" => return Ok(TaskCommand::Press(Control::Pause)),
        "resume" => return Ok(TaskCommand::Press(Control::Resume)),
        "stop" => return Ok(TaskCommand::Press(Control::Stop)),
        _ => {}
    }
    let (mut words, budget) = take_budget(words.split_inclusive(char::is_whitespace).collect())?;
    words = words.into_iter().skip_while(|word| word.trim().is_empty()).collect();
    while words.pop_if(|word| word.trim().is_empty()).is_some() {}

    // Inside the goal, `--ask` is only a word.
    let is_ask = |word: &str| option(word).is_some_and(|name| name == "ask");
    let asks = words
        .pop_if(|last| is_ask(last))
        .or_else(|| words.first().is_some_and(|it| is_ask(it)).then(|| words.remove(0)));
    let goal = words.concat().trim().to_owned();
    // A misspelt budget must not leave the task without one.
    let before_figure =
        words.iter().rev().skip(1).take(1).filter(|_| goal.ends_with(|last: char| last.is_ascii_digit()));
    let is_option = |word: &&&str| {
        word.starts_with("--") || (word.starts_with(DASHES) && option(word).is_some_and(|name| name.starts_with('b')))
    };
    if let Some(unknown) = words.iter().take(1).chain(before_figure).find(is_option) {
        return Err(Refusal::invalid(format!("{} is not an option. {USAGE}", unknown.trim())));
    } else if goal.is_empty() {
        return Err(Refusal::invalid(format!("The goal is missing. {USAGE}")));
    }
    Ok(TaskCommand::Give { goal, budget, on_failure: if asks.is_some() { OnFailure::Ask } else { OnFailure::Explore } })
}

/// What follows the dashes of a word that starts with some, in lower case.
fn option(word: &str) -> Option<String> {
    let name = word.trim().trim_start_matches(OPENERS).strip_prefix(DASHES)?;
    Some(name.trim_start_matches(DASHES).to_lowercase())
}

/// A budget counts wherever it stands, because one that was taken for a part of the goal would bound nothing. Each
/// word keeps the space that follows it.
fn take_budget(words: Vec<&str>) -> Result<(Vec<&str>, Option<u64>), Refusal> {
    let (mut kept, mut budget, mut words) = (Vec::<&str>::new(), None, words.into_iter());
    while let Some(word) = words.next() {
        let plain = word.trim().to_lowercase();
        let is_spaced = plain == "budget" && kept.pop_if(|before| before.trim() == "--").is_some();
        let name = option(word).or(Some(plain).filter(|plain| is_spaced || plain.starts_with("budget=")));
        let rest = name.as_deref().and_then(|name| name.strip_prefix("budget"));
        let Some(rest) = rest.filter(|rest| !rest.starts_with(char::is_alphabetic)) else {
            kept.push(word);
            continue;
        };
        let mut figure = rest.trim_start_matches(['=', ':']);
        if figure.is_empty() {
            figure = words.find(|word| !matches!(word.trim(), "" | "=")).unwrap_or_default().trim();
        }
        let credits = figure.trim_end_matches(CLOSERS).parse().map_err(|_| {
            Refusal::invalid(format!("--budget takes a whole number of credits, which are US cents, not {figure:?}."))
        })?;
        if budget.replace(credits).is_some() {
            return Err(Refusal::invalid("The message has two budgets. Give one."));
        }
    }
    Ok((kept, budget))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_stand_before_or_after_the_goal() {
        let expected = TaskCommand::Give {
            goal: "Check the --ask flag\nagain".into(),
            budget: Some(50),
            on_failure: OnFailure::Ask,
        };
        for text in [
            "/task --budget 50 --ask Check the --ask flag\nagain",
            " /TASK Check the --ask flag\nagain --ask --budget 50 ",
            "/task —ask Check the --ask flag\nagain --budget=50",
        ] {
            assert_eq!(parse(text).as_ref(), Ok(&expected), "{text}");
        }
    }

    #[test]
    fn a_budget_binds_however_it_is_typed() {
        for text in [
            "Check ACME --budget 50 please",
            "Check ACME -budget 50 please",
            "Check ACME –budget 50 please",
            "Check ACME —Budget=50 please",
            "Check ACME -- budget 50 please",
            "Check ACME (--budget: 50) please",
            "Check ACME --budget50, please",
            "Check ACME budget=50 please",
            "Check ACME please --budget\u{a0} 50.",
            "−budget = 50 Check ACME please",
        ] {
            let (goal, budget) = ("Check ACME please".into(), Some(50));
            let expected = TaskCommand::Give { goal, budget, on_failure: OnFailure::Explore };
            assert_eq!(parse(&format!("/task {text}")), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_budget_that_cannot_bind_is_refused() {
        for end in [
            "--budget",
            "--budget $5 please",
            "-budget fifty",
            "--budget 1,000",
            "--buget 50",
            "–budgt 50",
            "--budget 5 --budget 6",
        ] {
            assert!(parse(&format!("/task Check ACME {end}")).is_err(), "{end}");
        }
        for goal in ["Sum up the federal budget 2026", "Explain the over-budget 2025", "Compare — budget 2025"] {
            assert!(matches!(parse(&format!("/task {goal}")), Ok(TaskCommand::Give { budget: None, .. })), "{goal}");
        }
    }

    #[test]
    fn a_control_word_controls_only_when_it_stands_alone() {
        assert_eq!(parse("/task Stop"), Ok(TaskCommand::Press(Control::Stop)));
        let goal = "stop losses report".into();
        assert_eq!(
            parse("/task stop losses report"),
            Ok(TaskCommand::Give { goal, budget: None, on_failure: OnFailure::Explore })
        );
    }

    #[test]
    fn any_mix_of_words_is_read_or_refused_with_a_reason() {
        let words = ["--budget", "--ask", "--budget=", "--", "—", "5", "-1", "é", "\u{a0}", "stop", "\n"];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let text: Vec<_> = (0..random.usize(..6)).map(|_| words[random.usize(..words.len())]).collect();
            match parse(&format!("/task {}", text.join(" "))) {
                Ok(TaskCommand::Give { goal, .. }) => assert!(!goal.trim().is_empty()),
                Ok(_) => assert!(text.contains(&"stop")),
                Err(refusal) => assert_eq!(refusal.code, deskhand_events::Code::Invalid),
            }
        }
    }
}
