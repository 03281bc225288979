//! What the stand-in says. Its moves are fixed, and what it writes about is read from the tools' results.

use serde_json::{Value, json};

use super::{
    cast::{self, ANALYST, COURIER, LEAD, PLANNER, REPORTER},
    drafts,
};

const DISCLAIMER: &str = "I am the demo's scripted stand-in, not a model, and my script does not cover this. Set \
                          ANTHROPIC_API_KEY or OPENAI_API_KEY to work with a real one.";
const REPORT_BRIEF: &str = "annual report";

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
        let subject = if cause.contains(" filed ") { REPORT_BRIEF } else { "move" };
        let verdict = |part: &cast::Part| json!({"member": part.name, "verdict": "accept"});
        let report = |part: &cast::Part| data(&self.heard, &format!("report of {}", part.name));
        match self.step {
            0 => {
                let assignments = json!([
                    {"member": ANALYST.name, "brief": format!("Draft the figures on the {subject} of {ticker}.")},
                    {"member": REPORTER.name, "brief": format!("Find what lies behind the {subject} of {ticker}.")},
                ]);
                call("I need the figures, and what lies behind them.", "assign", json!({"assignments": assignments}))
            }
            1 => {
                // The server has proofread the draft, and listed its faults.
                let feedback = self.heard.rsplit_once("Faults:\n")?.1.lines().next()?;
                let revise = json!({"member": ANALYST.name, "verdict": "revise", "feedback": feedback});
                call("", "review", json!({"verdicts": [revise, verdict(&REPORTER)]}))
            }
            2 => call("", "review", json!({"verdicts": [verdict(&ANALYST)]})),
            3 => {
                let content =
                    drafts::note(&format!("The {subject} of {ticker}"), report(&ANALYST)?, report(&REPORTER)?);
                call(
                    "Both reports hold up.",
                    "write_file",
                    json!({"path": cast::note_path(ticker), "content": content}),
                )
            }
            4 => call("", "publish", json!({"path": cast::note_path(ticker)})),
            5 => finish(content(self.results.last()?)),
            _ => None,
        }
    }

    fn analyst(&self) -> Option<Reply> {
        let (ticker, is_report) = self.brief()?;
        let is_careless = self.step == 1;
        match self.step {
            0 => call("", if is_report { "financials" } else { "quote" }, json!({"ticker": ticker})),
            1 | 2 if is_report => finish(drafts::year(ticker, content(self.results.first()?), is_careless)?),
            1 | 2 => finish(drafts::price_move(ticker, content(self.results.first()?), is_careless)?),
            _ => None,
        }
    }

    fn reporter(&self) -> Option<Reply> {
        let (ticker, is_report) = self.brief()?;
        let source = || {
            content(self.results.first()?)
                .lines()
                .skip_while(|it| !it.starts_with("source |"))
                .nth(1)?
                .split(' ')
                .next()
        };
        match self.step {
            0 if is_report => call("", "list_filings", json!({"ticker": ticker, "forms": ["10-K", "20-F", "40-F"]})),
            1 if is_report => call("", "read_filing", json!({"source": source()?, "section": "1A"})),
            2 => finish(drafts::first_risk(source()?, content(self.results.last()?))),
            0 => call("", "market_events", json!({"ticker": ticker})),
            1 => finish(drafts::causes(ticker, content(self.results.first()?))),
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
            0 if self.heard.contains(cast::HEADLINE_PROMPT) => finish("What changed, and what we are watching"),
            _ => None,
        }
    }

    /// The ticker that the lead's briefs end with, and whether they are about a report.
    fn brief(&self) -> Option<(&str, bool)> {
        let brief = data(&self.heard, "brief")?;
        Some((brief.strip_suffix('.')?.rsplit(' ').next()?, brief.contains(REPORT_BRIEF)))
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
