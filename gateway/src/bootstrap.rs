//! Makes sure of what a workspace starts with: the owner, a token for them, and the default project.

use deskhand_events::{
    Id, Name, Origin, Refusal, StreamId,
    project::{self, Project},
    workspace::{Command, Token, TokenHash, TokenKind, Workspace},
};

use crate::{
    app::App,
    failure::Failure,
    folder::{self, OWNER_TOKEN_FILE},
    secret,
};

pub const OWNER_TOKEN_VARIABLE: &str = "DESKHAND_OWNER_TOKEN";

/// The owner's token as the environment gives it.
pub fn given_owner_token() -> Result<Option<String>, Failure> {
    match deskhand_io::settings::from_environment(OWNER_TOKEN_VARIABLE) {
        Some(secret) if !secret.bytes().all(|byte| byte.is_ascii_graphic()) => Err(Failure::new(format!(
            "{OWNER_TOKEN_VARIABLE} has a character that cannot go in a header. Use ASCII, with no spaces."
        ))),
        given => Ok(given),
    }
}

/// Writes nothing if all is in place, so a server can start on a log that takes no writes. Gives the owner's token.
pub async fn run(app: &App) -> Result<String, Failure> {
    let secret = match given_owner_token()? {
        Some(secret) => adopt_given_token(app, &secret).await.map(|()| secret)?,
        None => saved_or_new_token(app).await?,
    };
    let default = Name::fixed(project::DEFAULT);
    if !app.project(&default)?.exists() {
        create_project(app, &default, Origin::default()).await?;
    }
    Ok(secret)
}

/// The workspace lists the project first. A crash in between leaves a name that nobody sees, until it is created again.
pub async fn create_project(app: &App, project: &Name, origin: Origin) -> Result<(), Refusal> {
    let add = Command::AddProject { project: project.clone() };
    app.node.send::<Workspace>(&StreamId::workspace(), add, origin.clone()).await?;
    app.node.send::<Project>(&StreamId::project(project), project::Command::Create, origin).await.map(drop)
}

/// Changing the variable is how this token is rotated, so its earlier values are revoked.
async fn adopt_given_token(app: &App, secret: &str) -> Result<(), Failure> {
    if app.authenticate(secret).await?.is_none() {
        issue(app, secret, OWNER_TOKEN_VARIABLE).await?;
    }
    let (workspace, current) = (app.workspace()?, TokenHash::of(secret));
    for (hash, token) in &workspace.tokens {
        if *hash != current
            && token.person == Workspace::owner()
            && token.label.as_deref() == Some(OWNER_TOKEN_VARIABLE)
        {
            send(app, Command::RevokeToken { id: token.id }).await?;
        }
    }
    Ok(())
}

/// A saved token that was revoked stays revoked, and a new one takes its place.
async fn saved_or_new_token(app: &App) -> Result<String, Failure> {
    if let Some(secret) = folder::saved(app.folder.path(), OWNER_TOKEN_FILE)
        && app.authenticate(&secret).await?.is_some()
    {
        return Ok(secret);
    }
    let secret = secret::random()?;
    app.folder.save(OWNER_TOKEN_FILE, &secret)?;
    issue(app, &secret, "saved in the data folder").await?;
    tracing::info!(file = %app.folder.path().join(OWNER_TOKEN_FILE).display(), "saved a new token for the owner");
    Ok(secret)
}

async fn issue(app: &App, secret: &str, label: &str) -> Result<(), Refusal> {
    let token = Token {
        id: Id::fresh(),
        person: Workspace::owner(),
        kind: TokenKind::Api,
        read_only: false,
        label: Some(label.to_owned()),
        issued_at: app.node.clock().now(),
        expires_at: None,
        parent: None,
    };
    match send(app, Command::IssueToken { hash: TokenHash::of(secret), token }).await {
        // Another node was started with the same token at the same moment.
        Err(refusal) if refusal.code == "token_in_use" => Ok(()),
        outcome => outcome,
    }
}

async fn send(app: &App, command: Command) -> Result<(), Refusal> {
    app.node.send::<Workspace>(&StreamId::workspace(), command, Origin::default()).await.map(drop)
}
