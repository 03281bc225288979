//! Routes for a project's watchlists.

use std::collections::BTreeSet;

use deskhand_client::api::projects::{NewWatchlist, Watchlist};
use deskhand_events::{Refusal, Version, market::Ticker, project::Command};

use super::send;
use crate::routing::{Api, Editor, Json, NoContent, Page, Paging, Path, Problem, Reply, Tagged, TaggedReply, Viewer};

pub(super) fn routes(api: &mut Api) {
    api.get("/v1/projects/{project}/watchlists", "List the watchlists", list_watchlists);
    api.put("/v1/projects/{project}/watchlists/{name}", "Create or replace a watchlist", set_watchlist).conditional();
    api.get("/v1/projects/{project}/watchlists/{name}", "Get a watchlist", show_watchlist);
    api.delete("/v1/projects/{project}/watchlists/{name}", "Remove a watchlist", remove_watchlist).conditional();
}

async fn list_watchlists(viewer: Viewer, paging: Paging) -> Reply<Page<Watchlist>> {
    let project = viewer.desk.project(&viewer.project)?;
    let page = paging.slice(&project.watchlists, |(name, _)| (*name).clone())?;
    Ok(Json(page.map(|(name, tickers)| Watchlist { name: name.clone(), tickers: tickers.clone() })))
}

async fn show_watchlist(viewer: Viewer, path: Path) -> TaggedReply<Watchlist> {
    let (name, project) = (path.name()?, viewer.desk.project(&viewer.project)?);
    let unknown = || Refusal::not_found(format!("Project {} has no watchlist {name}.", viewer.project));
    let tickers = project.watchlists.get(&name).ok_or_else(unknown)?.clone();
    Ok(Tagged(Version::of(&tickers), Watchlist { name, tickers }))
}

async fn set_watchlist(editor: Editor, path: Path, Json(new): Json<NewWatchlist>) -> TaggedReply<Watchlist> {
    let (name, tickers) = (path.name()?, new.tickers.iter().map(Ticker::to_string).collect::<BTreeSet<_>>());
    send(&editor, Command::SetWatchlist { name: name.clone(), tickers: tickers.clone() }).await?;
    Ok(Tagged(Version::of(&tickers), Watchlist { name, tickers }))
}

async fn remove_watchlist(editor: Editor, path: Path) -> Result<NoContent, Problem> {
    send(&editor, Command::RemoveWatchlist { name: path.name()? }).await?;
    Ok(NoContent)
}
