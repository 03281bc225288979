//! Commands for people, their tokens, and signing in to the console.

use clap::Subcommand;
use deskhand_events::{Id, Name, workspace::Token};
use deskhand_io::text::brief;
use serde_json::json;

use super::{
    Context,
    output::{progress, row, text},
};
use crate::{
    Client, Failure,
    api::{
        Empty,
        people::{HandOver, IssuedToken, Me, NewSignInLink, NewToken, PersonView, SignInLink, SlackLink},
    },
};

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
        Command::SignIn { person } => output
            .show(&client.post("/v1/sign-in-links", &NewSignInLink { person }).await?, |link: SignInLink| link.url),
        Command::Whoami => output.show(&client.get("/v1/me").await?, |me: Me| {
            let roles = me.projects.iter().map(|project| format!("\n  {} in {}", text(&project.role), project.name));
            me.name.to_string() + &roles.collect::<String>()
        }),
        Command::Person(command) => person(command, &client, context).await,
        Command::Token(command) => token(command, &client, context).await,
    }
}

async fn person(command: PersonCommand, client: &Client, context: &Context) -> Result<(), Failure> {
    let output = context.output;
    match command {
        PersonCommand::List => output.table(client.list("/v1/people", None).await?, |it: PersonView| {
            row! { "NAME" => it.name, "ACTIVE" => it.active, "ADDED" => it.added_at, "SLACK" => it.slack_user }
        }),
        PersonCommand::Add { name } => {
            let added = client.put(&format!("/v1/people/{name}"), &Empty {}).await?;
            output.show(&added, |_: PersonView| format!("{name} is active."))
        }
        PersonCommand::Deactivate { name } => {
            let left = client.post(&format!("/v1/people/{name}/deactivate"), &Empty {}).await?;
            output.show(&left, |left| format!("{name} is deactivated.\n{}", hand_over(left)))
        }
        PersonCommand::HandOver { name } => {
            output.show(&client.get(&format!("/v1/people/{name}/hand-over")).await?, hand_over)
        }
        PersonCommand::LinkSlack { name, user } => {
            let linked = client.put(&format!("/v1/people/{name}/slack"), &SlackLink { user }).await?;
            output.show(&linked, |person: PersonView| format!("{name} is Slack user {}.", text(&person.slack_user)))
        }
        PersonCommand::UnlinkSlack { name } => {
            let unlinked = client.delete(&format!("/v1/people/{name}/slack")).await?;
            output.show(&unlinked, |_| format!("{name} has no Slack link."))
        }
    }
}

fn hand_over(left: HandOver) -> String {
    let tasks = left.tasks.into_iter().map(|it| ("Resume", it.id.to_string(), it.project, it.goal));
    let automations = left.automations.into_iter().map(|it| ("Save", it.name.to_string(), it.project, it.goal));
    let lines: Vec<_> = tasks
        .chain(automations)
        .map(|(how, what, project, goal)| format!("{how} to take over: {what} in {project} ({})", brief(&goal, 60)))
        .collect();
    if lines.is_empty() { "There is nothing to take over.".into() } else { lines.join("\n") }
}

async fn token(command: TokenCommand, client: &Client, context: &Context) -> Result<(), Failure> {
    let output = context.output;
    let tokens_of = async |person: Option<Name>| {
        let person = match person {
            Some(person) => person,
            None => client.read::<Me>("/v1/me").await?.name,
        };
        Ok::<_, Failure>(format!("/v1/people/{person}/tokens"))
    };
    match command {
        TokenCommand::Create { person, label, read_only, expires_in } => {
            let wanted = NewToken { label, read_only, expires_at: None, expires_in };
            let issued = client.post::<IssuedToken>(&tokens_of(person).await?, &wanted).await?;
            let expiry = issued.read()?.details.expires_at.map(|time| format!(" It expires at {}.", text(&time)));
            progress(format_args!(
                "Keep this token: it cannot be shown again.{} \
                 It is revoked with the token that made it, unless that is the owner's own.",
                expiry.unwrap_or_default()
            ));
            output.show(&issued, |issued| issued.token)
        }
        TokenCommand::List { person } => {
            output.table(client.list(&tokens_of(person).await?, None).await?, |token: Token| {
                row! {
                    "ID" => token.id, "KIND" => json!(token.kind)["kind"], "READ-ONLY" => token.read_only,
                    "EXPIRES" => token.expires_at, "MADE WITH" => token.parent, "LABEL" => token.label,
                }
            })
        }
        TokenCommand::Revoke { id, person } => {
            output.show(&client.delete(&format!("{}/{id}", tokens_of(person).await?)).await?, |_| "Revoked.".into())
        }
    }
}
