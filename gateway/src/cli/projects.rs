//! Commands for the workspace's caps, and for projects, their members and their watchlists.

use clap::Subcommand;
use deskhand_events::Name;
use serde_json::json;

use super::{Client, Context, input::Limit, without_nulls};
use crate::failure::Failure;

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
    Watchlist(WatchlistCommand),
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
        #[arg(long, value_name = "on|off", value_parser = clap::builder::BoolishValueParser::new())]
        delegation: Option<bool>,
        /// The most for a chat reply, and for a plan run or a task that a model starts without a card
        #[arg(long, value_name = "CREDITS")]
        default_budget: Option<u64>,
        /// The most credits in a month, or `none`
        #[arg(long, value_name = "CREDITS")]
        monthly_cap: Option<Limit>,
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
        #[arg(value_parser = ["viewer", "editor", "admin"])]
        role: String,
    },
    /// Remove a member
    Remove { name: Name },
}

#[derive(Subcommand)]
pub enum WatchlistCommand {
    /// List the watchlists
    List,
    /// Show all of a watchlist's tickers
    Show { name: Name },
    /// Create or replace a watchlist
    Set {
        name: Name,
        #[arg(required = true, value_delimiter = ',')]
        tickers: Vec<String>,
    },
    /// Remove a watchlist
    Remove { name: Name },
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    match command {
        Command::Workspace { daily_requests, monthly_cap } => {
            let caps = [("daily_requests", daily_requests), ("monthly_cap", monthly_cap)];
            let change: serde_json::Map<_, _> =
                caps.into_iter().filter_map(|(name, cap)| Some((name.into(), json!(cap?)))).collect();
            let workspace = match change.is_empty() {
                true => client.get("/v1/workspace").await?,
                false => client.patch("/v1/workspace", &change).await?,
            };
            let cap = |name: &str| workspace[name].as_u64().map_or("none".into(), |cap| cap.to_string());
            let (daily, monthly) = (cap("daily_requests"), cap("monthly_cap"));
            output.line(&workspace, format!("Daily requests  {daily}\nMonthly cap     {monthly}"));
        }
        Command::Project(command) => project(command, &client, context).await?,
        Command::Member(MemberCommand::List) => output.table(
            &client.list(&context.in_project("members"), None).await?,
            &[("NAME", "/name"), ("ROLE", "/role"), ("ACTIVE", "/active")],
        ),
        Command::Member(MemberCommand::Set { name, role }) => {
            let member = client.put(&context.in_project(format!("members/{name}")), &json!({ "role": role })).await?;
            output.line(&member, format!("{name} is {role} in {}.", context.project));
        }
        Command::Member(MemberCommand::Remove { name }) => context.remove(&client, "members", &name).await?,
        Command::Watchlist(WatchlistCommand::List) => output.table(
            &client.list(&context.in_project("watchlists"), None).await?,
            &[("NAME", "/name"), ("TICKERS", "/tickers")],
        ),
        Command::Watchlist(WatchlistCommand::Show { name }) => output.fields(
            &client.get(&context.in_project(format!("watchlists/{name}"))).await?,
            &[("Watchlist", "/name"), ("Tickers", "/tickers")],
        ),
        Command::Watchlist(WatchlistCommand::Set { name, tickers }) => {
            let path = context.in_project(format!("watchlists/{name}"));
            output.line(&client.put(&path, &json!({ "tickers": tickers })).await?, format!("Saved {name}."));
        }
        Command::Watchlist(WatchlistCommand::Remove { name }) => context.remove(&client, "watchlists", &name).await?,
    }
    Ok(())
}

async fn project(command: ProjectCommand, client: &Client, context: &Context) -> Result<(), Failure> {
    let path = format!("/v1/projects/{}", context.project);
    let project = match command {
        ProjectCommand::List => {
            let columns =
                [("NAME", "/name"), ("ROLE", "/role"), ("DELEGATION", "/delegation"), ("CAP", "/monthly_cap")];
            context.output.table(&client.list("/v1/projects", None).await?, &columns);
            return Ok(());
        }
        ProjectCommand::Create { name } => client.put(&format!("/v1/projects/{name}"), &json!({})).await?,
        ProjectCommand::Show => client.get(&path).await?,
        ProjectCommand::Set { delegation, default_budget, monthly_cap } => {
            let mut change = without_nulls(json!({ "delegation": delegation, "default_budget": default_budget }));
            if let Some(cap) = monthly_cap {
                change["monthly_cap"] = json!(cap);
            }
            client.patch(&path, &change).await?
        }
    };
    let fields = [
        ("Project", "/name"),
        ("Role", "/role"),
        ("Delegation", "/delegation"),
        ("Default budget", "/default_budget"),
        ("Monthly cap", "/monthly_cap"),
    ];
    context.output.fields(&project, &fields);
    Ok(())
}
