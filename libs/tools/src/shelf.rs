//! The tools on offer in each project. Those of MCP servers come and go while the node runs.

use std::{collections::BTreeMap, sync::Arc};

use deskhand_events::{Id, Name};
use parking_lot::RwLock;

use super::{Projects, Schema, Tool};

/// A tool with its compiled schema.
pub struct Checked {
    pub tool: Arc<dyn Tool>,
    pub schema: Schema,
}

impl Checked {
    /// # Panics
    /// If the tool's own schema is not valid, which is a fault in the program.
    pub(super) fn built_in(tool: Arc<dyn Tool>) -> Arc<Self> {
        let schema = Schema::compile(&tool.spec().parameters).expect("a built-in tool has a valid schema");
        Arc::new(Self { tool, schema })
    }
}

#[derive(Default)]
pub(super) struct Shelf(RwLock<Contents>);

#[derive(Default)]
struct Contents {
    built_in: Offer,
    servers: BTreeMap<Name, (Projects, Vec<Arc<Checked>>)>,
    /// Only the projects that have more than the built-in tools.
    by_project: BTreeMap<Name, Offer>,
}

#[derive(Clone)]
pub(super) struct Offer {
    pub tools: Arc<[Arc<Checked>]>,
    pub digest: Id,
}

impl Default for Offer {
    fn default() -> Self {
        Self::of([])
    }
}

impl Offer {
    fn of<'a>(tools: impl IntoIterator<Item = &'a Arc<Checked>>) -> Self {
        let tools: Arc<[_]> = tools.into_iter().cloned().collect();
        let specs = Vec::from_iter(tools.iter().map(|checked| checked.tool.spec()));
        Self { digest: Id::derive(serde_json::json!(specs)), tools }
    }
}

impl Shelf {
    pub fn built_in(&self) -> Arc<[Arc<Checked>]> {
        self.0.read().built_in.tools.clone()
    }

    pub fn offer(&self, project: &Name) -> Offer {
        let contents = self.0.read();
        contents.by_project.get(project).unwrap_or(&contents.built_in).clone()
    }

    pub fn add(&self, tool: Arc<Checked>) {
        self.change(|contents| contents.built_in = Offer::of(contents.built_in.tools.iter().chain([&tool])));
    }

    pub fn replace(&self, server: &Name, projects: &Projects, tools: Vec<Arc<Checked>>) {
        self.change(|contents| drop(contents.servers.insert(server.clone(), (projects.clone(), tools))));
    }

    fn change(&self, change: impl FnOnce(&mut Contents)) {
        let contents = &mut *self.0.write();
        change(contents);
        let mut by_project = BTreeMap::<_, Vec<_>>::new();
        for (projects, tools) in contents.servers.values() {
            for project in projects.iter() {
                by_project.entry(project).or_default().extend(tools);
            }
        }
        let offer = |tools| Offer::of(contents.built_in.tools.iter().chain(tools));
        contents.by_project = by_project.into_iter().map(|(project, tools)| (project, offer(tools))).collect();
    }
}
