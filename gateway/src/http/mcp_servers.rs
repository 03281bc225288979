//! Routes that sign the workspace in to an MCP server that asks for OAuth.

use std::sync::Arc;

use actix_web::HttpResponse;
use deskhand_client::api::people::SignInLink;
use deskhand_events::{Name, Refusal};
use deskhand_tools::OAuth;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    access::{Desk, secret},
    routing::{Api, Empty, Json, Owner, Path, Problem, Query, Reply, SigningIn},
};

pub fn routes(api: &mut Api) {
    api.post("/v1/mcp-servers/{name}/sign-in", "Make a link to an MCP server's page for consent", begin);
    api.get("/mcp-sign-in/{name}", "Come back from that page", finish).unlisted();
}

fn find<'a>(desk: &'a Desk, name: &Name) -> Result<&'a Arc<OAuth>, Refusal> {
    let unknown = || {
        Refusal::not_found(format!("No MCP server {name} asks for OAuth. Add [mcp.{name}.oauth] to the configuration."))
    };
    desk.node.toolbox().oauth().get(name).ok_or_else(unknown)
}

fn failed(name: &Name, cause: impl std::fmt::Display) -> Refusal {
    Refusal::invalid(format!("Signing in to the MCP server {name} failed: {cause}."))
}

async fn begin(owner: Owner, path: Path, _: Json<Empty>) -> Reply<SignInLink> {
    let (desk, name) = (&owner.desk, path.name()?);
    let return_to = format!("{}/mcp-sign-in/{name}", desk.url);
    let page = find(desk, &name)?.begin_sign_in(return_to, &secret::random()?, secret::random()?).await;
    Ok(Json(SignInLink { url: page.map_err(|error| failed(&name, error))?.into(), expires_at: None }))
}

#[derive(Deserialize, IntoParams)]
struct Returned {
    state: Option<String>,
    code: Option<String>,
}

async fn finish(
    _: SigningIn,
    desk: Desk,
    path: Path,
    Query(returned): Query<Returned>,
) -> Result<HttpResponse, Problem> {
    let name = path.name()?;
    let (state, code) =
        returned.state.zip(returned.code).ok_or_else(|| failed(&name, "its provider gave no consent"))?;
    find(&desk, &name)?.finish_sign_in(&state, &code).await.map_err(|error| failed(&name, error))?;
    let done = format!("Deskhand is signed in to {name}. You can close this page.\n");
    Ok(HttpResponse::Ok().content_type("text/plain; charset=utf-8").body(done))
}
