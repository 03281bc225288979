//! The tools on offer in each project. Those of MCP servers come and go while the node runs.

use std::{collections::BTreeMap, sync::Arc};

use deskhand_events::Name;
use parking_lot::RwLock;

use super::{Kit, Projects, Ready};

#[derive(Default)]
pub(super) struct Shelf(RwLock<Contents>);

#[derive(Default)]
struct Contents {
    built_in: Arc<[Arc<Ready>]>,
    servers: BTreeMap<Name, (Projects, Vec<Arc<Ready>>)>,
    /// Only the projects that have more than the built-in tools.
    by_project: BTreeMap<Name, Arc<[Arc<Ready>]>>,
}

impl Shelf {
    pub fn built_in(&self) -> Arc<[Arc<Ready>]> {
        self.0.read().built_in.clone()
    }

    pub fn offer(&self, project: &Name) -> Arc<[Arc<Ready>]> {
        let contents = self.0.read();
        contents.by_project.get(project).unwrap_or(&contents.built_in).clone()
    }

    pub fn add(&self, kit: Kit) {
        self.change(|contents| contents.built_in = contents.built_in.iter().cloned().chain(kit.0).collect());
    }

    pub fn replace(&self, server: &Name, projects: &Projects, tools: Vec<Arc<Ready>>) {
        self.change(|contents| drop(contents.servers.insert(server.clone(), (projects.clone(), tools))));
    }

    fn change(&self, change: impl FnOnce(&mut Contents)) {
        let contents = &mut *self.0.write();
        change(contents);
        let mut by_project = BTreeMap::new();
        for (projects, tools) in contents.servers.values() {
            for project in projects.iter() {
                by_project.entry(project).or_insert_with(|| contents.built_in.to_vec()).extend_from_slice(tools);
            }
        }
        contents.by_project = by_project.into_iter().map(|(project, tools)| (project, tools.into())).collect();
    }
}
