//! Commands for the workspace's caps, and for projects and their members.

use std::path::PathBuf;

use clap::Subcommand;
use deskhand_events::{Name, project::Role};

use super::{
    Context,
    input::{Limit, one_of, read_text},
    output::{row, text},
    watchlists,
};
use crate::{
    Client, Failure,
    api::{
        Empty,
        projects::{Membership, NewRole, ProjectChange, ProjectView, WorkspaceChange, WorkspaceView},
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// Show or set the workspace's caps
    #[command(after_help = "Example:\n  deskhand workspace --daily-requests 5000 --monthly-cap none")]
    Workspace {
        /// The most model requests in a day, or `none`
        #[arg(long, value_name = "N")]
        daily_requests: Option<Limit>,
        /// The most credits in a month, or `none`
        #[arg(long, value_name = "CREDITS")]
        monthly_cap: Option<Limit>,
    },
    /// List, create and set up projects
    #[command(subcommand)]
    Project(ProjectCommand),
    /// List and change a project's members
    #[command(subcommand)]
    Member(MemberCommand),
    /// Keep lists of tickers for triggers to watch
    #[command(subcommand)]
    Watchlist(watchlists::Command),
}

#[derive(Subcommand)]
pub enum ProjectCommand {
    /// List your projects
    List,
    /// Create a project
    Create { name: Name },
    /// Show the project that --project names
    Show,
    /// Change the project that --project names
    Set {
        /// Whether tasks may create children, and workflows may run
        #[arg(long, value_name = "on|off", hide_possible_values = true)]
        #[arg(value_parser = clap::builder::BoolishValueParser::new())]
        delegation: Option<bool>,
        /// Whether an agent's note needs the approval of someone other than its task's runner
        #[arg(long, value_name = "on|off", hide_possible_values = true)]
        #[arg(value_parser = clap::builder::BoolishValueParser::new())]
        second_approver: Option<bool>,
        /// The most for a chat reply, and for a plan run or a task that a model starts without a card
        #[arg(long, value_name = "CREDITS")]
        default_budget: Option<u64>,
        /// The most credits in a month, or `none`
        #[arg(long, value_name = "CREDITS")]
        monthly_cap: Option<Limit>,
        /// The house style, which every agent of the project is given
        #[arg(long, value_name = "TEXT")]
        instructions: Option<String>,
        /// Read the house style from a file, or - for standard input
        #[arg(long, value_name = "FILE", conflicts_with = "instructions")]
        instructions_file: Option<PathBuf>,
    },
}

#[derive(Subcommand)]
pub enum MemberCommand {
    /// List the members
    List,
    /// Give a person a role
    #[command(visible_alias = "add")]
    Set {
        name: Name,
        #[arg(value_parser = one_of::<Role>())]
        role: Role,
    },
    /// Remove a member
    Remove { name: Name },
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    match command {
        Command::Workspace { daily_requests, monthly_cap } => {
            let [daily_requests, monthly_cap] = [daily_requests, monthly_cap].map(|cap| cap.map(|cap| cap.0));
            let workspace = match daily_requests.or(monthly_cap) {
                None => client.get("/v1/workspace").await?,
                Some(_) => {
                    client
                        .patch("/v1/workspace", &WorkspaceChange { daily_requests, monthly_cap, sec_contact: None })
                        .await?
                }
            };
            let cap = |cap: Option<u64>| cap.map_or("none".into(), |cap| cap.to_string());
            output.fields(&workspace, |it: WorkspaceView| {
                row! { "Daily requests" => cap(it.daily_requests), "Monthly cap" => cap(it.monthly_cap) }
            })
        }
        Command::Project(command) => project(command, &client, context).await,
        Command::Member(MemberCommand::List) => {
            output.table(client.list(&context.in_project("members"), None).await?, |member: Membership| {
                row! { "NAME" => member.name, "ROLE" => member.role, "ACTIVE" => member.active }
            })
        }
        Command::Member(MemberCommand::Set { name, role }) => {
            let member = client.put(&context.in_project(format!("members/{name}")), &NewRole { role }).await?;
            output.show(&member, |_: Membership| format!("{name} is {} in {}.", text(&role), context.project))
        }
        Command::Member(MemberCommand::Remove { name }) => context.remove(&client, "members", &name).await,
        Command::Watchlist(command) => watchlists::run(command, context).await,
    }
}

async fn project(command: ProjectCommand, client: &Client, context: &Context) -> Result<(), Failure> {
    let path = format!("/v1/projects/{}", context.project);
    let project = match command {
        ProjectCommand::List => {
            return context.output.table(client.list("/v1/projects", None).await?, |it: ProjectView| {
                row! { "NAME" => it.name, "ROLE" => it.role, "DELEGATION" => it.delegation, "CAP" => it.monthly_cap }
            });
        }
        ProjectCommand::Create { name } => client.put(&format!("/v1/projects/{name}"), &Empty {}).await?,
        ProjectCommand::Show => client.get(&path).await?,
        ProjectCommand::Set {
            delegation,
            second_approver,
            default_budget,
            monthly_cap,
            instructions,
            instructions_file,
        } => {
            let instructions = instructions_file.as_deref().map(read_text).transpose()?.or(instructions);
            let monthly_cap = monthly_cap.map(|cap| cap.0);
            client
                .patch(&path, &ProjectChange { second_approver, instructions, delegation, default_budget, monthly_cap })
                .await?
        }
    };
    context.output.fields(&project, |it: ProjectView| {
        row! {
            "Project" => it.name, "Role" => it.role, "Delegation" => it.delegation,
            "Default budget" => it.default_budget, "Monthly cap" => it.monthly_cap,
            "Second approver" => it.second_approver, "Instructions" => it.instructions,
        }
    })
}
