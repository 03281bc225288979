//! Fetches whatever a task's next model call is waiting for.

use deskhand_events::task::{Facts, ModelTerms, Need, Preparation, Worked};

use super::{Context, Result, allowances, facts, offer::Offer, surroundings, system_prompt};

pub(super) async fn prepare(context: Context) -> Result {
    let Context { node, task, .. } = &context;
    node.log().disk().until_room().await;
    let facts = facts::gather(node, task, &mut context.local.borrow_mut().derived)?;
    let Some((need, terms)) = task.need(&facts).zip(facts.terms(task)) else { return Ok(None) };
    match need {
        Need::Conversation => Ok(Some(Worked::Prepared(Box::new(conversation(&context, &facts, terms).await?)))),
        Need::Allowance(draw) => Box::pin(allowances::draw(&context, draw)).await,
        Need::Recall => Box::pin(allowances::recall_own(&context)).await,
        Need::Slot => {
            let Some(model) = node.models().get(&terms.name).filter(|_| !node.is_draining()) else {
                return std::future::pending().await;
            };
            let permit = model.slots.clone().acquire_owned().await.ok();
            context.local.borrow_mut().slot = permit.map(|permit| (model.name.clone(), permit));
            Ok(None)
        }
    }
}

async fn conversation(Context { node, task, .. }: &Context, facts: &Facts, terms: &ModelTerms) -> Result<Preparation> {
    let outside = Offer::new(node, &task.spec, facts.agent.as_ref().map(|(_, agent)| agent)).menu();
    let system = system_prompt::render(node, &task.spec, facts, &outside)?;
    let earlier = surroundings::describe(node, &task.spec, facts, &outside).await?;
    let (tools, tools_bytes) = node.tool_lists().store(&**node.log(), &task.tool_list(facts, outside.specs())).await?;
    Ok(Preparation { model: terms.name.clone(), setup: terms.setup, system, tools, tools_bytes, earlier })
}
