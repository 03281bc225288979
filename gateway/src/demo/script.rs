//! What the stand-in says. Its moves are fixed, but every figure is read from the tools' results.

use rust_decimal::Decimal;
use serde_json::{Value, json};

use super::cast::{self, ANALYST, COURIER, LEAD, PLANNER, REPORTER};

const DISCLAIMER: &str = "I am the demo's scripted stand-in, not a model, and my script does not cover this. Set \
                          ANTHROPIC_API_KEY or OPENAI_API_KEY to work with a real one.";
const STORIES_QUOTED: usize = 3;

pub struct Conversation<'a> {
    system: &'a str,
    /// Everything that the runtime and people said.
    heard: String,
    results: Vec<&'a str>,
    /// How many replies it holds already.
    pub step: usize,
    may_finish: bool,
}

pub struct Reply {
    pub text: String,
    pub call: Option<(&'static str, Value)>,
}

fn call(text: &str, tool: &'static str, arguments: Value) -> Option<Reply> {
    Some(Reply { text: text.into(), call: Some((tool, arguments)) })
}

fn finish(summary: impl Into<String>) -> Option<Reply> {
    call("", "finish", json!({"summary": summary.into()}))
}

impl<'a> Conversation<'a> {
    pub fn read(request: &'a Value) -> Self {
        let list = |name: &str| request[name].as_array().into_iter().flatten();
        let said_by = |role: &'a str| {
            let messages = list("messages").filter(move |message| message["role"] == role);
            messages.map(|message| message["content"].as_str().unwrap_or_default())
        };
        Self {
            system: said_by("system").next().unwrap_or_default(),
            heard: said_by("user").collect::<Vec<_>>().join("\n"),
            results: said_by("tool").collect(),
            step: said_by("assistant").count(),
            may_finish: request["tool_choice"] != "none"
                && list("tools").any(|tool| tool["function"]["name"] == "finish"),
        }
    }

    pub fn reply(&self) -> Reply {
        let plays = |part: &cast::Part| self.system.contains(part.instructions);
        let scripted = match () {
            () if !self.may_finish => None,
            () if plays(&LEAD) => self.lead(),
            () if plays(&ANALYST) => self.analyst(),
            () if plays(&REPORTER) => self.reporter(),
            () if plays(&COURIER) => self.courier(),
            () if plays(&PLANNER) => self.planner(),
            () => None,
        };
        let ending = || finish(DISCLAIMER).filter(|_| self.may_finish);
        scripted.or_else(ending).unwrap_or(Reply { text: DISCLAIMER.into(), call: None })
    }

    fn lead(&self) -> Option<Reply> {
        let cause = data(&self.heard, "automation")?.lines().next()?;
        let ticker = cause.split(' ').next()?;
        let verdict = |part: &cast::Part| json!({"member": part.name, "verdict": "accept"});
        let report = |part: &cast::Part| data(&self.heard, &format!("report of {}", part.name));
        match self.step {
            0 => {
                let assignments = json!([
                    {"member": ANALYST.name, "brief": format!("Measure the move in {ticker}.")},
                    {"member": REPORTER.name, "brief": format!("Find what is on record that could explain {ticker}.")},
                ]);
                call("I need the size of the move, and its cause.", "assign", json!({"assignments": assignments}))
            }
            1 => {
                let feedback = "A percentage alone says little. How does it compare with the days before?";
                let revise = json!({"member": ANALYST.name, "verdict": "revise", "feedback": feedback});
                call("", "review", json!({"verdicts": [revise, verdict(&REPORTER)]}))
            }
            2 => call("", "review", json!({"verdicts": [verdict(&ANALYST)]})),
            3 => {
                let (prices, news) = (report(&ANALYST)?, report(&REPORTER)?);
                let content = format!(
                    "# {cause}\n\n## The move\n\n{prices}\n\n## What is on record\n\n{news}\n\n\
                     _Put together by the demo's scripted stand-in from the tools' results. No model wrote it._\n"
                );
                call(
                    "Both reports hold up.",
                    "write_file",
                    json!({"path": cast::note_path(ticker), "content": content}),
                )
            }
            4 => finish(format!("{cause}. The note is in {}.", cast::note_path(ticker))),
            _ => None,
        }
    }

