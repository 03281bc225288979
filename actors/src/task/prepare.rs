//! Fetches whatever a task's next model call is waiting for.

use deskhand_events::{
    Kind, as_data, shorten,
    task::{Facts, ModelTerms, Need, Preparation, Purpose, Spec, Worked},
};

use super::{Context, Result, allowances, facts, offer::Offer, system_prompt};
use crate::Node;

const EARLIER_MESSAGES: usize = 12;
const EARLIER_MESSAGE_CHARACTERS: usize = 600;

pub(super) async fn prepare(context: Context) -> Result {
    let Context { node, task, .. } = &context;
    node.log().disk().until_room().await;
    let facts = facts::gather(node, task)?;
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
    let outside = Offer::new(node, &task.spec, facts.agent.as_ref().map(|(_, agent)| agent)).offered();
    let (tools, tools_bytes) = node.tool_lists().store(&**node.log(), task.tool_list(facts, outside)).await?;
    let system = system_prompt::render(node, &task.spec, facts)?;
    let earlier = earlier(node, &task.spec).await?;
    Ok(Preparation { model: terms.name.clone(), setup: terms.setup, system, tools, tools_bytes, earlier })
}

/// The session's latest ordinary messages, so that a goal can refer to them. A firing starts afresh.
async fn earlier(node: &Node, spec: &Spec) -> Result<Option<String>> {
    let wants_them = match spec.purpose {
        Purpose::Goal | Purpose::Lead => spec.firing().is_none(),
        Purpose::Chat => spec.session.kind == Kind::Channel,
        Purpose::Query { may_look, .. } => may_look,
        Purpose::Child(_) | Purpose::Container => false,
    };
    let messages =
        if wants_them { node.views().recent_chat(&spec.session, EARLIER_MESSAGES).await? } else { Vec::new() };
    let lines =
        messages.iter().map(|(author, text)| format!("{author}: {}", shorten(text, EARLIER_MESSAGE_CHARACTERS)));
    Ok((!messages.is_empty()).then(|| as_data("earlier in this session", &Vec::from_iter(lines).join("\n"))))
}
