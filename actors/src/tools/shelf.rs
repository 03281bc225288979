//! The tools on offer. Those of MCP servers come and go while the node runs.

use std::{collections::BTreeMap, sync::Arc};

use deskhand_events::Name;
use parking_lot::RwLock;

use super::{Schema, Tool};

/// A tool with its compiled schema.
pub struct Checked {
    pub tool: Arc<dyn Tool>,
    pub schema: Schema,
}

#[derive(Default)]
pub(super) struct Shelf(RwLock<Contents>);

#[derive(Default)]
struct Contents {
    /// By MCP server, after the built-in tools.
    groups: BTreeMap<Option<Name>, Vec<Arc<Checked>>>,
    all: Arc<[Arc<Checked>]>,
    version: u64,
}

impl Shelf {
    pub fn tools(&self) -> Arc<[Arc<Checked>]> {
        self.0.read().all.clone()
    }

    pub fn version(&self) -> u64 {
        self.0.read().version
    }

    pub fn add(&self, tool: Checked) {
        self.change(None, |group| group.push(Arc::new(tool)));
    }

    pub fn replace(&self, server: &Name, tools: Vec<Arc<Checked>>) {
        self.change(Some(server.clone()), |group| *group = tools);
    }

    fn change(&self, server: Option<Name>, change: impl FnOnce(&mut Vec<Arc<Checked>>)) {
        let mut contents = self.0.write();
        change(contents.groups.entry(server).or_default());
        let all: Arc<[_]> = contents.groups.values().flatten().cloned().collect();
        // A server that restarts with the same tools must not cost every task its cached prompt.
        if all.iter().map(|one| one.tool.spec()).ne(contents.all.iter().map(|one| one.tool.spec())) {
            contents.version += 1;
        }
        contents.all = all;
    }
}
