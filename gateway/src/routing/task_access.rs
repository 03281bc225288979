//! Who may do what to one task: a member by their role, or an outside agent by its token's capability.

use std::ops::Deref;

use deskhand_actors::{Committed, desk};
use deskhand_events::{
    Folded, Id, Refusal, RefusalKind, StreamId,
    project::Role,
    task::{Capability, Power, Task},
    workspace::TokenKind,
};
use deskhand_projections::tasks::Bar;

use super::{Caller, Description, Extract, Holder, Incoming, Problem};

/// A caller who can see the path's task `{id}`. To anyone else it does not exist.
pub struct TaskAccess {
    pub caller: Caller,
    pub stream: StreamId,
    /// Decides the bar's buttons. An outside agent gets a viewer's.
    pub role: Role,
}

impl TaskAccess {
    pub async fn find(caller: Caller, id: Id) -> Result<Self, Refusal> {
        let views = caller.desk.node.views();
        if views.task_stream(id)?.is_none() {
            // It may have been given a moment ago, through another node.
            views.caught_up().await?;
        }
        let unknown = || Refusal::not_found(format!("There is no task {id} that you can see."));
        let stream = views.task_stream(id)?.ok_or_else(unknown)?;
        let role = match caller.require(&stream.project, Role::Viewer) {
            Err(refusal) if refusal.kind == RefusalKind::NotFound => return Err(unknown()),
            role => role?,
        };
        if let Some(top) = caller.bound_task()
            && !crate::access::is_in_subtree(&caller.desk, &stream, top)?
        {
            return Err(unknown());
        }
        let role = if caller.bound_task().is_some() { Role::Viewer } else { role };
        Ok(Self { caller, stream, role })
    }

    pub fn task(&self) -> Result<Committed<Task>, Refusal> {
        Ok(self.desk.node.views().state(&self.stream)?)
    }

    pub fn bar(&self, task: &Folded<Task>) -> Result<Bar, Refusal> {
        Ok(self.desk.node.views().bar(task, self.role, self.desk.node.clock().now())?)
    }

    /// That of the caller's token, if it is an outside agent's.
    pub fn capability(&self) -> Option<&Capability> {
        if let TokenKind::Task { capability, .. } = &self.token.kind { Some(capability) } else { None }
    }

    /// Checks something that a capability can cover. The person behind a capability needs the role too.
    pub fn permit(&self, power: Power) -> Result<(), Refusal> {
        if power != Power::Read {
            self.require(&self.stream.project, Role::Editor)?;
        }
        let TokenKind::Task { project, task, capability } = &self.token.kind else { return Ok(()) };
        desk::authorise(&self.desk.node, &StreamId::task(project, *task), capability, power, &self.stream)
    }
}

/// A caller who may read the task.
pub struct TaskReader(pub TaskAccess);

/// An editor, or an outside agent. The handler names the power that it needs.
pub struct TaskDelegate(pub TaskAccess);

/// A person who may control the task. No capability is enough.
pub struct TaskEditor(pub TaskAccess);

/// An admin of the task's project.
pub struct TaskAdmin(pub TaskAccess);

async fn in_path(incoming: &mut Incoming) -> Result<TaskAccess, Problem> {
    let Holder(caller) = Holder::extract(incoming).await?;
    let id = incoming.path().get("id").map_err(|_| Refusal::not_found("There is no such task. Its id is a UUID."))?;
    Ok(TaskAccess::find(caller, id).await?)
}

impl Extract for TaskReader {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let access = in_path(incoming).await?;
        access.permit(Power::Read)?;
        Ok(Self(access))
    }

    fn describe(description: &mut Description) {
        description.needs("viewer");
    }
}

impl Extract for TaskDelegate {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let access = in_path(incoming).await?;
        access.require(&access.stream.project, Role::Editor)?;
        Ok(Self(access))
    }

    fn describe(description: &mut Description) {
        description.needs("editor");
    }
}

impl Extract for TaskEditor {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let TaskDelegate(access) = TaskDelegate::extract(incoming).await?;
        if access.bound_task().is_some() {
            return Err(Refusal::forbidden("Only a person can do this, and this token acts for a task.").into());
        }
        Ok(Self(access))
    }

    fn describe(description: &mut Description) {
        description.needs("editor");
    }
}

impl Extract for TaskAdmin {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let TaskEditor(access) = TaskEditor::extract(incoming).await?;
        access.require(&access.stream.project, Role::Admin)?;
        Ok(Self(access))
    }

    fn describe(description: &mut Description) {
        description.needs("admin");
    }
}

impl Deref for TaskAccess {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}
