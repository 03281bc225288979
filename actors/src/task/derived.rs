//! What follows from a task's definitions alone. Every decision needs it, and it seldom changes.

use std::sync::Arc;

use deskhand_events::{
    Id, StreamId,
    agent::AgentDefinition,
    meter::Cap,
    task::{ModelTerms, Spec},
};
use deskhand_models::Model;
use deskhand_tools::Ready;

use super::offer::Offer;
use crate::Node;

const DEFAULT_MODEL: &str = "default";

/// All that [`Derived`] depends on.
pub(super) struct Definitions {
    pub spec: Arc<Spec>,
    pub agent: Option<Arc<AgentDefinition>>,
    pub tools: Arc<[Arc<Ready>]>,
    /// The revisions at which the agent, the host and the project's instructions were last set.
    pub revisions: (u64, u64, u64),
}

impl Definitions {
    /// Addresses are enough, since what is held here can neither change nor make way for something else.
    fn are(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.spec, &other.spec)
            && self.agent.as_ref().map(Arc::as_ptr) == other.agent.as_ref().map(Arc::as_ptr)
            && Arc::ptr_eq(&self.tools, &other.tools)
            && self.revisions == other.revisions
    }
}

pub(super) struct Derived {
    from: Definitions,
    pub model: Option<ModelTerms>,
    pub fallback: Option<ModelTerms>,
    pub workspace: StreamId,
    pub notebook: StreamId,
    /// Those that would cover the task, whether or not they are set.
    pub caps: Vec<(Cap, StreamId)>,
}

impl Derived {
    /// Works it out again only if `kept` came from other definitions.
    pub fn of<'a>(node: &Node, definitions: Definitions, kept: &'a mut Option<Box<Self>>) -> &'a Self {
        kept.take_if(|kept| !kept.from.are(&definitions));
        kept.get_or_insert_with(|| Box::new(Self::new(node, definitions)))
    }

    fn new(node: &Node, from: Definitions) -> Self {
        let Definitions { spec, agent, tools, revisions: (agent_at, host_at, project_at) } = &from;
        let setup = (Offer::new(node, spec, agent.as_ref()).digest(tools), agent_at, host_at, project_at);
        let terms = |model: &Arc<Model>| ModelTerms {
            name: model.name.clone(),
            setup: Id::derive(format_args!("{}/{}/{setup:?}", model.name, model.fingerprint)),
            provider_model: model.config().model.as_str().into(),
            prices: model.prices,
            max_output_tokens: model.max_output_tokens,
            context_tokens: model.context_tokens,
            retry_delay_ms: model.retry_delay_ms,
        };
        let model = agent.as_ref().and_then(|agent| node.models().get(agent.model.as_deref().unwrap_or(DEFAULT_MODEL)));
        let fallback = model.and_then(|model| node.models().get(model.fallback.as_deref()?));
        let caps = Cap::over(&spec.host.project, spec.firing().map(|firing| &firing.automation));
        Self {
            model: model.map(terms),
            fallback: fallback.map(terms),
            workspace: StreamId::workspace(),
            notebook: spec.session.notebook(),
            caps: caps.map(|cap| (cap.clone(), cap.stream())).collect(),
            from,
        }
    }
}
