//! Makes sure of what a workspace starts with: the owner, a token for them, and the default project.

use deskhand_client::{
    Failure,
    local::{self, OWNER_TOKEN_FILE, OWNER_TOKEN_VARIABLE, given_owner_token},
};
use deskhand_events::{
    Code, Id, Name, Origin, Refusal, StreamId, project,
    workspace::{Command, Token, TokenHash, TokenKind, Workspace},
};

use crate::{
    access::{Desk, secret},
    folder::Folder,
};

/// Writes nothing if all is in place, so a server can start on a log that takes no writes. Gives the owner's token.
pub async fn run(desk: &Desk, folder: &Folder) -> Result<String, Failure> {
    let secret = match given_owner_token()? {
        Some(secret) => adopt_given_token(desk, &secret).await.map(|()| secret)?,
        None => saved_or_new_token(desk, folder).await?,
    };
    let default = Name::fixed(project::DEFAULT);
    if !desk.project(&default)?.exists() {
        desk.create_project(&default, Origin::default()).await?;
    }
    Ok(secret)
}

/// Changing the variable is how this token is rotated, so its earlier values are revoked.
async fn adopt_given_token(desk: &Desk, secret: &str) -> Result<(), Failure> {
    if desk.authenticate(secret).await?.is_none() {
        issue(desk, secret, OWNER_TOKEN_VARIABLE).await?;
    }
    let (workspace, current) = (desk.workspace()?, TokenHash::of(secret));
    for (hash, token) in &workspace.tokens {
        if *hash != current
            && token.person == Workspace::owner()
            && token.label.as_deref() == Some(OWNER_TOKEN_VARIABLE)
        {
            send(desk, Command::RevokeToken { id: token.id }).await?;
        }
    }
    Ok(())
}

/// A saved token that was revoked stays revoked, and a new one takes its place.
async fn saved_or_new_token(desk: &Desk, folder: &Folder) -> Result<String, Failure> {
    if let Some(secret) = local::saved(folder.path(), OWNER_TOKEN_FILE)
        && desk.authenticate(&secret).await?.is_some()
    {
        return Ok(secret);
    }
    let secret = secret::random()?;
    folder.save(OWNER_TOKEN_FILE, &secret)?;
    issue(desk, &secret, "saved in the data folder").await?;
    tracing::info!(file = %folder.path().join(OWNER_TOKEN_FILE).display(), "saved a new token for the owner");
    Ok(secret)
}

async fn issue(desk: &Desk, secret: &str, label: &str) -> Result<(), Refusal> {
    let token = Token {
        id: Id::fresh(),
        person: Workspace::owner(),
        kind: TokenKind::Api,
        read_only: false,
        label: Some(label.to_owned()),
        issued_at: desk.node.clock().now(),
        expires_at: None,
        parent: None,
    };
    match send(desk, Command::IssueToken { hash: TokenHash::of(secret), token }).await {
        // Another node was started with the same token at the same moment.
        Err(refusal) if refusal.code == Code::TokenInUse => Ok(()),
        outcome => outcome,
    }
}

async fn send(desk: &Desk, command: Command) -> Result<(), Refusal> {
    desk.node.send::<Workspace>(&StreamId::workspace(), command, Origin::default()).await.map(drop)
}
