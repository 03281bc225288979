//! A task together with its descendants, now or at a past position.

use std::{collections::HashMap, sync::Arc};

use deskhand_events::{
    Credits, Folded, Id, Position, StreamId, Time,
    task::{Child, Outcome, Purpose, Task},
};

use crate::{ViewError, Views};

pub(super) struct Family<'a> {
    pub top: &'a Folded<Task>,
    /// Parents before their children.
    descendants: Vec<Arc<Folded<Task>>>,
    index: HashMap<Id, usize>,
    wanted: Vec<StreamId>,
    /// Whether children that have reported are loaded too. Their reports already say what they cost.
    is_whole: bool,
}

impl<'a> Family<'a> {
    /// Enough for a bar: the running descendants, or all of them for a team's files or Stop's receipt.
    pub fn for_bar(top: &'a Folded<Task>) -> Self {
        Self::new(top, top.spec.purpose == Purpose::Lead || top.outcome() == Some(Outcome::Stopped))
    }

    pub fn whole(top: &'a Folded<Task>) -> Self {
        Self::new(top, true)
    }

    fn new(top: &'a Folded<Task>, is_whole: bool) -> Self {
        let mut family = Self { top, descendants: Vec::new(), index: HashMap::new(), wanted: Vec::new(), is_whole };
        family.want_children_of(top);
        family
    }

    pub fn load(mut self, views: &Views) -> Result<Self, ViewError> {
        while let Some(stream) = self.wanted.pop() {
            match views.state(&stream) {
                Ok(task) => self.add(task),
                // Its parent's bar must still show, so that the team can be stopped.
                Err(ViewError::Unreadable { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(self)
    }

    /// Also gives the time of the descendants' last event up to `position`.
    pub async fn load_at(mut self, views: &Views, position: Position) -> Result<(Self, Time), ViewError> {
        let mut latest = Time::default();
        while let Some(stream) = self.wanted.pop() {
            let (task, at) = views.task_at(&stream, position).await?;
            latest = latest.max(at);
            self.add(Arc::new(task));
        }
        Ok((self, latest))
    }

    fn add(&mut self, task: Arc<Folded<Task>>) {
        if task.exists() && !self.index.contains_key(&task.spec.id) {
            self.want_children_of(&task);
            self.index.insert(task.spec.id, self.descendants.len());
            self.descendants.push(task);
        }
    }

    fn want_children_of(&mut self, task: &Task) {
        let children = children(task).into_iter().rev().filter(|child| self.is_whole || child.is_running());
        self.wanted.extend(children.map(|child| StreamId::task(&task.spec.host.project, child.request.id)));
    }

    pub fn get(&self, task: Id) -> Option<&Folded<Task>> {
        self.index.get(&task).map(|index| &*self.descendants[*index])
    }

    /// The top task first.
    pub fn all(&self) -> impl Iterator<Item = &Folded<Task>> {
        [self.top].into_iter().chain(self.descendants.iter().map(Arc::as_ref))
    }

    /// By the task and everything below it.
    pub fn spent(&self, task: &Task) -> Credits {
        task.spent + task.children.all.values().map(|child| self.spent_by(child)).sum()
    }

    pub fn spent_by(&self, child: &Child) -> Credits {
        let reported = || child.report.as_ref().map_or(Credits::ZERO, |report| report.spent);
        self.get(child.request.id).map_or_else(reported, |task| self.spent(task))
    }
}

/// In the order in which they were created.
pub(super) fn children(task: &Task) -> Vec<&Child> {
    let mut children: Vec<_> = task.children.all.values().map(Arc::as_ref).collect();
    children.sort_unstable_by_key(|child| child.number);
    children
}

impl Views {
    /// The model calls that a task and all below it have had answered, and what they have spent.
    pub fn effort(&self, task: &Folded<Task>) -> Result<(u64, Credits), ViewError> {
        let family = Family::whole(task).load(self)?;
        Ok((family.all().map(|task| task.counts.replies).sum(), family.spent(task)))
    }
}
