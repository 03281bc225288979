//! A project with a team in it, and the replies that a model might give.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    BlobId, Credits, Effect, Folded, Id, Name, Prices, Reply, StreamId, ToolCall, ToolResult,
    agent::{AgentDefinition, ChannelDefinition},
    allowance::Headroom,
    project::Project,
    task::{
        Admission, Facts, Files, ModelTerms, PinnedFile, Preparation, Purpose, Spec, Task, ToolOutcome, ToolStatus,
        Worked, World,
    },
    testing::Scenario,
    workspace::{self, Workspace},
};

const MEMBERS: [&str; 5] = ["a", "b", "c", "d", "e"];
/// A thousand tokens in, or two hundred out, cost one credit.
const PRICES: Prices = Prices {
    input: Credits(1_000_000),
    output: Credits(5_000_000),
    cached: Credits(100_000),
    cache_write: Credits(1_000_000),
    long_context: None,
};

fn project() -> Name {
    Name::fixed("desk")
}

/// `look` reads, `send` has an outside effect, and `pay` has one that needs approval.
struct Tools;

impl World for Tools {
    fn admit(&self, call: &ToolCall) -> Result<Admission, String> {
        let arguments = call.parse_arguments()?;
        match call.name.as_str() {
            "look" => Ok(Admission { arguments, asks: false, effect: Effect::ReadOnly }),
            "send" | "pay" => Ok(Admission { arguments, asks: call.name == "pay", effect: Effect::Outside }),
            tool => Err(format!("There is no tool {tool}.")),
        }
    }

    fn fits(&self, _: &Value, _: &Value) -> Result<(), String> {
        Ok(())
    }

    fn has_agent(&self, _: &Name) -> bool {
        true
    }
}

impl Files for Tools {
    fn shows(&self, _: u64) -> bool {
        true
    }

    fn pin(&self, path: &str) -> PinnedFile {
        PinnedFile { path: path.into(), blob: None }
    }
}

pub struct Desk {
    workspace: Arc<Folded<Workspace>>,
    project: Arc<Folded<Project>>,
    pub agent: Arc<AgentDefinition>,
    channel: Arc<ChannelDefinition>,
    pub context_tokens: u64,
    pub caps: Vec<Headroom>,
}

impl Desk {
    pub fn new() -> Self {
        let mut workspace = Scenario::<Workspace>::new(StreamId::workspace());
        workspace.when(workspace::Command::AddPerson { person: Name::fixed("owner") }, &()).unwrap();
        let project = Project { created_at: Some(workspace.now), ..Project::default() };
        let (lead, members) = (Some(Name::fixed("lead")), MEMBERS.map(Name::fixed).into());
        Self {
            workspace: Arc::new(Folded { state: workspace.state, ..Folded::default() }),
            project: Arc::new(Folded { state: project, ..Folded::default() }),
            agent: Arc::default(),
            channel: Arc::new(ChannelDefinition { lead, members, member_timeout_seconds: None }),
            context_tokens: 100_000,
            caps: Vec::new(),
        }
    }

    pub fn facts(&self, task: &Task) -> Option<Facts> {
        let model = Name::fixed("default");
        let terms = ModelTerms {
            name: model.clone(),
            provider_model: "scripted".into(),
            setup: Id::default(),
            prices: PRICES,
            max_output_tokens: 1000,
            context_tokens: self.context_tokens,
            retry_delay_ms: 1000,
        };
        task.exists().then(|| Facts {
            workspace: self.workspace.clone(),
            project: self.project.clone(),
            agent: task.agent().map(|name| (name.clone(), self.agent.clone())),
            channel: Some(self.channel.clone()),
            model: Some(terms),
            fallback: None,
            free_slot: Some(model),
            has_disk_space: true,
            caps: self.caps.clone(),
            funders: Vec::new(),
            decisions: None,
            price: None,
            world: Box::new(Tools),
            files: Box::new(Tools),
        })
    }
}

pub fn spec(purpose: Purpose, budget: Option<u64>) -> Spec {
    let host = StreamId::channel(&project(), &Name::fixed("team"));
    let spec = Spec::new(Id::derive("root"), host, Name::fixed("owner"), "Write the note");
    Spec { purpose, budget, agent: Some(Name::fixed("lead")), ..spec }
}

pub fn prepared() -> Worked {
    Worked::Prepared(Box::new(Preparation {
        model: Name::fixed("default"),
        setup: Id::default(),
        system: "You work.".into(),
        tools: BlobId::of(b"[]"),
        tools_bytes: 2,
        earlier: None,
    }))
}

pub fn calls(calls: &[(&str, Value)]) -> Reply {
    let call = |(at, (name, arguments)): (usize, &(&str, Value))| ToolCall {
        id: format!("call-{at}"),
        name: (*name).into(),
        arguments: arguments.to_string(),
    };
    Reply { calls: calls.iter().enumerate().map(call).collect(), ..Reply::default() }
}

pub fn words(text: &str) -> Reply {
    Reply { text: text.into(), ..Reply::default() }
}

pub fn finish() -> Reply {
    calls(&[("finish", json!({ "summary": "It is done." }))])
}

pub(crate) fn tool_ended(call: u64, call_id: &str) -> Worked {
    let result = ToolResult { call_id: call_id.into(), text: "Fine.".into(), is_error: false };
    let outcome = ToolOutcome {
        tool: "tool".into(),
        status: ToolStatus::Ok,
        result,
        files: Vec::new(),
        whole: None,
        fetched: None,
    };
    Worked::ToolEnded { call, outcome: Box::new(outcome) }
}
