//! Commands for agents and channels, and for the models and tools that agents can be given.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use deskhand_events::{
    Name,
    agent::{AgentDefinition, ChannelDefinition, Policy, Trading},
};
use deskhand_projections::sessions::{SessionDefinition, SessionView};

use super::{
    Context,
    input::{Limit, one_of, parsed, read_text},
    output::row,
};
use crate::{
    Client, Failure,
    api::{
        projects::{NewSlackBinding, SlackBinding},
        sessions::{ModelView, Scope, ToolView},
    },
    escape, query,
};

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
    tools: Vec<(String, Policy)>,
    /// The most that one turn may cost, or `none`
    #[arg(long, value_name = "CREDITS")]
    spend_cap: Option<Limit>,
    /// Let it make trading decisions, which takes all its tools away
    #[arg(long, value_parser = one_of::<Trading>())]
    trading: Option<Trading>,
}

fn policy(text: &str) -> Result<(String, Policy), &'static str> {
    let pair = text.split_once('=').and_then(|(tool, policy)| Some((tool.into(), parsed(policy).ok()?)));
    pair.ok_or("expected TOOL=allow, TOOL=ask or TOOL=deny")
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
        Command::Agent(AgentCommand::List) => {
            output.table(client.list(&context.in_project("agents"), None).await?, |view: SessionView| {
                let AgentDefinition { model, description, .. } = as_agent(view.definition);
                row! { "NAME" => view.name, "STATUS" => view.status, "MODEL" => model, "DESCRIPTION" => description }
            })
        }
        Command::Agent(AgentCommand::Show { name }) => {
            output.fields(&client.get(&context.in_project(format!("agents/{name}"))).await?, |view: SessionView| {
                let agent = as_agent(view.definition);
                row! {
                    "Agent" => view.name, "Status" => view.status, "Task" => view.task, "Model" => agent.model,
                    "Tools" => Some(agent.tools).filter(|tools| !tools.is_empty()), "Chat credits" => view.chat.spent,
                    "Spend cap" => agent.spend_cap, "Trading" => agent.trading, "Description" => agent.description,
                    "Instructions" => agent.instructions,
                }
            })
        }
        Command::Agent(AgentCommand::Set(settings)) => set_agent(settings, &client, context).await,
        Command::Agent(AgentCommand::Remove { name }) => context.remove(&client, "agents", &name).await,
        Command::Channel(command) => channel(command, &client, context).await,
        Command::Models => output.table(client.list("/v1/models", None).await?, |model: ModelView| {
            row! { "NAME" => model.name, "API" => model.api, "MODEL" => model.model, "CONTEXT" => model.context_tokens }
        }),
        Command::Tools => {
            let path = format!("/v1/tools{}", query(&Scope { project: Some(context.project.clone()) }));
            output.table(client.list(&path, None).await?, |tool: ToolView| {
                row! { "NAME" => tool.name, "DEFAULT" => tool.default_policy, "DESCRIPTION" => tool.description }
            })
        }
    }
}

fn as_agent(definition: SessionDefinition) -> AgentDefinition {
    if let SessionDefinition::Agent(agent) = definition { agent } else { AgentDefinition::default() }
}

fn as_channel(definition: SessionDefinition) -> ChannelDefinition {
    if let SessionDefinition::Channel(channel) = definition { channel } else { ChannelDefinition::default() }
}

/// The definition at `path`, if there is one. One with a setting that this version would lose cannot be read.
async fn existing(client: &Client, path: &str) -> Result<Option<SessionDefinition>, Failure> {
    match client.get::<SessionView>(path).await {
        Ok(answer) => Ok(Some(answer.read()?.definition)),
        Err(failure) if failure.code() == "not_found" => Ok(None),
        Err(failure) => Err(failure),
    }
}

async fn set_agent(given: AgentSettings, client: &Client, context: &Context) -> Result<(), Failure> {
    let (name, from_file) = (given.name, given.instructions_file.as_deref().map(read_text).transpose()?);
    let instructions = from_file.map(|text| text.trim().to_owned()).or(given.instructions);
    let path = context.in_project(format!("agents/{name}"));
    let old = existing(client, &path).await?.map(as_agent);
    if old.is_none() && instructions.is_none() {
        return Err(Failure::Usage(format!("{name} is a new agent, so it needs --instructions.")));
    }
    let old = old.unwrap_or_default();
    let agent = AgentDefinition {
        instructions: instructions.unwrap_or(old.instructions),
        description: given.description.or(old.description),
        model: given.model.or(old.model),
        tools: old.tools.into_iter().chain(given.tools).collect(),
        spend_cap: given.spend_cap.map_or(old.spend_cap, |cap| cap.0),
        trading: given.trading.unwrap_or(old.trading),
        ..old
    };
    context.output.show(&client.put(&path, &agent).await?, |_: SessionView| format!("Saved {name}."))
}

async fn channel(command: ChannelCommand, client: &Client, context: &Context) -> Result<(), Failure> {
    let output = context.output;
    match command {
        ChannelCommand::List => {
            output.table(client.list(&context.in_project("channels"), None).await?, |view: SessionView| {
                let ChannelDefinition { lead, members, .. } = as_channel(view.definition);
                row! { "NAME" => view.name, "STATUS" => view.status, "LEAD" => lead, "MEMBERS" => members }
            })
        }
        ChannelCommand::Show { name } => {
            output.fields(&client.get(&context.in_project(format!("channels/{name}"))).await?, |view: SessionView| {
                let ChannelDefinition { lead, members, .. } = as_channel(view.definition);
                row! {
                    "Channel" => view.name, "Status" => view.status, "Task" => view.task,
                    "Chat credits" => view.chat.spent, "Lead" => lead, "Members" => members,
                }
            })
        }
        ChannelCommand::Set { name, lead, members } => {
            let path = context.in_project(format!("channels/{name}"));
            let old = existing(client, &path).await?.map(as_channel).unwrap_or_default();
            let channel = ChannelDefinition { lead: lead.or(old.lead), members: members.unwrap_or(old.members), ..old };
            output.show(&client.put(&path, &channel).await?, |_: SessionView| format!("Saved {name}."))
        }
        ChannelCommand::Remove { name } => context.remove(client, "channels", &name).await,
        ChannelCommand::BindSlack { name, slack_channel } => {
            let path = context.in_project(format!("slack-channels/{}", escape(&slack_channel)));
            let binding = client.put(&path, &NewSlackBinding { channel: name }).await?;
            output.show(&binding, |SlackBinding { channel, .. }| {
                format!("Slack channel {slack_channel} is bound to {channel}.")
            })
        }
        ChannelCommand::UnbindSlack { slack_channel } => context.remove(client, "slack-channels", &slack_channel).await,
    }
}
