//! Routes for projects, their members, their watchlists and their Slack bindings.

mod members;
mod skills;
mod slack_channels;
mod watchlists;

use deskhand_actors::{Committed, desk};
use deskhand_client::api::projects::{ProjectChange, ProjectView};
use deskhand_events::{
    CommandId, Credits, Id, Name, Origin, Refusal, StreamId, Version,
    meter::Cap,
    project::{Command, Project, Role},
};

use crate::routing::{Access, Admin, Api, Caller, Json, Owner, Page, Paging, Path, Reply, Tagged, TaggedReply, Viewer};

pub fn routes(api: &mut Api) {
    api.get("/v1/projects", "List the caller's projects", list);
    api.put("/v1/projects/{project}", "Create a project, or change its settings", create);
    api.get("/v1/projects/{project}", "Get a project", show);
    api.patch("/v1/projects/{project}", "Change a project's settings", change).conditional();
    members::routes(api);
    watchlists::routes(api);
    skills::routes(api);
    slack_channels::routes(api);
}

pub(super) async fn send<const ROLE: usize>(
    access: &Access<ROLE>,
    command: Command,
) -> Result<Committed<Project>, Refusal> {
    access.desk.node.send::<Project>(&StreamId::project(&access.project), command, access.origin()).await
}

fn view(caller: &Caller, name: Name, role: Role) -> Result<ProjectView, Refusal> {
    let monthly_cap = super::workspace::limit(&caller.desk, &Cap::ProjectMonth { project: name.clone() })?;
    let project = caller.desk.project(&name)?;
    let Project { delegation, default_budget, second_approver, .. } = project.state;
    Ok(ProjectView {
        name,
        role,
        delegation,
        default_budget,
        monthly_cap,
        second_approver,
        instructions: project.instructions.clone(),
    })
}

pub fn of(caller: &Caller) -> Result<Vec<ProjectView>, Refusal> {
    caller.projects()?.into_iter().map(|(name, role)| view(caller, name, role)).collect()
}

async fn list(caller: Caller, paging: Paging) -> Reply<Page<ProjectView>> {
    Ok(Json(paging.slice(of(&caller)?, |project| project.name.clone())?))
}

async fn create(Owner(caller): Owner, path: Path, Json(settings): Json<ProjectChange>) -> TaggedReply<ProjectView> {
    let project = path.get("project")?;
    check(&settings)?;
    caller.desk.create_project(&project, Origin { command: None, ..caller.origin() }).await?;
    change(Admin { caller, project, role: Role::Admin }, Json(settings)).await
}

fn check(change: &ProjectChange) -> Result<(), Refusal> {
    Credits::check_whole("default_budget", change.default_budget)?;
    Credits::check_whole("monthly_cap", change.monthly_cap.flatten())
}

fn tagged(view: ProjectView) -> Tagged<ProjectView> {
    Tagged(
        Version::of(&(
            &view.instructions,
            view.delegation,
            view.default_budget,
            view.monthly_cap,
            view.second_approver,
        )),
        view,
    )
}

async fn show(viewer: Viewer) -> TaggedReply<ProjectView> {
    Ok(tagged(view(&viewer.caller, viewer.project, viewer.role)?))
}

async fn change(mut admin: Admin, Json(change): Json<ProjectChange>) -> TaggedReply<ProjectView> {
    // Checked first, so that a refusal changes nothing.
    let Tagged(version, _) = tagged(view(&admin, admin.project.clone(), admin.role)?);
    admin.caller.check_version(Some(version))?;
    check(&change)?;
    let commands = [
        change.instructions.map(|text| Command::SetInstructions { text: text.trim().into() }),
        change.default_budget.map(|credits| Command::SetDefaultBudget { credits }),
        change.delegation.map(|enabled| Command::SetDelegation { enabled }),
        change.second_approver.map(|required| Command::SetSecondApprover { required }),
    ];
    let mut origin = admin.origin();
    for command in commands.into_iter().flatten() {
        admin.desk.node.send::<Project>(&StreamId::project(&admin.project), command, origin.clone()).await?;
        // A stream carries out each key once, so the next command needs one of its own.
        origin = Origin { command: origin.command.map(|id| CommandId { key: Id::derive(id.key), ..id }), ..origin };
    }
    if let Some(limit) = change.monthly_cap {
        let cap = Cap::ProjectMonth { project: admin.project.clone() };
        desk::set_cap(&admin.desk.node, cap, limit, admin.origin()).await?;
    }
    Ok(tagged(view(&admin.caller, admin.project, admin.role)?))
}
