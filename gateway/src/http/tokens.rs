//! Routes that issue, list and revoke tokens.

use chrono::{DateTime, Utc};
use deskhand_client::api::people::{IssuedToken, NewToken};
use deskhand_events::{
    Code, Id, Name, Refusal, StreamId,
    workspace::{Command, Token, TokenHash, TokenKind, Workspace},
};

use crate::{
    access::secret,
    routing::{Api, Caller, Json, NoContent, Page, Paging, Path, Problem, Reply},
};

pub fn routes(api: &mut Api) {
    api.post("/v1/people/{name}/tokens", "Issue a token, and add the person if they are new", create);
    api.get("/v1/people/{name}/tokens", "List a person's tokens", list);
    api.delete("/v1/people/{name}/tokens/{id}", "Revoke a token, and those that were made with it", revoke).brake();
}

/// A token of the caller's own. The workspace cuts it down to the one that they called with, and ends it with that.
pub fn traded(caller: &Caller, kind: TokenKind, expires_at: Option<DateTime<Utc>>) -> Token {
    Token {
        id: caller.new_id(),
        person: caller.person().clone(),
        kind,
        read_only: false,
        label: None,
        issued_at: caller.desk.node.clock().now(),
        expires_at,
        parent: Some(caller.token.id),
    }
}

pub async fn issue(caller: &Caller, token: Token) -> Result<IssuedToken, Refusal> {
    let (id, origin) = (token.id, caller.origin());
    let secret = if origin.command.is_some() { secret::derived(&caller.secret, id) } else { secret::random()? };
    let hash = TokenHash::of(&secret);
    let command = Command::IssueToken { hash: hash.clone(), token };
    let workspace = caller.desk.node.send::<Workspace>(&StreamId::workspace(), command, origin).await?;
    let spent = || Refusal::new(Code::TokenGone, "This Idempotency-Key's token cannot be given again. Use a new key.");
    Ok(IssuedToken { token: secret, details: workspace.tokens.get(&hash).ok_or_else(spent)?.clone() })
}

/// The person in the path, if the caller may manage their tokens.
fn managed_person(caller: &Caller, path: &Path) -> Result<Name, Refusal> {
    let person = path.name()?;
    if person != *caller.person() {
        caller.require_owner()?;
    }
    Ok(person)
}

async fn create(caller: Caller, path: Path, Json(new): Json<NewToken>) -> Reply<IssuedToken> {
    let person = managed_person(&caller, &path)?;
    let expires_at = match (new.expires_at, new.expires_in) {
        (Some(_), Some(_)) => return Err(Refusal::invalid("Give expires_at or expires_in, not both.").into()),
        (None, Some(span)) => Some(caller.desk.node.clock().now() + super::span("expires_in", &span)?),
        (at, None) => at,
    };
    let token = traded(&caller, TokenKind::Api, expires_at);
    let parent = token.parent.filter(|_| !caller.token.is_root());
    Ok(Json(issue(&caller, Token { person, parent, label: new.label, read_only: new.read_only, ..token }).await?))
}

async fn list(caller: Caller, path: Path, paging: Paging) -> Reply<Page<Token>> {
    let person = managed_person(&caller, &path)?;
    let (workspace, now) = (caller.desk.workspace()?, caller.desk.node.clock().now());
    workspace.person(&person)?;
    let mut tokens: Vec<_> =
        workspace.tokens.values().filter(|held| held.person == person && held.is_live(now)).collect();
    tokens.sort_unstable_by_key(|token| token.id);
    Ok(Json(paging.slice(tokens.into_iter().cloned(), |token| token.id)?))
}

async fn revoke(caller: Caller, path: Path) -> Result<NoContent, Problem> {
    let (person, id) = (managed_person(&caller, &path)?, path.get::<Id>("id")?);
    caller.desk.node.views().caught_up().await?;
    if caller.desk.workspace()?.token(id).is_none_or(|token| token.person != person)
        && !caller.is_repeat(&StreamId::workspace())?
    {
        return Err(Refusal::not_found(format!("{person} has no token {id}. It may be revoked already.")).into());
    }
    caller.desk.node.send::<Workspace>(&StreamId::workspace(), Command::RevokeToken { id }, caller.origin()).await?;
    Ok(NoContent)
}
