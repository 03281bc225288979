//! The kinds of work. Each is driven through the API, and leaves in the ledger what it was promised.

mod brakes;
pub mod files;
mod incoming;
mod structured;

use std::cell::{Cell, RefCell};

use fastrand::Rng;

use crate::{client::Client, front::Outcome};

/// A budget that no job reaches.
pub const AMPLE: u64 = 100_000;
/// An erasure rewrites every node's copy of the log, so it is as rare as this.
const FAULTS_PER_ERASURE: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// An agent sends a few requests.
    Solo,
    /// Each request waits for a card.
    Carded,
    Team,
    Chat,
    Plan,
    Workflow,
    /// A posted news event starts the task.
    Triggered,
    /// A story in an RSS feed does.
    Fed,
    /// A team gets its task in Slack.
    Slack,
    Files,
    /// An agent publishes a note, whose source then changes.
    Note,
    Erased,
    /// Those from here on would never finish by themselves.
    Spendthrift,
    SpendthriftTeam,
    Stopped,
    StoppedTeam,
    StoppedWorkflow,
    Paused,
    /// Its project's cap is set, raised and lowered.
    Capped,
}

use Kind::*;

impl Kind {
    pub const ALL: [Self; 19] = [
        Solo,
        Carded,
        Team,
        Chat,
        Plan,
        Workflow,
        Triggered,
        Fed,
        Slack,
        Files,
        Note,
        Erased,
        Spendthrift,
        SpendthriftTeam,
        Stopped,
        StoppedTeam,
        StoppedWorkflow,
        Paused,
        Capped,
    ];

    pub fn finishes(self) -> bool {
        self < Spendthrift
    }

    pub fn budget(self) -> u64 {
        match self {
            Spendthrift => 90,
            SpendthriftTeam => 200,
            _ => AMPLE,
        }
    }
}

/// Deals the kinds from a shuffled deck, so that even a short run has each.
pub struct Dealer {
    deck: RefCell<Vec<Kind>>,
    random: RefCell<Rng>,
    next_erasure: Cell<usize>,
    decks: Cell<usize>,
}

impl Dealer {
    pub fn new(random: Rng) -> Self {
        Self { deck: RefCell::default(), random: random.into(), next_erasure: Cell::new(0), decks: Cell::new(0) }
    }

    /// Once it is calm, only what is left of the first deck.
    pub fn deal(&self, faults: usize, is_calm: bool) -> Option<Kind> {
        let mut deck = self.deck.borrow_mut();
        if deck.is_empty() {
            let erases = faults >= self.next_erasure.get();
            self.next_erasure.update(|next| if erases { faults + FAULTS_PER_ERASURE } else { next });
            deck.extend(Kind::ALL.into_iter().filter(|kind| erases || *kind != Erased));
            self.random.borrow_mut().shuffle(&mut deck);
            self.decks.update(|decks| decks + 1);
        }
        deck.pop().filter(|_| !is_calm || self.decks.get() == 1)
    }
}

impl Client<'_> {
    pub async fn see_through(&mut self, kind: Kind) -> Outcome {
        match kind {
            Solo => self.give_until("agents/solo", &["done"]).await,
            Carded => self.give_until("agents/careful", &["done"]).await,
            Team => self.give_until("channels/desk", &["done"]).await,
            Spendthrift => self.give_until("agents/solo", &["budget_used"]).await,
            SpendthriftTeam => self.give_until("channels/desk", &["budget_used", "stuck"]).await,
            Stopped => self.note_and_stop("agents/solo").await,
            StoppedTeam => self.note_and_stop("channels/desk").await,
            Paused => self.pause_and_resume().await,
            Capped => self.in_a_new_project(Self::move_the_cap).await,
            Chat => self.chat().await,
            Triggered | Fed => self.break_news(kind).await,
            Slack => self.give_in_slack().await,
            Plan => self.plan_and_run().await,
            Workflow => self.review_a_workflow().await,
            StoppedWorkflow => self.stop_a_workflow().await,
            Files => self.write_and_delete().await,
            Note => self.publish_and_restate().await,
            Erased => self.in_a_new_project(Self::erase).await,
        }
    }

    async fn give_until(&mut self, session: &str, endings: &[&str]) -> Outcome {
        let task = self.give(session).await?;
        self.attend(&task, endings).await.map(drop)
    }

    async fn in_a_new_project(&mut self, work: impl AsyncFnOnce(&mut Self) -> Outcome) -> Outcome {
        let usual = std::mem::replace(&mut self.project, format!("/v1/projects/j{}", self.job));
        self.put("", deskhand_tests::json!({})).await?;
        self.hire("solo").await?;
        work(self).await?;
        self.project = usual;
        Ok(())
    }
}
