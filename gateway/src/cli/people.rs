//! Commands for people, their tokens, and signing in to the console.

use clap::Subcommand;
use deskhand_events::{Id, Name};
use serde_json::json;

use super::{
    Client, Context,
    output::{items, progress, text},
};
use crate::failure::Failure;

#[derive(Subcommand)]
pub enum Command {
    /// Print a link that signs you in to the console, once
    SignIn {
        /// For the owner: make the link for this person
        person: Option<Name>,
    },
    /// Show whom your token stands for
    Whoami,
    /// List, deactivate and reactivate people
    #[command(subcommand)]
    Person(PersonCommand),
    /// Issue, list and revoke tokens
    #[command(subcommand, after_help = "Example:\n  deskhand token create grafana --read-only --expires-in 90d")]
    Token(TokenCommand),
}

#[derive(Subcommand)]
pub enum PersonCommand {
    /// List the workspace's people
    List,
    /// Add a person, or reactivate one
    Add { name: Name },
    /// Revoke a person's tokens and Slack link, and list what someone must take over
    Deactivate { name: Name },
    /// List the live tasks and the automations that act with a person's access
    HandOver { name: Name },
    /// Link a person to a Slack user, such as U012AB3CD
    LinkSlack { name: Name, user: String },
    /// Remove a person's Slack link
    UnlinkSlack { name: Name },
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token, and add the person if they are new
    Create {
        /// Whose token it is [default: yours]
        person: Option<Name>,
        /// What the token is for
        #[arg(long)]
        label: Option<String>,
        /// Let it read, and nothing else
        #[arg(long)]
        read_only: bool,
        /// A length of time, such as 30d
        #[arg(long, value_name = "TIME")]
        expires_in: Option<String>,
    },
    /// List a person's tokens [default: yours]
    List { person: Option<Name> },
    /// Revoke a token by its id, and those that were made with it
    Revoke {
        id: Id,
        /// Whose token it is [default: yours]
        #[arg(long)]
        person: Option<Name>,
    },
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    match command {
        Command::SignIn { person } => {
            let link = client.post("/v1/sign-in-links", &json!({ "person": person })).await?;
            output.line(&link, text(&link["url"]));
        }
        Command::Whoami => {
            let me = client.get("/v1/me").await?;
            let projects = items(&me["projects"]).iter();
            let roles = projects.map(|project| format!("\n  {} in {}", text(&project["role"]), text(&project["name"])));
            output.line(&me, text(&me["name"]) + &roles.collect::<String>());
        }
        Command::Person(command) => person(command, &client, context).await?,
        Command::Token(command) => token(command, &client, context).await?,
    }
    Ok(())
}

async fn person(command: PersonCommand, client: &Client, context: &Context) -> Result<(), Failure> {
    let output = context.output;
    match command {
        PersonCommand::List => output.table(
            &client.list("/v1/people", None).await?,
            &[("NAME", "/name"), ("ACTIVE", "/active"), ("ADDED", "/added_at"), ("SLACK", "/slack_user")],
        ),
        PersonCommand::Add { name } => {
            output.line(&client.put(&format!("/v1/people/{name}"), &json!({})).await?, format!("{name} is active."));
        }
        PersonCommand::Deactivate { name } => {
            let left = client.post(&format!("/v1/people/{name}/deactivate"), &json!({})).await?;
            output.line(&left, format!("{name} is deactivated.\n{}", hand_over(&left)));
        }
        PersonCommand::HandOver { name } => {
            let left = client.get(&format!("/v1/people/{name}/hand-over")).await?;
            output.line(&left, hand_over(&left));
        }
        PersonCommand::LinkSlack { name, user } => {
            let linked = client.put(&format!("/v1/people/{name}/slack"), &json!({ "user": user })).await?;
            output.line(&linked, format!("{name} is Slack user {user}."));
        }
        PersonCommand::UnlinkSlack { name } => {
            let unlinked = client.delete(&format!("/v1/people/{name}/slack")).await?;
            output.line(&unlinked, format!("{name} has no Slack link."));
        }
    }
    Ok(())
}

fn hand_over(left: &serde_json::Value) -> String {
    let mut lines = Vec::new();
    for (list, key, advice) in [("tasks", "id", "Resume to take over"), ("automations", "name", "Save to take over")] {
        for item in items(&left[list]) {
            let goal = super::output::brief(&text(&item["goal"]), 60);
            lines.push(format!("{advice}: {} in {} ({goal})", text(&item[key]), text(&item["project"])));
        }
    }
    if lines.is_empty() { "There is nothing to take over.".into() } else { lines.join("\n") }
}

async fn token(command: TokenCommand, client: &Client, context: &Context) -> Result<(), Failure> {
    let output = context.output;
    let tokens_of = async |person: Option<Name>| {
        let person = match person {
            Some(person) => person.to_string(),
            None => text(&client.get("/v1/me").await?["name"]),
        };
        Ok::<_, Failure>(format!("/v1/people/{person}/tokens"))
    };
    match command {
        TokenCommand::Create { person, label, read_only, expires_in } => {
            let body = json!({ "label": label, "read_only": read_only, "expires_in": expires_in });
            let issued = client.post(&tokens_of(person).await?, &body).await?;
            let expiry =
                issued["expires_at"].as_str().map(|time| format!(" It expires at {time}.")).unwrap_or_default();
            progress(format_args!(
                "Keep this token: it cannot be shown again.{expiry} Revoking the token that made it revokes it too."
            ));
            output.line(&issued, text(&issued["token"]));
        }
        TokenCommand::List { person } => output.table(
            &client.list(&tokens_of(person).await?, None).await?,
            &[
                ("ID", "/id"),
                ("KIND", "/kind"),
                ("READ-ONLY", "/read_only"),
                ("EXPIRES", "/expires_at"),
                ("MADE WITH", "/parent"),
                ("LABEL", "/label"),
            ],
        ),
        TokenCommand::Revoke { id, person } => {
            output.line(&client.delete(&format!("{}/{id}", tokens_of(person).await?)).await?, "Revoked.");
        }
    }
    Ok(())
}
