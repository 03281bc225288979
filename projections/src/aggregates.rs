//! Which aggregate each kind of stream holds, and one face for them all.

use std::{any::Any, marker::PhantomData, sync::Arc};

use deskhand_events::{
    Aggregate, Folded, Head, Kind, Record, RecordError, automation::Automation, meter::Meter, notebook::Notebook,
    outbox::Outbox, project::Project, session::Session, task::Task, workflow::Workflow, workspace::Workspace,
};

/// A state, and the events of the record that led to it.
pub(crate) type Step = (Arc<dyn State>, Box<dyn Any>);

/// The [`Folded`] state of any aggregate.
pub(crate) trait State: Any + Send + Sync {
    fn head(&self) -> &Head;
    fn encode(&self) -> serde_json::Result<Vec<u8>>;
    /// Folds in place, unless a reader still holds this state.
    fn fold(self: Arc<Self>, record: &Record) -> Result<Step, RecordError>;
}

impl<A: Aggregate> State for Folded<A> {
    fn head(&self) -> &Head {
        &self.head
    }

    fn encode(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(self)
    }

    fn fold(mut self: Arc<Self>, record: &Record) -> Result<Step, RecordError> {
        let events = Arc::make_mut(&mut self).apply(record)?;
        Ok((self, Box::new(events)))
    }
}

/// Makes the states of one aggregate.
pub(crate) trait Maker {
    fn empty(&self) -> Arc<dyn State>;
    fn decode(&self, snapshot: &[u8]) -> serde_json::Result<Arc<dyn State>>;
}

impl<A: Aggregate> Maker for PhantomData<A> {
    fn empty(&self) -> Arc<dyn State> {
        Arc::new(Folded::<A>::default())
    }

    fn decode(&self, snapshot: &[u8]) -> serde_json::Result<Arc<dyn State>> {
        Ok(Arc::new(serde_json::from_slice::<Folded<A>>(snapshot)?))
    }
}

pub(crate) fn maker(kind: Kind) -> &'static dyn Maker {
    match kind {
        Kind::Workspace => &PhantomData::<Workspace>,
        Kind::Project => &PhantomData::<Project>,
        Kind::Agent | Kind::Channel | Kind::Side | Kind::Inbox => &PhantomData::<Session>,
        Kind::Task => &PhantomData::<Task>,
        Kind::Meter => &PhantomData::<Meter>,
        Kind::Automation => &PhantomData::<Automation>,
        Kind::Notebook => &PhantomData::<Notebook>,
        Kind::Workflow => &PhantomData::<Workflow>,
        Kind::Outbox => &PhantomData::<Outbox>,
    }
}
