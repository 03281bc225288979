//! The tools that act on the task itself, and so are carried out by its rules.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnTool {
    TaskBoundary,
}

impl OwnTool {
    pub fn named(name: &str) -> Option<Self> {
        (name == "task_boundary").then_some(Self::TaskBoundary)
    }

    pub(super) fn counts_as_use(self) -> bool {
        false
    }
}
