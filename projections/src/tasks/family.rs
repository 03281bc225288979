//! A task together with its descendants, now or at a past position.

use std::{collections::HashMap, sync::Arc};

use deskhand_events::{
    Aggregate, Credits, Folded, Id, Position, Stamp, StreamId, Time,
    task::{Child, Event, Outcome, Purpose, Task},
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
            let (task, at) = fold_up_to(views, &stream, position).await?;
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

/// The state after the last event at or before `position`, and that event's time.
pub(super) async fn fold_up_to(
    views: &Views,
    stream: &StreamId,
    position: Position,
) -> Result<(Folded<Task>, Time), ViewError> {
    let (mut task, mut at) = (Folded::<Task>::default(), Time::default());
    let mut pages = views.pages(stream, 0);
    while let Some(records) = pages.next().await? {
        for record in records {
            for (index, (revision, event)) in record.revisions::<Event>()?.enumerate() {
                if record.position(index) > position {
                    return Ok((task, at));
                }
                at = record.header.at;
                task.state.evolve(&event, &Stamp { stream, revision, at, by: &record.header.origin.by });
                (task.head.position, task.head.revision) = (record.position(index), revision);
            }
        }
    }
    Ok((task, at))
}
