//! Routes for agents, channels and side sessions, and for the models and tools that agents can be given.

use deskhand_actors::{desk, models};
use deskhand_events::{
    Credits, Kind, Name, Refusal, StreamId, ToolSpec,
    agent::{AgentDefinition, ChannelDefinition, Policy},
    session::Session,
    task::OPTIONAL_TOOLS,
};
use deskhand_projections::sessions::SessionView;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    SESSIONS,
    kit::{Admin, Api, Caller, Editor, Json, NoContent, Page, Paging, Path, Problem, Reply, Viewer},
};
use crate::app::App;

pub fn routes(api: &mut Api) {
    for (session, kind) in SESSIONS.into_iter().zip([Kind::Agent, Kind::Channel, Kind::Side]) {
        let all = session.trim_end_matches("/{name}");
        api.get(all, "List them by name, each with its status", move |viewer, paging| list(viewer, paging, kind));
        api.get(session, "Get its definition and status", show);
        api.delete(session, "Remove it; its history stays", remove);
    }
    api.put(SESSIONS[0], "Create or replace an agent", define_agent);
    api.put(SESSIONS[1], "Create or replace a channel", define_channel);
    api.post("/v1/projects/{project}/side-sessions", "Open a side session with an agent", open_side);
    api.get("/v1/models", "List the configured models", list_models);
    api.get("/v1/tools", "List the tools that an agent's policy can name", list_tools);
}

fn unknown(StreamId { project, kind, key }: &StreamId) -> Refusal {
    Refusal::not_found(format!("Project {project} has no {} {key}.", kind.as_str()))
}

/// The session in the path. One that was removed can still be read.
pub fn existing(app: &App, path: &Path) -> Result<StreamId, Refusal> {
    let session = path.session()?;
    let was_defined = app.node.views().state::<Session>(&session)?.defined_at > 0;
    if was_defined || session.kind == Kind::Inbox { Ok(session) } else { Err(unknown(&session)) }
}

async fn view(app: &App, session: &StreamId) -> Reply<SessionView> {
    Ok(Json(app.node.views().session(session, app.node.clock().now()).await?.ok_or_else(|| unknown(session))?))
}

async fn list(viewer: Viewer, paging: Paging, kind: Kind) -> Reply<Page<SessionView>> {
    let (views, now) = (viewer.app.node.views(), viewer.app.node.clock().now());
    let sessions = views.sessions(&viewer.project, kind, paging.cursor()?, paging.limit, now).await?;
    Ok(Json(paging.page(sessions, |session| session.name.clone())))
}

async fn show(viewer: Viewer, path: Path) -> Reply<SessionView> {
    view(&viewer.app, &path.session()?).await
}

async fn define_agent(admin: Admin, path: Path, Json(agent): Json<AgentDefinition>) -> Reply<SessionView> {
    desk::define_agent(&admin.app.node, &admin.project, &path.name()?, agent, admin.origin()).await?;
    view(&admin.app, &path.session()?).await
}

async fn define_channel(admin: Admin, path: Path, Json(channel): Json<ChannelDefinition>) -> Reply<SessionView> {
    desk::define_channel(&admin.app.node, &admin.project, &path.name()?, channel, admin.origin()).await?;
    view(&admin.app, &path.session()?).await
}

async fn remove(admin: Admin, path: Path) -> Result<NoContent, Problem> {
    desk::remove(&admin.app.node, &path.session()?, admin.origin()).await?;
    Ok(NoContent)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewSideSession {
    agent: Name,
}

async fn open_side(editor: Editor, Json(new): Json<NewSideSession>) -> Reply<SessionView> {
    let side = desk::open_side(&editor.app.node, &editor.project, &new.agent, editor.new_id(), editor.origin()).await?;
    view(&editor.app, &side).await
}

#[derive(Serialize, ToSchema)]
struct ModelView {
    name: Name,
    #[schema(value_type = String)]
    api: models::Api,
    /// The provider's name for it.
    model: String,
    context_tokens: u64,
    max_output_tokens: u64,
    credits_per_million: MillionTokenPrices,
    fallback: Option<Name>,
}

#[derive(Serialize, ToSchema)]
struct MillionTokenPrices {
    input: f64,
    output: f64,
    cached: f64,
    cache_write: f64,
}

async fn list_models(caller: Caller, paging: Paging) -> Reply<Page<ModelView>> {
    let million = |price: Credits| price.times(1_000_000).as_f64();
    let page = paging.slice(caller.app.node.models().iter(), |model| model.name.clone())?;
    Ok(Json(page.map(|model| ModelView {
        name: model.name.clone(),
        api: model.config().api,
        model: model.config().model.clone(),
        context_tokens: model.context_tokens,
        max_output_tokens: model.max_output_tokens,
        credits_per_million: MillionTokenPrices {
            input: million(model.prices.input),
            output: million(model.prices.output),
            cached: million(model.prices.cached),
            cache_write: million(model.prices.cache_write),
        },
        fallback: model.fallback.clone(),
    })))
}

#[derive(Serialize, ToSchema)]
struct ToolView {
    name: String,
    /// Absent for the tools that a task carries out itself.
    description: Option<String>,
    /// The JSON Schema of its arguments.
    parameters: Option<Value>,
    default_policy: Policy,
    read_only: bool,
}

async fn list_tools(caller: Caller, paging: Paging) -> Reply<Page<ToolView>> {
    let toolbox = caller.app.node.toolbox().tools();
    let outside = toolbox.iter().map(|checked| {
        let ToolSpec { name, description, parameters } = checked.tool.spec().clone();
        let (default_policy, read_only) = (checked.tool.default_policy(), checked.tool.is_read_only());
        ToolView { name, description: Some(description), parameters: Some(parameters), default_policy, read_only }
    });
    let own = OPTIONAL_TOOLS.map(|name| ToolView {
        name: name.into(),
        description: None,
        parameters: None,
        default_policy: Policy::Deny,
        read_only: false,
    });
    let mut tools: Vec<_> = outside.chain(own).collect();
    tools.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(Json(paging.slice(tools, |tool| tool.name.clone())?))
}
