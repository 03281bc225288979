//! The route that lists a project's skills. They are saved and removed as its other files are.

use deskhand_tools::Skill;

use crate::routing::{Api, Json, Page, Paging, Reply, Viewer};

pub fn routes(api: &mut Api) {
    api.get("/v1/projects/{project}/skills", "List the skills that agents are offered, and any that has a fault", list);
}

async fn list(viewer: Viewer, paging: Paging) -> Reply<Page<Skill>> {
    let skills = viewer.desk.node.toolbox().skills().of(&viewer.project, Default::default()).await?;
    Ok(Json(paging.slice(skills, |skill| skill.name.clone())?.map(|skill| Skill::clone(&skill))))
}
