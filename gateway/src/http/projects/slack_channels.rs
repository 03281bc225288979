//! Routes that bind Slack channels to a project's channels.

use deskhand_client::api::projects::{NewSlackBinding, SlackBinding};
use deskhand_events::{Code, Refusal, StreamId, project::Command, session::Session};

use super::send;
use crate::routing::{Admin, Api, Json, NoContent, Page, Paging, Path, Problem, Reply, Viewer};

pub(super) fn routes(api: &mut Api) {
    api.get("/v1/projects/{project}/slack-channels", "List the Slack channels that are bound", list_bindings);
    api.put("/v1/projects/{project}/slack-channels/{slack_channel}", "Bind a Slack channel to a channel", bind);
    api.delete("/v1/projects/{project}/slack-channels/{slack_channel}", "Unbind a Slack channel", unbind);
}

async fn list_bindings(viewer: Viewer, paging: Paging) -> Reply<Page<SlackBinding>> {
    let page = paging.slice(viewer.desk.project(&viewer.project)?.slack_channels.clone(), |(id, _)| id.clone())?;
    Ok(Json(page.map(|(slack_channel, channel)| SlackBinding { slack_channel, channel })))
}

async fn bind(
    admin: Admin,
    path: Path,
    Json(NewSlackBinding { channel }): Json<NewSlackBinding>,
) -> Reply<SlackBinding> {
    let (desk, slack_channel) = (&admin.desk, path.get::<String>("slack_channel")?);
    if desk.node.views().state::<Session>(&StreamId::channel(&admin.project, &channel))?.channel().is_none() {
        return Err(Refusal::invalid(format!("There is no channel {channel}. Create it first.")).into());
    }
    for other in desk.workspace()?.projects.iter().filter(|other| **other != admin.project) {
        if desk.project(other)?.slack_channels.contains_key(&slack_channel) {
            let detail = "This Slack channel is bound in another project. Unbind it there first.";
            return Err(Refusal::new(Code::AlreadyLinked, detail).into());
        }
    }
    send(&admin, Command::BindSlack { slack_channel: slack_channel.clone(), channel: channel.clone() }).await?;
    Ok(Json(SlackBinding { slack_channel, channel }))
}

async fn unbind(admin: Admin, path: Path) -> Result<NoContent, Problem> {
    send(&admin, Command::UnbindSlack { slack_channel: path.get("slack_channel")? }).await?;
    Ok(NoContent)
}
