//! Routes for people: who is calling, who else there is, and deactivation.

use deskhand_client::api::people::{HandOver, LeftAutomation, Me, PersonView, SlackLink};
use deskhand_events::{
    Kind, Name, Refusal, StreamId,
    automation::Automation,
    project::Role,
    task::State,
    workspace::{Command, Person, Workspace},
};
use deskhand_projections::{automation, tasks::TaskFilter};

use super::projects;
use crate::routing::{Api, Caller, Empty, Holder, Json, NoContent, Owner, Page, Paging, Path, Problem, Reply};

/// For each project.
const MAX_LISTED: usize = 100_000;

pub fn routes(api: &mut Api) {
    api.get("/v1/me", "Tell who is calling, and their projects", me);
    api.get("/v1/people", "List the workspace's people", list);
    api.put("/v1/people/{name}", "Add a person, or reactivate one", add);
    api.post("/v1/people/{name}/deactivate", "Revoke a person's tokens, Slack link and access", deactivate).brake();
    api.get("/v1/people/{name}/hand-over", "List the tasks and automations that act with a person's access", hand_over);
    api.put("/v1/people/{name}/slack", "Link a person to a Slack user", link_slack);
    api.delete("/v1/people/{name}/slack", "Unlink a person from Slack", unlink_slack);
}

async fn me(Holder(caller): Holder) -> Reply<Me> {
    let projects = if caller.bound_task().is_some() { Vec::new() } else { projects::of(&caller)? };
    let (owner, now) = (caller.token.manages_workspace(), caller.desk.node.clock().now());
    Ok(Json(Me { name: caller.person().clone(), owner, token: caller.token, projects, now }))
}

fn view((name, person): (&Name, &Person)) -> PersonView {
    let Person { active, added_at, slack_user, identity, is_suspended: suspended } = person.clone();
    PersonView { name: name.clone(), active, added_at, slack_user, single_sign_on: identity.is_some(), suspended }
}

async fn list(owner: Owner, paging: Paging) -> Reply<Page<PersonView>> {
    Ok(Json(paging.slice(&owner.desk.workspace()?.people, |(name, _)| (*name).clone())?.map(view)))
}

async fn change(caller: &Caller, person: &Name, command: Command) -> Result<PersonView, Refusal> {
    let workspace = caller.desk.node.send::<Workspace>(&StreamId::workspace(), command, caller.origin()).await?;
    Ok(view((person, workspace.person(person)?)))
}

async fn add(owner: Owner, path: Path, _: Json<Empty>) -> Reply<PersonView> {
    let person = path.name()?;
    Ok(Json(change(&owner, &person, Command::AddPerson { person: person.clone() }).await?))
}

async fn deactivate(owner: Owner, path: Path, _: Json<Empty>) -> Reply<HandOver> {
    let person = path.name()?;
    change(&owner, &person, Command::Deactivate { person: person.clone() }).await?;
    hand_over(owner, path).await
}

async fn hand_over(owner: Owner, path: Path) -> Reply<HandOver> {
    let (person, workspace, views) = (path.name()?, owner.desk.workspace()?, owner.desk.node.views());
    workspace.person(&person)?;
    let mut left = HandOver::default();
    for project in &workspace.projects {
        let states = vec![State::Working, State::Waiting, State::Paused];
        let filter = TaskFilter { states, runner: Some(person.clone()), ..TaskFilter::default() };
        let now = owner.desk.node.clock().now();
        left.tasks.extend(views.tasks(project, filter, None, MAX_LISTED, Role::Admin, now).await?.items);
        let scope = project.clone();
        for name in views.read(move |db| automation::names(db, &scope, "", MAX_LISTED)).await? {
            let held = views.state::<Automation>(&StreamId::new(project, Kind::Automation, name.clone()))?;
            let definition = held.definition.as_ref().filter(|_| held.runner.as_ref() == Some(&person));
            left.automations.extend(definition.map(|definition| LeftAutomation {
                project: project.clone(),
                name,
                goal: definition.goal.clone(),
                enabled: definition.enabled,
            }));
        }
    }
    Ok(Json(left))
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
