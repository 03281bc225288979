//! Routes for people: who is calling, who else there is, and deactivation.

use chrono::{DateTime, Utc};
use deskhand_events::{
    Name, Refusal, StreamId,
    workspace::{Command, Person, Token, Workspace},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    kit::{Api, Caller, Empty, Holder, Json, NoContent, Owner, Page, Paging, Path, Problem, Reply},
    projects::{self, ProjectView},
};

pub fn routes(api: &mut Api) {
    api.get("/v1/me", "Tell who is calling, and their projects", me);
    api.get("/v1/people", "List the workspace's people", list);
    api.put("/v1/people/{name}", "Add a person, or reactivate one", add);
    api.post("/v1/people/{name}/deactivate", "Revoke a person's tokens, Slack link and access", deactivate);
    api.put("/v1/people/{name}/slack", "Link a person to a Slack user", link_slack);
    api.delete("/v1/people/{name}/slack", "Unlink a person from Slack", unlink_slack);
}

#[derive(Serialize, ToSchema)]
struct Me {
    name: Name,
    owner: bool,
    token: Token,
    projects: Vec<ProjectView>,
    /// The server's time.
    now: DateTime<Utc>,
}

async fn me(Holder(caller): Holder) -> Reply<Me> {
    let projects = if caller.bound_task().is_some() { Vec::new() } else { projects::of(&caller)? };
    let now = caller.app.node.clock().now();
    Ok(Json(Me { name: caller.person().clone(), owner: caller.is_owner(), token: caller.token, projects, now }))
}

#[derive(Serialize, ToSchema)]
struct PersonView {
    name: Name,
    active: bool,
    added_at: DateTime<Utc>,
    slack_user: Option<String>,
}

fn view((name, person): (&Name, &Person)) -> PersonView {
    let Person { active, added_at, slack_user } = person.clone();
    PersonView { name: name.clone(), active, added_at, slack_user }
}

async fn list(owner: Owner, paging: Paging) -> Reply<Page<PersonView>> {
    Ok(Json(paging.slice(&owner.app.workspace()?.people, |(name, _)| (*name).clone())?.map(view)))
}

async fn change(caller: &Caller, person: &Name, command: Command) -> Result<PersonView, Refusal> {
    let workspace = caller.app.node.send::<Workspace>(&StreamId::workspace(), command, caller.origin()).await?;
    Ok(view((person, workspace.person(person)?)))
}

async fn add(owner: Owner, path: Path, _: Json<Empty>) -> Reply<PersonView> {
    let person = path.name()?;
    Ok(Json(change(&owner, &person, Command::AddPerson { person: person.clone() }).await?))
}

async fn deactivate(owner: Owner, path: Path, _: Json<Empty>) -> Reply<PersonView> {
    let person = path.name()?;
    Ok(Json(change(&owner, &person, Command::Deactivate { person: person.clone() }).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SlackLink {
    /// The Slack user's id, such as `U012AB3CD`.
    user: String,
}

async fn link_slack(owner: Owner, path: Path, Json(link): Json<SlackLink>) -> Reply<PersonView> {
    let person = path.name()?;
    Ok(Json(change(&owner, &person, Command::LinkSlack { person: person.clone(), user: Some(link.user) }).await?))
}

async fn unlink_slack(owner: Owner, path: Path) -> Result<NoContent, Problem> {
    let person = path.name()?;
    change(&owner, &person, Command::LinkSlack { person: person.clone(), user: None }).await?;
    Ok(NoContent)
}
