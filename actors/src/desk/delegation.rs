//! Child tasks for callers outside the parent's own turn: people, outside agents and workflows.

use deskhand_events::{
    Code, Origin, Refusal, StreamId,
    project::Project,
    task::{Capability, ChildRequest, Command, Power, Task},
};

use crate::{Committed, Node};

/// Gives the child, once it exists.
pub async fn spawn(
    node: &Node,
    parent: &StreamId,
    request: ChildRequest,
    origin: Origin,
) -> Result<Committed<Task>, Refusal> {
    let child = StreamId::task(&parent.project, request.id);
    node.send::<Task>(parent, Command::Spawn(Box::new(request)), origin).await?;
    Ok(node.views().watch(&child, Task::exists).await?)
}

/// Checks that an outside agent, whose token is bound to `holder`, may use `power` on `target`.
pub fn authorise(
    node: &Node,
    holder: &StreamId,
    token: &Capability,
    power: Power,
    target: &StreamId,
) -> Result<(), Refusal> {
    let views = node.views();
    let (top, task) = (views.state::<Task>(holder)?, views.state::<Task>(target)?);
    let is_below = task.spec.lineage().is_some_and(|lineage| lineage.ancestors.contains(&top.spec.id));
    if holder.project != target.project || !(is_below || holder == target) {
        return Err(Refusal::not_found(format!("There is no task {} in this token's subtree.", target.key)));
    } else if power == Power::Prompt && !is_below {
        return Err(Refusal::new(Code::Cycle, "A token can prompt its task's descendants, but not that task itself."));
    } else if power == Power::Prompt && !views.state::<Project>(&StreamId::project(&holder.project))?.delegation {
        return Err(Refusal::new(Code::DelegationOff, "An admin has switched delegation off for this project."));
    }
    token.narrowed_by(&top.spec.capability).permit(power, node.clock().now())
}
