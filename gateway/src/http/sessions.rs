//! Routes for agents, channels and side sessions.

use deskhand_actors::desk;
use deskhand_client::api::sessions::NewSideSession;
use deskhand_events::{
    Kind, Refusal, StreamId, Version,
    agent::{AgentDefinition, ChannelDefinition},
    session::Session,
};
use deskhand_projections::sessions::{SessionDefinition, SessionView};

use super::SESSIONS;
use crate::{
    access::Desk,
    routing::{
        Admin, Api, Editor, Empty, Json, NoContent, Page, Paging, Path, Problem, Reply, Tagged, TaggedReply, Viewer,
    },
};

pub fn routes(api: &mut Api) {
    for (session, kind) in SESSIONS.into_iter().zip([Kind::Agent, Kind::Channel, Kind::Side]) {
        let all = session.trim_end_matches("/{name}");
        api.get(all, "List them by name, each with its status", move |viewer, paging| list(viewer, paging, kind));
        api.get(session, "Get its definition and status", show);
        api.delete(session, "Remove it; its history stays", remove).conditional();
    }
    api.put(SESSIONS[0], "Create or replace an agent", define_agent).conditional();
    api.post("/v1/projects/{project}/agent-checks", "Check an agent's definition; it saves nothing", check_agent);
    api.put(SESSIONS[1], "Create or replace a channel", define_channel).conditional();
    api.post("/v1/projects/{project}/side-sessions", "Open a side session with an agent", open_side);
}

fn unknown(StreamId { project, kind, key }: &StreamId) -> Refusal {
    Refusal::not_found(format!("Project {project} has no {} {key}.", kind.as_str()))
}

/// The session in the path. One that was removed can still be read.
pub fn existing(desk: &Desk, path: &Path) -> Result<StreamId, Refusal> {
    let session = path.session()?;
    let was_defined = desk.node.views().state::<Session>(&session)?.defined_at > 0;
    if was_defined || session.kind == Kind::Inbox { Ok(session) } else { Err(unknown(&session)) }
}

async fn view(desk: &Desk, session: &StreamId) -> TaggedReply<SessionView> {
    let view = desk.node.views().session(session, desk.node.clock().now()).await?.ok_or_else(|| unknown(session))?;
    let version = match &view.definition {
        SessionDefinition::Side { agent } => Version::of(agent),
        definition => Version::of(definition),
    };
    Ok(Tagged(version, view))
}

async fn list(viewer: Viewer, paging: Paging, kind: Kind) -> Reply<Page<SessionView>> {
    let (views, now) = (viewer.desk.node.views(), viewer.desk.node.clock().now());
    let sessions = views.sessions(&viewer.project, kind, paging.cursor()?, paging.limit, now).await?;
    Ok(Json(paging.page(sessions, |session| session.name.clone())))
}

async fn show(viewer: Viewer, path: Path) -> TaggedReply<SessionView> {
    view(&viewer.desk, &path.session()?).await
}

async fn define_agent(admin: Admin, path: Path, Json(agent): Json<AgentDefinition>) -> TaggedReply<SessionView> {
    desk::define_agent(&admin.desk.node, &admin.project, &path.name()?, agent, admin.origin()).await?;
    view(&admin.desk, &path.session()?).await
}

async fn check_agent(admin: Admin, Json(agent): Json<AgentDefinition>) -> Reply<Empty> {
    desk::check_agent(&admin.desk.node, &admin.project, &agent)?;
    Ok(Json(Empty {}))
}

async fn define_channel(admin: Admin, path: Path, Json(channel): Json<ChannelDefinition>) -> TaggedReply<SessionView> {
    desk::define_channel(&admin.desk.node, &admin.project, &path.name()?, channel, admin.origin()).await?;
    view(&admin.desk, &path.session()?).await
}

async fn remove(admin: Admin, path: Path) -> Result<NoContent, Problem> {
    desk::remove(&admin.desk.node, &path.session()?, admin.origin()).await?;
    Ok(NoContent)
}

async fn open_side(editor: Editor, Json(new): Json<NewSideSession>) -> TaggedReply<SessionView> {
    let side =
        desk::open_side(&editor.desk.node, &editor.project, &new.agent, editor.new_id(), editor.origin()).await?;
    view(&editor.desk, &side).await
}
