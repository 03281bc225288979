//! Routes for a project's members.

use deskhand_client::api::projects::{Membership, NewRole};
use deskhand_events::{
    Code, Name, Refusal, StreamId, Version,
    project::{Command, Role},
    workspace::{self, Workspace},
};

use super::send;
use crate::routing::{Admin, Api, Json, NoContent, Page, Paging, Path, Problem, Reply, Tagged, TaggedReply, Viewer};

pub(super) fn routes(api: &mut Api) {
    api.get("/v1/projects/{project}/members", "List the members", list_members);
    api.get("/v1/projects/{project}/members/{name}", "Get a member", show_member);
    api.put("/v1/projects/{project}/members/{name}", "Give a person a role", set_member).conditional();
    api.delete("/v1/projects/{project}/members/{name}", "Remove a member", remove_member).conditional();
}

fn has_single_sign_on(workspace: &Workspace, name: &Name) -> bool {
    workspace.people.get(name).is_some_and(|person| person.identity.is_some())
}

fn view(workspace: &Workspace, name: Name, role: Role) -> Membership {
    Membership { active: workspace.is_active(&name), single_sign_on: has_single_sign_on(workspace, &name), name, role }
}

/// The next renewal would undo the change.
fn check_not_by_groups(admin: &Admin, name: &Name, role: Option<Role>) -> Result<(), Refusal> {
    let changes = admin.desk.project(&admin.project)?.members.get(name).copied() != role;
    if changes && has_single_sign_on(&admin.desk.workspace()?.state, name) {
        return Err(Refusal::forbidden(format!("{name} has single sign-on. Change their groups at the provider.")));
    }
    Ok(())
}

async fn list_members(viewer: Viewer, paging: Paging) -> Reply<Page<Membership>> {
    let workspace = viewer.desk.workspace()?;
    let mut members = viewer.desk.project(&viewer.project)?.members.clone();
    members.insert(Workspace::owner(), Role::Admin);
    let page = paging.slice(members, |(name, _)| name.clone())?;
    Ok(Json(page.map(|(name, role)| view(&workspace, name, role))))
}

async fn show_member(viewer: Viewer, path: Path) -> TaggedReply<Membership> {
    let (name, project) = (path.name()?, viewer.desk.project(&viewer.project)?);
    let role = if name == Workspace::owner() { Some(Role::Admin) } else { project.members.get(&name).copied() };
    let role = role.ok_or_else(|| Refusal::not_found(format!("Project {} has no member {name}.", viewer.project)))?;
    Ok(Tagged(Version::of(&role), view(&viewer.desk.workspace()?.state, name, role)))
}

fn check_not_owner(person: &Name) -> Result<(), Refusal> {
    if *person == Workspace::owner() {
        return Err(Refusal::new(Code::Owner, "The owner is admin in every project, and that cannot be changed."));
    }
    Ok(())
}

async fn set_member(admin: Admin, path: Path, Json(NewRole { role }): Json<NewRole>) -> Reply<Membership> {
    let name = path.name()?;
    if role != Role::Admin {
        check_not_owner(&name)?;
    }
    // A role can come before the first token. The person can do nothing until the owner issues one.
    check_not_by_groups(&admin, &name, Some(role))?;
    if !admin.desk.workspace()?.people.contains_key(&name) {
        let add = workspace::Command::AddPerson { person: name.clone() };
        admin.desk.node.send::<Workspace>(&StreamId::workspace(), add, admin.origin()).await?;
    }
    send(&admin, Command::SetMember { person: name.clone(), role }).await?;
    Ok(Json(view(&admin.desk.workspace()?.state, name, role)))
}

async fn remove_member(admin: Admin, path: Path) -> Result<NoContent, Problem> {
    let person = path.name()?;
    check_not_owner(&person)?;
    check_not_by_groups(&admin, &person, None)?;
    send(&admin, Command::RemoveMember { person }).await?;
    Ok(NoContent)
}
