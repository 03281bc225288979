//! Routes for a project's watchlists.

use std::collections::BTreeSet;

use deskhand_client::api::projects::{NewWatchlist, Watchlist};
use deskhand_events::{Refusal, Version, market::Ticker, project::Command};
use deskhand_market::import::{self, TickerList};

use super::send;
use crate::routing::{
    Api, Editor, Json, NoContent, Page, Paging, Path, Problem, RawBody, Reply, Tagged, TaggedReply, Viewer,
};

const MAX_FILE_BYTES: usize = 8 << 20;

pub(super) fn routes(api: &mut Api) {
    api.get("/v1/projects/{project}/watchlists", "List the watchlists", list_watchlists);
    api.put("/v1/projects/{project}/watchlists/{name}", "Create or replace a watchlist", set_watchlist).conditional();
    api.get("/v1/projects/{project}/watchlists/{name}", "Get a watchlist", show_watchlist);
    api.delete("/v1/projects/{project}/watchlists/{name}", "Remove a watchlist", remove_watchlist).conditional();
    api.post(
        "/v1/projects/{project}/ticker-lists",
        "Read the tickers in a text, a CSV file or a workbook",
        read_tickers,
    )
    .body_limit(MAX_FILE_BYTES);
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
    let project = editor.desk.project(&editor.project)?;
    let listed = project.watchlists.get(&path.name()?);
    // One that is on the list already must not stand in the way of another change.
    let is_new = |ticker: &&Ticker| listed.is_none_or(|listed| !listed.contains(ticker.as_str()));
    new.tickers.iter().filter(is_new).try_for_each(Ticker::check)?;
    let (name, tickers) = (path.name()?, new.tickers.iter().map(Ticker::to_string).collect::<BTreeSet<_>>());
    send(&editor, Command::SetWatchlist { name: name.clone(), tickers: tickers.clone() }).await?;
    Ok(Tagged(Version::of(&tickers), Watchlist { name, tickers }))
}

async fn remove_watchlist(editor: Editor, path: Path) -> Result<NoContent, Problem> {
    send(&editor, Command::RemoveWatchlist { name: path.name()? }).await?;
    Ok(NoContent)
}

/// It saves nothing.
async fn read_tickers(_: Editor, RawBody(body): RawBody) -> Reply<TickerList> {
    let unreadable = |cause| Refusal::invalid(format!("The tickers cannot be read: {cause}"));
    Ok(Json(import::read_tickers(body.into()).await.map_err(unreadable)?))
}
