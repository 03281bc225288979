//! Routes that name what would stop working if an agent, a channel or a watchlist were removed.

use deskhand_client::api::automations::Use;
use deskhand_events::{
    Kind, Name, Refusal,
    session::{Definition, Session},
};
use deskhand_projections::{automation, sessions::SessionView};

use crate::routing::{Api, Json, Page, Paging, Path, Reply, Viewer};

const MAX_CHANNELS: usize = 10_000;

pub(super) fn routes(api: &mut Api) {
    api.get("/v1/projects/{project}/agents/{name}/uses", "List what uses an agent", of_agent);
    api.get("/v1/projects/{project}/channels/{name}/uses", "List what uses a channel", of_channel);
    api.get("/v1/projects/{project}/watchlists/{name}/uses", "List what uses a watchlist", of_watchlist);
}

async fn automations(viewer: &Viewer, field: &'static str, name: Name) -> Result<Vec<Use>, Refusal> {
    let project = viewer.project.clone();
    let names = viewer.desk.node.views().read(move |db| automation::using(db, &project, field, &name)).await?;
    Ok(names.into_iter().map(|name| Use { kind: "automation".into(), name }).collect())
}

async fn of_agent(viewer: Viewer, path: Path, paging: Paging) -> Reply<Page<Use>> {
    let agent = path.name()?;
    let mut uses = automations(&viewer, "agent", agent.clone()).await?;
    let (views, now) = (viewer.desk.node.views(), viewer.desk.node.clock().now());
    for SessionView { name, session, .. } in
        views.sessions(&viewer.project, Kind::Channel, None, MAX_CHANNELS, now).await?
    {
        if let Some(Definition::Channel(channel)) = &views.state::<Session>(&session)?.definition
            && channel.lead.iter().chain(&channel.members).any(|member| *member == agent)
        {
            uses.push(Use { kind: "channel".into(), name });
        }
    }
    Ok(Json(paging.by_place(uses)?))
}

async fn of_channel(viewer: Viewer, path: Path, paging: Paging) -> Reply<Page<Use>> {
    Ok(Json(paging.by_place(automations(&viewer, "channel", path.name()?).await?)?))
}

async fn of_watchlist(viewer: Viewer, path: Path, paging: Paging) -> Reply<Page<Use>> {
    Ok(Json(paging.by_place(automations(&viewer, "trigger.watchlist", path.name()?).await?)?))
}
