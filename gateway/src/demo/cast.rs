//! The demo's agents, and the work that it leaves open for the console to show.

use deskhand_client::{
    Answer, Failure,
    api::{
        sessions::ToolView,
        workflows::{WorkflowGraph, WorkflowRun},
    },
};
use deskhand_events::{task::State, workflow::Status};
use deskhand_projections::{notebook::PlanView, tasks::Bar};
use serde_json::{Value, json};

use super::{Stage, stand_in};

pub const CHANNEL: &str = "research";
pub const FOLLOW_UP_GOAL: &str = "Settle how the desk follows up on its note.";
pub const HEADLINE_PROMPT: &str = "Write a headline for the desk's note";
const SIDE_BUDGET: u64 = 50;

pub struct Part {
    pub name: &'static str,
    description: &'static str,
    pub instructions: &'static str,
}

pub const LEAD: Part = Part {
    name: "lead",
    description: "Runs the desk.",
    instructions: "You lead a research desk. Give the analyst the figures and the reporter the reading, and name the \
                   ticker in each brief. Send back a report that has a fault. Then write the note, publish it, and \
                   finish.",
};
pub const ANALYST: Part = Part {
    name: "analyst",
    description: "Works out figures.",
    instructions: "You read financials and quotes. Report a draft in which each figure is a formula.",
};
pub const REPORTER: Part = Part {
    name: "reporter",
    description: "Reads news, ratings and filings.",
    instructions: "You look for causes and risks in events and filings. Quote each source, and say so if you find none.",
};
pub const COURIER: Part =
    Part { name: "courier", description: "Scripted.", instructions: "You pass the desk's notes on to other systems." };
pub const PLANNER: Part =
    Part { name: "planner", description: "Scripted.", instructions: "You plan the desk's next steps." };

pub fn note_path(ticker: &str) -> String {
    format!("notes/{}.md", ticker.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-"))
}

impl Part {
    fn definition(&self, model: &str) -> Value {
        json!({"instructions": self.instructions, "description": self.description, "model": model})
    }
}

pub async fn hire_team(stage: &Stage, model: &str) -> Result<(), Failure> {
    let all = stage.client.list(&format!("/v1/tools?project={}", stage.project), None).await?;
    let all: Vec<ToolView> = all.iter().map(Answer::read).collect::<Result<_, _>>()?;
    let team: [(_, &[_]); 3] = [
        (LEAD, &["write_file", "publish"]),
        (ANALYST, &["financials", "calculate", "quote", "read_output"]),
        (REPORTER, &["market_events", "list_filings", "read_filing", "read_output"]),
    ];
    for (part, needed) in team {
        // Few tools keep a small model on course, and nobody is there to answer a card or a choice.
        let names = all.iter().map(|tool| tool.name.clone()).chain(["offer_choices".into()]);
        let mut definition = part.definition(model);
        definition["tools"] =
            names.filter(|name| !needed.contains(&name.as_str())).map(|name| (name, "deny")).collect();
        stage.put(&format!("agents/{}", part.name), definition).await?;
    }
    let channel = json!({"lead": LEAD.name, "members": [ANALYST.name, REPORTER.name]});
    stage.put(&format!("channels/{CHANNEL}"), channel).await
}

/// These always use the stand-in, so that they cost nothing and end up where the console can show them.
pub async fn leave_work_open(stage: &Stage, ticker: &str, outbox: &str) -> Result<(), Failure> {
    for part in [COURIER, PLANNER] {
        stage.put(&format!("agents/{}", part.name), part.definition(stand_in::MODEL)).await?;
    }
    let (courier, planner) = (COURIER.name, PLANNER.name);
    let goal = format!("Tell {outbox} that the note is ready.");
    let card: Bar =
        stage.post(&format!("agents/{courier}/tasks"), json!({"goal": goal, "budget": SIDE_BUDGET})).await?;
    let task = json!({"goal": FOLLOW_UP_GOAL, "budget": SIDE_BUDGET, "on_failure": "ask"});
    let choices: Bar = stage.post(&format!("agents/{planner}/tasks"), task).await?;

    let schedule = json!({"cron": "0 9 * * *", "time_zone": "America/New_York", "trading_days": true});
    let brief =
        json!({"agent": planner, "goal": "Write the morning brief.", "budget": SIDE_BUDGET, "schedule": schedule});
    stage.put("automations/morning-brief", brief).await?;

    let plan = json!({
        "title": format!("Follow {ticker} for a week"),
        "markdown": "A sample plan, written by the demo.",
        "steps": ["Check the price after each close", "Read any new filing", "Update the note"],
    });
    stage.post::<PlanView>(&format!("agents/{planner}/plans"), plan).await?;

    let workflow = json!({"source": include_str!("workflow.yaml"), "inputs": {"ticker": ticker}});
    let workflow = format!("workflows/{}", stage.post::<WorkflowGraph>("workflows", workflow).await?.run.hash);
    for action in ["approve", "run"] {
        stage.post::<WorkflowRun>(&format!("{workflow}/{action}"), json!({})).await?;
    }

    for task in [card, choices] {
        stage.when(&format!("/v1/tasks/{}", task.id), |bar: Bar| bar.state != State::Working).await?;
    }
    let waits = |it: WorkflowGraph| it.run.status != Status::Running || it.steps.iter().any(|step| step.card.is_some());
    stage.when(&stage.path(&workflow), waits).await
}
