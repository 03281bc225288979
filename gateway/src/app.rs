//! What the routes and the outside links of one server share.

use std::{ops::Deref, sync::Arc};

use deskhand_actors::{Committed, Node};
use deskhand_events::{
    Name, Refusal, StreamId,
    project::{Project, Role},
    workspace::{Token, TokenHash, TokenKind, Workspace},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::{automation_runner, config::Config, data::Data, folder::Folder, slack};

/// Cheap to clone.
#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub node: Node,
    pub config: Config,
    pub folder: Folder,
    /// Where people reach this server, with no slash at the end.
    pub url: String,
    /// Cancelled when the server starts to shut down. Whatever runs in the background ends with it.
    pub stopping: CancellationToken,
    /// A place for each open event stream or wait.
    pub watchers: Arc<Semaphore>,
    pub has_test_clock: bool,
    pub data: Data,
    pub automations: automation_runner::Runner,
    pub slack: slack::Slack,
}

impl App {
    pub fn new(shared: Shared) -> Self {
        Self(Arc::new(shared))
    }

    pub fn workspace(&self) -> Result<Committed<Workspace>, Refusal> {
        Ok(self.node.views().state(&StreamId::workspace())?)
    }

    pub fn project(&self, project: &Name) -> Result<Committed<Project>, Refusal> {
        Ok(self.node.views().state(&StreamId::project(project))?)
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

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
