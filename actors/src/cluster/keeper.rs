//! Makes what this node runs agree with the leases, and the leases with the plan.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use bytes::Bytes;
use deskhand_events::{Name, StreamId, Wake, workspace::Workspace};
use futures_util::{StreamExt, stream};
use tokio::time::sleep;

use super::{
    Cluster, encode,
    heartbeat::Standing,
    leases::Scope,
    plan::{Plan, plan},
};
use crate::Node;

const AT_ONCE: usize = 32;
/// A command waits this long for the planned node to claim its project. Then the node that has the command does.
pub(super) const PLANNED_CLAIM_WAIT: Duration = Duration::from_millis(250);

impl Cluster {
    pub(super) async fn keep(self: Arc<Self>, node: Node) {
        let (mut table, workspace) = (self.table.subscribe(), StreamId::workspace());
        loop {
            table.mark_unchanged();
            let count = self.reconcile(&node).await;
            let has_new_project = |workspace: &Workspace| workspace.projects.len() > count;
            tokio::select! {
                _ = table.changed() => {}
                () = self.nudge.notified() => {}
                Ok(_) = node.views().watch(&workspace, has_new_project) => {}
                () = sleep(self.settings.beat() / 2) => {}
            }
        }
    }

    /// Gives the number of projects that it went by.
    pub(super) async fn reconcile(&self, node: &Node) -> usize {
        let Ok(workspace) = node.views().state::<Workspace>(&StreamId::workspace()) else { return usize::MAX };
        let standing = *self.standing.read();
        self.drop_lost(node, standing).await;
        if standing.is_valid() && self.table.borrow().knows(standing.life) {
            let projects: BTreeSet<_> =
                workspace.projects.iter().cloned().chain([StreamId::workspace_scope()]).collect();
            let Plan { take, surplus } = plan(&self.table.borrow(), &projects, standing.life);
            let demanded = std::mem::take(&mut *self.demanded.lock());
            let scopes = take.into_iter().chain(demanded).map(Scope::Project).chain(self.wanted_singletons());
            let scopes: BTreeSet<_> = if self.leaving.is_cancelled() { BTreeSet::new() } else { scopes.collect() };
            stream::iter(scopes).for_each_concurrent(AT_ONCE, |scope| self.claim(scope, standing)).await;
            self.hand_over(node, surplus).await;
            self.take_up(node, standing).await;
        }
        workspace.projects.len()
    }

    async fn drop_lost(&self, node: &Node, standing: Standing) {
        let lost: Vec<_> = {
            let (table, running) = (self.table.borrow(), self.running.read());
            let is_ours = |project: &Name| table.owner(&Scope::Project(project.clone())) == Some(standing.life);
            let is_kept = |project, term| standing.is_valid() && term == standing.term && is_ours(project);
            running.iter().filter(|(project, term)| !is_kept(project, **term)).map(|(name, _)| name.clone()).collect()
        };
        for project in lost {
            tracing::warn!(%project, "this node's lease has lapsed, so it stops running the project");
            self.put_down(node, &project).await;
        }
    }

    pub(super) async fn put_down(&self, node: &Node, project: &Name) {
        self.running.write().remove(project);
        node.abandon(project).await;
    }

    async fn claim(&self, scope: Scope, standing: Standing) {
        let (owner, revision) = {
            let table = self.table.borrow();
            (table.owner(&scope), table.claim_revision(&scope))
        };
        if owner.is_none() {
            self.write(&scope.to_string(), encode(&standing.life), revision).await;
        }
    }

    async fn release(&self, scope: &Scope) {
        let (owner, revision) = {
            let table = self.table.borrow();
            (table.owner(scope), table.claim_revision(scope))
        };
        if owner == Some(self.life()) {
            self.write(&scope.to_string(), Bytes::new(), revision).await;
        }
    }

    /// Only projects that owe no work move, so that evening out the load does not cut steps short. On a full disk
    /// nothing would ever come to rest, so all of them move.
    async fn hand_over(&self, node: &Node, surplus: usize) {
        if surplus == 0 {
            return;
        }
        let (running, mut quiet): (Vec<_>, Vec<_>) = (self.running.read().keys().cloned().collect(), Vec::new());
        for project in running {
            let wakes = node.views().wakes(&project).await;
            if self.is_disk_full() || wakes.is_ok_and(|wakes| wakes.iter().all(|(_, wake)| *wake != Wake::Now)) {
                self.put_down(node, &project).await;
                quiet.push(project);
            }
            if quiet.len() == surplus {
                break;
            }
        }
        let release = async |project| self.release(&Scope::Project(project)).await;
        stream::iter(quiet).for_each_concurrent(AT_ONCE, release).await;
    }

    /// Starts whatever is claimed in this node's name and is not running yet.
    async fn take_up(&self, node: &Node, standing: Standing) {
        let ours: BTreeSet<_> = {
            let table = self.table.borrow();
            table.claims.keys().filter(|scope| table.owner(scope) == Some(standing.life)).cloned().collect()
        };
        let wanted = self.wanted_singletons();
        for scope in ours.iter().filter(|scope| matches!(scope, Scope::Singleton(_)) && !wanted.contains(scope)) {
            self.release(scope).await;
        }
        {
            // Held meanwhile, so that a break cannot come between the check and the start.
            let now = self.standing.read();
            for (scope, holder) in self.singletons.lock().iter() {
                let is_held = now.term == standing.term && now.is_valid() && ours.contains(scope);
                holder.send_if_modified(|was_held| std::mem::replace(was_held, is_held) != is_held);
            }
        }
        let new = ours.into_iter().filter_map(|scope| match scope {
            Scope::Project(project) if !self.running.read().contains_key(&project) => Some(project),
            Scope::Project(_) | Scope::Singleton(_) => None,
        });
        let new: Vec<_> = new.collect();
        stream::iter(new).for_each_concurrent(AT_ONCE, |project| self.adopt(node, project, standing)).await;
    }

    async fn adopt(&self, node: &Node, project: Name, standing: Standing) {
        self.running.write().insert(project.clone(), standing.term);
        match node.adopt(&project).await {
            Ok(()) => self.adopted.notify_waiters(),
            Err(refusal) => {
                tracing::warn!(%project, "the project cannot be taken up yet: {refusal}");
                self.put_down(node, &project).await;
            }
        }
    }

    fn wanted_singletons(&self) -> Vec<Scope> {
        let mut singletons = self.singletons.lock();
        singletons.retain(|_, holder| !holder.is_closed());
        singletons.keys().cloned().collect()
    }

    pub(super) fn stop_singletons(&self) {
        for holder in self.singletons.lock().values() {
            holder.send_if_modified(std::mem::take);
        }
    }
}
