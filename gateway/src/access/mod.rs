//! What every face is given: the node, and who may see and do what.

pub mod background;
mod chat;
pub mod secret;
mod sight;

use std::{ops::Deref, sync::Arc, time::Duration};

use deskhand_actors::{Committed, Node, cluster::Cluster};
use deskhand_events::{
    Code, Name, Origin, Position, Refusal, StreamId,
    erasure::Erasures,
    project::{self, Project, Role},
    workspace::{self, Token, TokenHash, TokenKind, Workspace},
};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use crate::data::Data;

pub use self::{
    chat::Chat,
    sight::{Sight, is_in_subtree, public_data},
};

/// Cheap to clone.
#[derive(Clone)]
pub struct Desk(Arc<Shared>);

pub struct Shared {
    pub node: Node,
    /// Where people reach this server, with no slash at the end.
    pub url: String,
    /// Cancelled when the server starts to shut down. Whatever runs in the background ends with it.
    pub stopping: CancellationToken,
    /// A place for each open event stream or wait.
    pub watchers: Arc<Semaphore>,
    pub data: Data,
}

impl Desk {
    pub fn new(shared: Shared) -> Self {
        Self(Arc::new(shared))
    }

    pub fn workspace(&self) -> Result<Committed<Workspace>, Refusal> {
        Ok(self.node.views().state(&StreamId::workspace())?)
    }

    pub fn project(&self, project: &Name) -> Result<Committed<Project>, Refusal> {
        Ok(self.node.views().state(&StreamId::project(project))?)
    }

    /// Why this node takes no writes, if it does not.
    pub async fn check_ready(&self) -> Result<(), Refusal> {
        self.data.store.check_writable()?;
        self.data.cluster.as_deref().map_or(Ok(()), Cluster::check_standing)?;
        Ok(self.node.views().caught_up().await?)
    }

    /// A write is checked and routed by this node's views, so they must show all that any node has acknowledged.
    pub async fn hear_from_other_nodes(&self) -> Result<(), Refusal> {
        const LOOK_AT_DISK_EVERY: Duration = Duration::from_secs(2);

        if self.data.cluster.is_none() {
            return Ok(());
        }
        let mut caught_up = std::pin::pin!(self.node.views().caught_up());
        loop {
            match timeout(LOOK_AT_DISK_EVERY, &mut caught_up).await {
                Ok(caught_up) => return Ok(caught_up?),
                // On a full disk the views may stand still.
                Err(_) => self.node.log().disk().check()?,
            }
        }
    }

    /// The workspace lists the project first. A crash in between leaves a name that nobody sees, until it is created again.
    pub async fn create_project(&self, project: &Name, origin: Origin) -> Result<(), Refusal> {
        let add = workspace::Command::AddProject { project: project.clone() };
        self.node.send::<Workspace>(&StreamId::workspace(), add, origin.clone()).await?;
        self.node.send::<Project>(&StreamId::project(project), project::Command::Create, origin).await.map(drop)
    }

    /// For a backup or an export: a permit, and a sequence that covers all that any node has acknowledged.
    pub async fn begin_scan(&self) -> Result<(OwnedSemaphorePermit, u64), Refusal> {
        const PATIENCE: Duration = Duration::from_secs(30);

        self.node.views().caught_up().await?;
        let (finished_at, mut erased) = (self.erasures()?.finished_at, self.data.erased_through.subscribe());
        if timeout(PATIENCE, erased.wait_for(|through| *through >= finished_at)).await.is_err() {
            return Err(Refusal::unavailable("This node is carrying out an erasure. Try again soon."));
        }
        Ok((self.data.scan_permit()?, *self.data.log().readable().borrow()))
    }

    pub fn erasures(&self) -> Result<Committed<Erasures>, Refusal> {
        Ok(self.node.views().state(&Erasures::stream())?)
    }

    /// Refuses a position that this log did not give out.
    pub async fn check_position(&self, position: Position) -> Result<Position, Refusal> {
        let log = self.node.log();
        let is_ahead = position > self.node.views().position() && position.sequence() > log.last_sequence().await?;
        if is_ahead || position.sequence() < log.epoch_start() {
            let detail = format!("Position {position} is not from this log, or is from before a restore. Load afresh.");
            return Err(Refusal::new(Code::StaleCursor, detail));
        }
        Ok(position)
    }

    /// Takes one of the places for event streams and waits.
    pub fn watch(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        let full = |_| Refusal::too_many("Too many event streams and waits are open. Close some, or try again later.");
        self.watchers.clone().try_acquire_owned().map_err(full)
    }

    /// The live token that has this secret. A sign-in link is not one.
    pub async fn authenticate(&self, secret: &str) -> Result<Option<Token>, Refusal> {
        Ok(self.find_token(secret).await?.filter(|token| token.kind != TokenKind::SignInLink))
    }

    pub async fn find_token(&self, secret: &str) -> Result<Option<Token>, Refusal> {
        let hash = TokenHash::of(secret);
        let find = || self.workspace().map(|workspace| workspace.live_token(&hash, self.node.clock().now()).cloned());
        if let Some(token) = find()? {
            return Ok(Some(token));
        }
        // It may have been issued a moment ago, through another node.
        self.node.views().caught_up().await?;
        find()
    }

    /// What the token's person may do in the project with it. It does not check that the token is still live.
    pub fn role(&self, token: &Token, project: &Name) -> Result<Option<Role>, Refusal> {
        let role = self.workspace()?.role(&token.person, &self.project(project)?.state);
        Ok(role.map(|role| if token.read_only { Role::Viewer } else { role }))
    }
}

impl Deref for Desk {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
