//! Commands for agents and channels, and for the models and tools that agents can be given.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use deskhand_events::Name;
use serde_json::{Value, json};

use super::{
    Client, Context,
    client::escape,
    input::{Limit, read_text},
    without_nulls,
};
use crate::failure::Failure;

const AGENT_FIELDS: [(&str, &str); 10] = [
    ("Agent", "/name"),
    ("Status", "/status"),
    ("Task", "/task"),
    ("Model", "/model"),
    ("Tools", "/tools"),
    ("Chat credits", "/chat/spent"),
    ("Spend cap", "/spend_cap"),
    ("Trading", "/trading"),
    ("Description", "/description"),
    ("Instructions", "/instructions"),
];
const CHANNEL_FIELDS: [(&str, &str); 6] = [
    ("Channel", "/name"),
    ("Status", "/status"),
    ("Task", "/task"),
    ("Chat credits", "/chat/spent"),
    ("Lead", "/lead"),
    ("Members", "/members"),
];

/// What the server adds to a definition, and does not take back.
const STATUS_FIELDS: [&str; 8] = ["name", "session", "status", "task", "task_state", "chats", "chat_cards", "chat"];

#[derive(Subcommand)]
pub enum Command {
    /// List, define and remove agents
    #[command(
        subcommand,
        after_help = "Example:\n  deskhand agent set analyst --instructions 'You research stocks.' --tool http_request=allow"
    )]
    Agent(AgentCommand),
    /// List, define and remove channels, where agents work as a team
    #[command(subcommand, after_help = "Example:\n  deskhand channel set desk --lead chief --members analyst,writer")]
    Channel(ChannelCommand),
    /// List the configured models
    Models,
    /// List the tools that agents can be given
    Tools,
}

#[derive(Subcommand)]
pub enum AgentCommand {
    /// List the agents, each with its status
    List,
    /// Show an agent
    Show { name: Name },
    /// Create an agent, or change the settings that are given
    #[command(visible_alias = "create")]
    Set(AgentSettings),
    /// Remove an agent
    Remove { name: Name },
}

#[derive(Args)]
pub struct AgentSettings {
    name: Name,
    /// Goes word for word into the agent's system prompt
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// Read the instructions from a file, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "instructions")]
    instructions_file: Option<PathBuf>,
    /// What a lead is told about the agent
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// A model from the configuration
    #[arg(long)]
    model: Option<Name>,
    /// A tool's policy; may be repeated
    #[arg(long = "tool", value_name = "TOOL=allow|ask|deny", value_parser = policy)]
    tools: Vec<(String, String)>,
    /// The most that one turn may cost, or `none`
    #[arg(long, value_name = "CREDITS")]
    spend_cap: Option<Limit>,
    /// Let it make trading decisions, which takes all its tools away
    #[arg(long, value_parser = ["off", "advise", "act"])]
    trading: Option<String>,
}

fn policy(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(_, policy)| matches!(*policy, "allow" | "ask" | "deny"));
    pair.map(|(tool, policy)| (tool.into(), policy.into())).ok_or("expected TOOL=allow, TOOL=ask or TOOL=deny")
}

