//! Notes: publishing them, reading them, and keeping them true. Also reruns, whose point is the notes that they give.
//!
//! On one node of a cluster, `filings` looks for new filings, and `following` checks the notes that rest on whatever
//! has changed. Neither calls a model, and either can be dropped and started again at any point.

mod check;
mod compare;
mod filings;
mod following;
mod proofs;
mod reruns;
mod routes;
mod tools;
mod triggers;
mod view;

use std::{sync::Arc, time::Duration};

use deskhand_actors::{Committed, Node};
use deskhand_events::{
    Id, Name, Origin, Refusal,
    note::{Command, Note},
};
use deskhand_notes::{Draft, Proof};
use deskhand_research::{
    figures::Figures,
    sources::{Sources, Viewpoint},
};

use crate::{
    access::{
        Desk,
        background::{keep_on, on_one_node},
    },
    routing::Api,
};

/// What notes are made and checked with. Cheap to clone.
#[derive(Clone)]
pub struct Press {
    node: Node,
    sources: Sources,
    figures: Figures,
}

impl Press {
    /// Gives the node its tools for notes, and its proofreader.
    pub fn open(node: &Node, sources: &Sources, figures: &Figures) -> Self {
        let press = Self { node: node.clone(), sources: sources.clone(), figures: figures.clone() };
        node.toolbox().add(tools::kit(&press));
        node.set_proofreader(press.clone());
        press
    }

    pub fn start(&self, desk: &Desk, filings_every: Duration) {
        let press = Arc::new(self.clone());
        on_one_node(desk, "notes", async move |_| {
            tokio::join!(
                keep_on("the search for new filings", || filings::run(&press, filings_every)),
                keep_on("the following of filings and files for notes", || following::log(&press)),
                keep_on("the following of prices for notes", || following::market(&press)),
                keep_on("the checks of notes that are due", || following::clock(&press)),
            );
        });
    }

    async fn proof_of(&self, view: Viewpoint, draft: Draft) -> Result<Proof, Refusal> {
        let is_backdated = view.as_of.is_some();
        self.figures.evaluate(view, move |evaluator| deskhand_notes::compose(evaluator, draft, is_backdated)).await
    }

    async fn send(&self, project: &Name, id: Id, command: Command, origin: Origin) -> Result<Committed<Note>, Refusal> {
        self.node.send(&Note::stream(project, id), command, origin).await
    }
}

/// They are to be given the [`Press`].
pub fn routes(api: &mut Api) {
    routes::routes(api);
    reruns::routes(api);
}
