//! Runs a tool whose intent is in the log.

use deskhand_events::{
    ToolCall, ToolResult,
    agent::Policy,
    task::{ToolOutcome, ToolStatus, Worked},
};
use deskhand_tools::{Invocation, Outcome};

use super::{Context, Result, facts, offer::Offer};

pub(super) async fn run(context: Context, call: u64, call_id: String) -> Result {
    let pending = context.task.pending.iter().find(|pending| pending.call.id == call_id);
    let Some(tool_call) = pending.map(|pending| pending.call.clone()) else { return Ok(None) };
    // A call that a crash cut short is started again on loading, whatever the disk holds.
    context.node.log().disk().until_room().await;
    let local = context.local.clone();
    let failed = |text| Outcome {
        text,
        status: ToolStatus::Failed,
        files: Vec::new(),
        claim: None,
        whole: None,
        fetched: None,
        proposal: None,
    };
    let Outcome { text, status, files, claim, whole, fetched, proposal } =
        invoke(context, &tool_call).await.unwrap_or_else(failed);
    if let Some(proposal) = proposal {
        return Ok(Some(Worked::Proposed { call, call_id, proposal: proposal.into() }));
    }
    local.borrow_mut().claims.extend(claim.map(|claim| (call_id.clone(), claim)));
    let outcome = ToolOutcome {
        tool: tool_call.name,
        status,
        result: ToolResult { call_id, text, is_error: status != ToolStatus::Ok },
        files,
        whole,
        fetched,
    };
    Ok(Some(Worked::ToolEnded { call, outcome: Box::new(outcome) }))
}

async fn invoke(Context { node, task, local, .. }: Context, call: &ToolCall) -> std::result::Result<Outcome, String> {
    const GONE: &str = "The tool or the agent is no longer there, so the call did not run.";

    let (spec, key, started) = (task.spec.clone(), task.call_key(&call.id), task.head.position);
    let facts = facts::gather(&node, &task, &mut local.borrow_mut().derived).map_err(|refusal| refusal.detail)?;
    let part_bytes = task.room(&facts) / task.pending.len().max(1);
    let approval =
        task.pending.iter().find(|pending| pending.call.id == call.id).and_then(|it| it.approval.as_deref().cloned());
    drop((task, facts));
    let agent_name = spec.agent.clone().ok_or(GONE)?;
    let agent = node.views().agent(&spec.host.project, &agent_name).map_err(|error| error.to_string())?.ok_or(GONE)?;
    let offer = Offer::new(&node, &spec, Some(&agent));
    let tool = offer.find(&call.name).ok_or(GONE)?;
    let invocation = Invocation {
        project: spec.host.project.clone(),
        task: spec.id,
        host: spec.host.clone(),
        session: spec.session.clone(),
        agent_name,
        agent,
        runner: spec.runner.clone(),
        key,
        started,
        arguments: call.arguments_for(&tool.terms.spec.parameters)?,
        as_of: spec.replayed_at(),
        files: spec.file_sight(),
        must_ask: offer.policy(&tool) != Policy::Allow,
        approval,
    };
    Ok(node.toolbox().run(&tool, &invocation, part_bytes).await)
}