#[derive(Subcommand)]
pub enum ChannelCommand {
    /// List the channels, each with its status
    List,
    /// Show a channel
    Show { name: Name },
    /// Create a channel, or change the settings that are given
    #[command(visible_alias = "create")]
    Set {
        name: Name,
        /// The agent that leads its tasks
        #[arg(long)]
        lead: Option<Name>,
        /// The agents that the lead can assign work to
        #[arg(long, value_delimiter = ',')]
        members: Option<Vec<Name>>,
    },
    /// Remove a channel
    Remove { name: Name },
    /// Bind a Slack channel, by its id, to a channel
    BindSlack { name: Name, slack_channel: String },
    /// Undo the binding of a Slack channel
    UnbindSlack { slack_channel: String },
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    match command {
        Command::Agent(AgentCommand::List) => output.table(
            &client.list(&context.in_project("agents"), None).await?,
            &[("NAME", "/name"), ("STATUS", "/status"), ("MODEL", "/model"), ("DESCRIPTION", "/description")],
        ),
        Command::Agent(AgentCommand::Show { name }) => {
            output.fields(&client.get(&context.in_project(format!("agents/{name}"))).await?, &AGENT_FIELDS);
        }
        Command::Agent(AgentCommand::Set(settings)) => set_agent(settings, &client, context).await?,
        Command::Agent(AgentCommand::Remove { name }) => context.remove(&client, "agents", &name).await?,
        Command::Channel(command) => channel(command, &client, context).await?,
        Command::Models => output.table(
            &client.list("/v1/models", None).await?,
            &[("NAME", "/name"), ("API", "/api"), ("MODEL", "/model"), ("CONTEXT", "/context_tokens")],
        ),
        Command::Tools => output.table(
            &client.list(&format!("/v1/tools?project={}", context.project), None).await?,
            &[("NAME", "/name"), ("DEFAULT", "/default_policy"), ("DESCRIPTION", "/description")],
        ),
    }
    Ok(())
}

async fn set_agent(settings: AgentSettings, client: &Client, context: &Context) -> Result<(), Failure> {
    let AgentSettings { name, mut instructions, instructions_file, description, model, tools, spend_cap, trading } =
        settings;
    if let Some(file) = instructions_file {
        instructions = Some(read_text(&file)?.trim().to_owned());
    }
    let path = context.in_project(format!("agents/{name}"));
    let given = json!({ "instructions": instructions, "description": description, "model": model, "trading": trading });
    let mut agent = changed(client, &path, given).await?;
    if agent.get("instructions").is_none() {
        return Err(Failure::Usage(format!("{name} is a new agent, so it needs --instructions.")));
    }
    for (tool, policy) in tools {
        agent["tools"][tool] = policy.into();
    }
    if let Some(cap) = spend_cap {
        agent["spend_cap"] = json!(cap);
    }
    context.output.line(&client.put(&path, &agent).await?, format!("Saved {name}."));
    Ok(())
}

/// The definition at `path`, if there is one, with the settings that were given in place of its own.
async fn changed(client: &Client, path: &str, given: Value) -> Result<Value, Failure> {
    let mut definition = match client.get(path).await {
        Ok(Value::Object(definition)) => definition,
        Err(failure) if failure.code() != "not_found" => return Err(failure),
        Ok(_) | Err(_) => serde_json::Map::new(),
    };
    definition.retain(|field, _| !STATUS_FIELDS.contains(&field.as_str()));
    if let Value::Object(given) = without_nulls(given) {
        definition.extend(given);
    }
    Ok(definition.into())
}

async fn channel(command: ChannelCommand, client: &Client, context: &Context) -> Result<(), Failure> {
    let output = context.output;
    match command {
        ChannelCommand::List => output.table(
            &client.list(&context.in_project("channels"), None).await?,
            &[("NAME", "/name"), ("STATUS", "/status"), ("LEAD", "/lead"), ("MEMBERS", "/members")],
        ),
        ChannelCommand::Show { name } => {
            output.fields(&client.get(&context.in_project(format!("channels/{name}"))).await?, &CHANNEL_FIELDS);
        }
        ChannelCommand::Set { name, lead, members } => {
            let path = context.in_project(format!("channels/{name}"));
            let mut channel = changed(client, &path, json!({ "lead": lead, "members": members })).await?;
            if channel["members"].is_null() {
                channel["members"] = json!([]);
            }
            output.line(&client.put(&path, &channel).await?, format!("Saved {name}."));
        }
        ChannelCommand::Remove { name } => context.remove(client, "channels", &name).await?,
        ChannelCommand::BindSlack { name, slack_channel } => {
            let path = context.in_project(format!("slack-channels/{}", escape(&slack_channel)));
            let binding = client.put(&path, &json!({ "channel": name })).await?;
            output.line(&binding, format!("Slack channel {slack_channel} is bound to {name}."));
        }
        ChannelCommand::UnbindSlack { slack_channel } => {
            context.remove(client, "slack-channels", &slack_channel).await?
        }
    }
    Ok(())
}
