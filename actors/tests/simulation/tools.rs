//! `look` reads, `send` has an outside effect, and `pay` has one that needs approval.

use std::sync::Arc;

use deskhand_events::{Effect, agent::Policy};
use deskhand_tools::{Invocation, Kit, Terms, Tool, ToolError, ToolResult};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{leases::Life, world::Outside};

const TOOLS: [(&str, Effect, Policy); 3] = [
    ("look", Effect::ReadOnly, Policy::Allow),
    ("send", Effect::Outside, Policy::Allow),
    ("pay", Effect::Outside, Policy::Ask),
];

pub fn is_simulated(tool: &str) -> bool {
    TOOLS.iter().any(|(name, ..)| *name == tool)
}

pub fn kit(outside: &Arc<Outside>, life: Life) -> Kit {
    TOOLS.into_iter().fold(Kit::default(), |kit, (name, effect, policy)| {
        let terms = Terms { policy, ..Terms::of::<Errand>(name, effect) };
        kit.with::<Errand>((terms, outside.clone(), life))
    })
}

/// A simulated tool.
#[derive(Deserialize, ToSchema)]
struct Errand {
    /// No reply of the model repeats another's.
    n: u64,
}

impl Tool for Errand {
    type Needs = (Terms, Arc<Outside>, Life);

    fn terms((terms, ..): &Self::Needs) -> Terms {
        terms.clone()
    }

    async fn run(self, (terms, outside, life): &Self::Needs, call: &Invocation) -> ToolResult {
        let tool = &terms.spec.name;
        outside.tell(*life, format_args!("runs {tool} {} for {}", self.n, call.task));
        let effect = (terms.effect == Effect::Outside).then(|| format!("{tool} {}", self.n));
        outside.ledger.lock().tool_ran(call.task, call.key, effect, *life);
        outside.chance.delay(400).await;
        if outside.chance.fault(10) {
            return Err(ToolError::Transient("It broke.".into()));
        }
        Ok("Fine.".to_owned().into())
    }
}
