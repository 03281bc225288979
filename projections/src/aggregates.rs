//! Which aggregate each kind of stream holds, and one face for them all.

use std::{any::Any, marker::PhantomData, sync::Arc};

use deskhand_events::{
    Aggregate, Folded, Head, Kind, Record, RecordError, automation::Automation, erasure::Erasures, meter::Meter,
    note::Note, notebook::Notebook, outbox::Outbox, project::Project, session::Session, task::Task, workflow::Workflow,
    workspace::Workspace,
};

/// A record's events, as a `Vec` of its aggregate's event type.
pub(crate) type Events = Box<dyn Any + Send>;

/// The [`Folded`] state of any aggregate.
pub(crate) trait State: Any + Send + Sync {
    fn head(&self) -> &Head;
    fn encode(&self) -> serde_json::Result<Vec<u8>>;
    /// Folds in place, unless a reader still holds this state.
    fn fold(self: Arc<Self>, record: &Record, events: &Events) -> Arc<dyn State>;
}

impl<A: Aggregate> State for Folded<A> {
    fn head(&self) -> &Head {
        &self.head
    }

    fn encode(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(self)
    }

    fn fold(mut self: Arc<Self>, record: &Record, events: &Events) -> Arc<dyn State> {
        let events = events.downcast_ref::<Vec<A::Event>>().expect("a stream's kind fixes its state and its events");
        Arc::make_mut(&mut self).apply_decoded(record, events);
        self
    }
}

/// Makes the states of one aggregate.
pub(crate) trait Maker {
    fn empty(&self) -> Arc<dyn State>;
    fn decode(&self, snapshot: &[u8]) -> serde_json::Result<Arc<dyn State>>;
    fn events(&self, record: &Record) -> Result<Events, RecordError>;
    fn has_event_type(&self, name: &str) -> bool;
}

impl<A: Aggregate> Maker for PhantomData<A> {
    fn empty(&self) -> Arc<dyn State> {
        Arc::new(Folded::<A>::default())
    }

    fn decode(&self, snapshot: &[u8]) -> serde_json::Result<Arc<dyn State>> {
        Ok(Arc::new(serde_json::from_slice::<Folded<A>>(snapshot)?))
    }

    fn events(&self, record: &Record) -> Result<Events, RecordError> {
        Ok(Box::new(record.events::<A::Event>()?))
    }

    fn has_event_type(&self, name: &str) -> bool {
        let bare = serde_json::from_value::<A::Event>(serde_json::json!({"type": name}));
        !bare.is_err_and(|error| error.to_string().starts_with("unknown variant"))
    }
}

/// Whether any kind of stream can hold an event of this type.
pub fn is_event_type(name: &str) -> bool {
    Kind::all().any(|kind| maker(kind).has_event_type(name))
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
        Kind::Note => &PhantomData::<Note>,
        Kind::Erasure => &PhantomData::<Erasures>,
    }
}
