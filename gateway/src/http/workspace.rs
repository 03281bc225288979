//! Routes for the workspace's caps, and its contact for the SEC.

use deskhand_actors::desk;
use deskhand_client::api::projects::{WorkspaceChange, WorkspaceView};
use deskhand_events::{
    Credits, Refusal, StreamId,
    meter::{Cap, Meter},
    workspace::{Command, Workspace, check_sec_contact},
};
use deskhand_research::sources::Sources;

use crate::{
    access::Desk,
    routing::{Api, Caller, Given, Json, Owner, Reply},
};

pub fn routes(api: &mut Api) {
    api.get("/v1/workspace", "Get the workspace's caps and SEC contact", show);
    api.patch("/v1/workspace", "Set or remove the workspace's caps and SEC contact", change);
}

pub fn limit(desk: &Desk, cap: &Cap) -> Result<Option<u64>, Refusal> {
    Ok(desk.node.views().state::<Meter>(&cap.stream())?.limit)
}

async fn show(caller: Caller, Given(sources): Given<Sources>) -> Reply<WorkspaceView> {
    let limit = |cap| limit(&caller.desk, cap);
    Ok(Json(WorkspaceView {
        daily_requests: limit(&Cap::DailyRequests)?,
        monthly_cap: limit(&Cap::WorkspaceMonth)?,
        sec_contact: caller.desk.workspace()?.sec_contact.clone(),
        reads_filings: sources.edgar().has_contact(),
    }))
}

async fn change(
    Owner(owner): Owner,
    sources: Given<Sources>,
    Json(change): Json<WorkspaceChange>,
) -> Reply<WorkspaceView> {
    // Checked first, so that a refusal changes nothing.
    Credits::check_whole("monthly_cap", change.monthly_cap.flatten())?;
    change.sec_contact.iter().flatten().try_for_each(|contact| check_sec_contact("sec_contact", contact))?;
    for (cap, limit) in [(Cap::DailyRequests, change.daily_requests), (Cap::WorkspaceMonth, change.monthly_cap)] {
        if let Some(limit) = limit {
            desk::set_cap(&owner.desk.node, cap, limit, owner.origin()).await?;
        }
    }
    if let Some(contact) = change.sec_contact {
        let command = Command::SetSecContact { contact };
        owner.desk.node.send::<Workspace>(&StreamId::workspace(), command, owner.origin()).await?;
    }
    show(owner, sources).await
}
