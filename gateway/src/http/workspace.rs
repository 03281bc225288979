//! Routes for the workspace's caps.

use deskhand_actors::desk;
use deskhand_client::api::projects::{WorkspaceChange, WorkspaceView};
use deskhand_events::{
    Credits, Refusal,
    meter::{Cap, Meter},
};

use crate::{
    access::Desk,
    routing::{Api, Caller, Json, Owner, Reply},
};

pub fn routes(api: &mut Api) {
    api.get("/v1/workspace", "Get the workspace's caps", show);
    api.patch("/v1/workspace", "Set or remove the workspace's caps", change);
}

pub fn limit(desk: &Desk, cap: &Cap) -> Result<Option<u64>, Refusal> {
    Ok(desk.node.views().state::<Meter>(&cap.stream())?.limit)
}

async fn show(caller: Caller) -> Reply<WorkspaceView> {
    let limit = |cap| limit(&caller.desk, cap);
    Ok(Json(WorkspaceView { daily_requests: limit(&Cap::DailyRequests)?, monthly_cap: limit(&Cap::WorkspaceMonth)? }))
}

async fn change(Owner(owner): Owner, Json(change): Json<WorkspaceChange>) -> Reply<WorkspaceView> {
    // Checked first, so that a refusal changes neither cap.
    Credits::check_whole("monthly_cap", change.monthly_cap.flatten())?;
    for (cap, limit) in [(Cap::DailyRequests, change.daily_requests), (Cap::WorkspaceMonth, change.monthly_cap)] {
        if let Some(limit) = limit {
            desk::set_cap(&owner.desk.node, cap, limit, owner.origin()).await?;
        }
    }
    show(owner).await
}
