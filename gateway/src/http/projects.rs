//! Routes for projects, their members, their watchlists and their Slack bindings.

use std::collections::BTreeSet;

use deskhand_actors::{Committed, desk};
use deskhand_events::{
    Name, Refusal, StreamId,
    market::Ticker,
    meter::Cap,
    project::{Command, Project, Role},
    session::Session,
    workspace::{self, Workspace},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::kit::{
    Access, Admin, Api, Caller, Editor, Empty, Json, NoContent, Owner, Page, Paging, Path, Problem, Reply, Viewer,
};
use crate::bootstrap;

pub fn routes(api: &mut Api) {
    api.get("/v1/projects", "List the caller's projects", list);
    api.put("/v1/projects/{project}", "Create a project", create);
    api.get("/v1/projects/{project}", "Get a project", show);
    api.patch("/v1/projects/{project}", "Change a project's delegation switch or monthly cap", change);
    api.get("/v1/projects/{project}/members", "List the members", list_members);
    api.put("/v1/projects/{project}/members/{name}", "Give a person a role", set_member);
    api.delete("/v1/projects/{project}/members/{name}", "Remove a member", remove_member);
    api.get("/v1/projects/{project}/watchlists", "List the watchlists", list_watchlists);
    api.put("/v1/projects/{project}/watchlists/{name}", "Create or replace a watchlist", set_watchlist);
    api.delete("/v1/projects/{project}/watchlists/{name}", "Remove a watchlist", remove_watchlist);
    api.get("/v1/projects/{project}/slack-channels", "List the Slack channels that are bound", list_bindings);
    api.put("/v1/projects/{project}/slack-channels/{slack_channel}", "Bind a Slack channel to a channel", bind);
    api.delete("/v1/projects/{project}/slack-channels/{slack_channel}", "Unbind a Slack channel", unbind);
}

pub(super) async fn send<const ROLE: usize>(
    access: &Access<ROLE>,
    command: Command,
) -> Result<Committed<Project>, Refusal> {
    access.app.node.send::<Project>(&StreamId::project(&access.project), command, access.origin()).await
}

#[derive(Serialize, ToSchema)]
pub struct ProjectView {
    name: Name,
    /// The caller's.
    role: Role,
    /// Whether tasks may create children, and workflows may run.
    delegation: bool,
    /// The most credits in a UTC month.
    monthly_cap: Option<u64>,
}

fn view(caller: &Caller, name: Name, role: Role) -> Result<ProjectView, Refusal> {
    let monthly_cap = super::workspace::limit(&caller.app, &Cap::ProjectMonth { project: name.clone() })?;
    Ok(ProjectView { delegation: caller.app.project(&name)?.delegation, name, role, monthly_cap })
}

pub fn of(caller: &Caller) -> Result<Vec<ProjectView>, Refusal> {
    caller.projects()?.into_iter().map(|(name, role)| view(caller, name, role)).collect()
}

async fn list(caller: Caller, paging: Paging) -> Reply<Page<ProjectView>> {
    Ok(Json(paging.slice(of(&caller)?, |project| project.name.clone())?))
}

async fn create(owner: Owner, path: Path, _: Json<Empty>) -> Reply<ProjectView> {
    let project = path.get("project")?;
    bootstrap::create_project(&owner.app, &project, owner.origin()).await?;
    Ok(Json(view(&owner, project, Role::Admin)?))
}

async fn show(viewer: Viewer) -> Reply<ProjectView> {
    Ok(Json(view(&viewer.caller, viewer.project, viewer.role)?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ProjectChange {
    delegation: Option<bool>,
    /// `null` removes the cap.
    #[serde(default, deserialize_with = "deskhand_events::Credits::read_whole")]
    monthly_cap: Option<Option<u64>>,
}

async fn change(admin: Admin, Json(change): Json<ProjectChange>) -> Reply<ProjectView> {
    if let Some(limit) = change.monthly_cap {
        let cap = Cap::ProjectMonth { project: admin.project.clone() };
        desk::set_cap(&admin.app.node, cap, limit, admin.origin()).await?;
    }
    if let Some(enabled) = change.delegation {
        send(&admin, Command::SetDelegation { enabled }).await?;
    }
    Ok(Json(view(&admin.caller, admin.project, admin.role)?))
}

#[derive(Serialize, ToSchema)]
struct Membership {
    name: Name,
    role: Role,
    /// A deactivated person keeps their role, and can do nothing with it.
    active: bool,
}

async fn list_members(viewer: Viewer, paging: Paging) -> Reply<Page<Membership>> {
    let workspace = viewer.app.workspace()?;
    let mut members = viewer.app.project(&viewer.project)?.members.clone();
    members.insert(Workspace::owner(), Role::Admin);
    let page = paging.slice(members, |(name, _)| name.clone())?;
    Ok(Json(page.map(|(name, role)| Membership { active: workspace.is_active(&name), name, role })))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRole {
    role: Role,
}

fn check_not_owner(person: &Name) -> Result<(), Refusal> {
    if *person == Workspace::owner() {
        return Err(Refusal::conflict("owner", "The owner is admin in every project, and that cannot be changed."));
    }
    Ok(())
}

async fn set_member(admin: Admin, path: Path, Json(NewRole { role }): Json<NewRole>) -> Reply<Membership> {
    let name = path.name()?;
    if role != Role::Admin {
        check_not_owner(&name)?;
    }
    // A role can come before the first token. The person can do nothing until the owner issues one.
    admin.app.node.views().caught_up().await?;
    if !admin.app.workspace()?.people.contains_key(&name) {
        let add = workspace::Command::AddPerson { person: name.clone() };
        admin.app.node.send::<Workspace>(&StreamId::workspace(), add, admin.origin()).await?;
    }
    send(&admin, Command::SetMember { person: name.clone(), role }).await?;
    Ok(Json(Membership { active: admin.app.workspace()?.is_active(&name), name, role }))
}

async fn remove_member(admin: Admin, path: Path) -> Result<NoContent, Problem> {
    let person = path.name()?;
    check_not_owner(&person)?;
    send(&admin, Command::RemoveMember { person }).await?;
    Ok(NoContent)
}

#[derive(Serialize, ToSchema)]
struct Watchlist {
    name: Name,
    tickers: BTreeSet<String>,
}

async fn list_watchlists(viewer: Viewer, paging: Paging) -> Reply<Page<Watchlist>> {
    let project = viewer.app.project(&viewer.project)?;
    let page = paging.slice(&project.watchlists, |(name, _)| (*name).clone())?;
    Ok(Json(page.map(|(name, tickers)| Watchlist { name: name.clone(), tickers: tickers.clone() })))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewWatchlist {
    #[schema(value_type = Vec<String>)]
    tickers: Vec<Ticker>,
}

async fn set_watchlist(editor: Editor, path: Path, Json(new): Json<NewWatchlist>) -> Reply<Watchlist> {
    let (name, tickers) = (path.name()?, new.tickers.iter().map(Ticker::to_string).collect::<BTreeSet<_>>());
    send(&editor, Command::SetWatchlist { name: name.clone(), tickers: tickers.clone() }).await?;
    Ok(Json(Watchlist { name, tickers }))
}

async fn remove_watchlist(editor: Editor, path: Path) -> Result<NoContent, Problem> {
    send(&editor, Command::RemoveWatchlist { name: path.name()? }).await?;
    Ok(NoContent)
}

#[derive(Serialize, ToSchema)]
struct SlackBinding {
    slack_channel: String,
    channel: Name,
}

async fn list_bindings(viewer: Viewer, paging: Paging) -> Reply<Page<SlackBinding>> {
    let page = paging.slice(viewer.app.project(&viewer.project)?.slack_channels.clone(), |(id, _)| id.clone())?;
    Ok(Json(page.map(|(slack_channel, channel)| SlackBinding { slack_channel, channel })))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewSlackBinding {
    channel: Name,
}

async fn bind(
    admin: Admin,
    path: Path,
    Json(NewSlackBinding { channel }): Json<NewSlackBinding>,
) -> Reply<SlackBinding> {
    let (app, slack_channel) = (&admin.app, path.get::<String>("slack_channel")?);
    if app.node.views().state::<Session>(&StreamId::channel(&admin.project, &channel))?.channel().is_none() {
        return Err(Refusal::invalid(format!("There is no channel {channel}. Create it first.")).into());
    }
    for other in app.workspace()?.projects.iter().filter(|other| **other != admin.project) {
        if app.project(other)?.slack_channels.contains_key(&slack_channel) {
            let detail = "This Slack channel is bound in another project. Unbind it there first.";
            return Err(Refusal::conflict("already_linked", detail).into());
        }
    }
    send(&admin, Command::BindSlack { slack_channel: slack_channel.clone(), channel: channel.clone() }).await?;
    Ok(Json(SlackBinding { slack_channel, channel }))
}

async fn unbind(admin: Admin, path: Path) -> Result<NoContent, Problem> {
    send(&admin, Command::UnbindSlack { slack_channel: path.get("slack_channel")? }).await?;
    Ok(NoContent)
}