    fn analyst(&self) -> Option<Reply> {
        let ticker = self.briefed_ticker()?;
        let quote = || {
            let lines = content(self.results.first()?).lines().filter(|line| !line.starts_with("This is a replay"));
            Some(lines.collect::<Vec<_>>())
        };
        match self.step {
            0 => call("", "quote", json!({"ticker": ticker})),
            1 => finish(*quote()?.last()?),
            2 => call("", "price_history", json!({"ticker": ticker})),
            3 => finish(format!("{} {}", quote()?.join(" "), compare(content(self.results.last()?)))),
            _ => None,
        }
    }

    fn reporter(&self) -> Option<Reply> {
        let ticker = self.briefed_ticker()?;
        match self.step {
            0 => call("", "market_events", json!({"ticker": ticker})),
            1 => {
                // Each entry is a line with its time and source, and then a line with what it says.
                let lines: Vec<_> = content(self.results.first()?).lines().collect();
                let entries = lines.windows(2).filter(|pair| pair[0].contains("(source: ")).take(STORIES_QUOTED);
                let found: Vec<_> = entries.map(|pair| format!("- {}: {}", pair[0], pair[1])).collect();
                finish(match found.is_empty() {
                    true => {
                        format!("No news, rating, filing or guidance is on record for {ticker}: the cause is unknown.")
                    }
                    false => found.join("\n"),
                })
            }
            _ => None,
        }
    }

    fn courier(&self) -> Option<Reply> {
        let url = self.heard.split_whitespace().find(|word| word.starts_with("http://"))?;
        match self.step {
            0 => call("", "http_request", json!({"method": "POST", "url": url, "body": "The desk's note is ready."})),
            1 => finish(format!("The result of the request: {}", content(self.results.first()?))),
            _ => None,
        }
    }

    fn planner(&self) -> Option<Reply> {
        match self.step {
            0 if self.heard.contains(cast::FOLLOW_UP_GOAL) => {
                let choices = json!([
                    {"text": "Write a short update after the close", "recommended": true},
                    {"text": "Wait for the next filing"},
                    {"text": "Leave it here", "ends_task": true},
                ]);
                call(
                    "",
                    "offer_choices",
                    json!({"summary": "How closely to follow this is your call.", "choices": choices}),
                )
            }
            0 if self.heard.contains(cast::HEADLINE_PROMPT) => finish("A sharp move, and what is known of its cause"),
            _ => None,
        }
    }

    /// The lead's briefs end with the ticker.
    fn briefed_ticker(&self) -> Option<&str> {
        data(&self.heard, "brief")?.strip_suffix('.')?.rsplit(' ').next()
    }
}

/// The last text that is marked as data from this source.
fn data<'a>(text: &'a str, source: &str) -> Option<&'a str> {
    let (_, rest) = text.rsplit_once(&format!("<data source=\"{source}\">\n"))?;
    Some(rest.split_once("\n</data>")?.0)
}

/// A tool's result, without its marks.
fn content(result: &str) -> &str {
    result.split_once("\">\n").and_then(|(_, rest)| rest.rsplit_once("\n</data>")).map_or(result, |(inner, _)| inner)
}

/// Sums up the daily bars before the last one, which is today's.
fn compare(history: &str) -> String {
    let closes: Vec<Decimal> = history.lines().filter_map(|row| row.split(',').nth(4)?.parse().ok()).collect();
    let earlier = closes.split_last().map_or(&[][..], |(_, earlier)| earlier);
    let moves = earlier.windows(2).filter_map(|pair| (pair[1] - pair[0]).checked_div(pair[0]));
    match (moves.max_by_key(Decimal::abs), earlier.iter().min(), earlier.iter().max()) {
        (Some(largest), Some(low), Some(high)) => format!(
            "The {} days before closed between {low} and {high}, and their largest move was {:+.2} %.",
            earlier.len(),
            (largest * Decimal::ONE_HUNDRED).round_dp(2)
        ),
        _ => "Too few earlier days are on record to compare with.".into(),
    }
}
