//! The one node of an embedded log. It runs everything, until the log is found to be damaged.

use async_trait::async_trait;
use deskhand_events::{Name, Position, Refusal};
use deskhand_log::Store;
use tokio::sync::watch;

use crate::{Letter, Node, Placement};

pub struct Solo {
    store: Store,
    is_sound: watch::Receiver<bool>,
}

impl Solo {
    pub fn new(store: &Store) -> Self {
        let mut fault = store.fault();
        let (soundness, is_sound) = watch::channel(fault.borrow().is_none());
        tokio::spawn(async move {
            fault.wait_for(Option::is_some).await.ok();
            soundness.send_replace(false);
        });
        Self { store: store.clone(), is_sound }
    }
}

#[async_trait]
impl Placement for Solo {
    fn holds(&self, _project: &Name) -> bool {
        *self.is_sound.borrow()
    }

    async fn forward(&self, node: &Node, letter: &Letter) -> Result<Option<Position>, Refusal> {
        self.store.check_sound()?;
        node.adopt(&letter.stream.project).await.map(|()| None)
    }

    fn lease(&self, _name: &str) -> watch::Receiver<bool> {
        self.is_sound.clone()
    }
}
