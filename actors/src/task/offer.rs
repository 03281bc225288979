//! The outside tools that one task may use, and on what terms.

use std::sync::Arc;

use deskhand_events::{
    Effect, Name, ToolCall,
    agent::{AgentDefinition, Policy},
    task::{Admission, Mode, PUBLISH, Purpose, Spec, TASK_START, World},
};
use deskhand_tools::{Admitted, FIND_TOOLS, Menu, Ready, Schema};
use serde_json::Value;

use crate::Node;

pub(super) struct Offer {
    node: Node,
    spec: Arc<Spec>,
    agent: Option<Arc<AgentDefinition>>,
}

impl Offer {
    pub fn new(node: &Node, spec: &Arc<Spec>, agent: Option<&Arc<AgentDefinition>>) -> Self {
        Self { node: node.clone(), spec: spec.clone(), agent: agent.cloned() }
    }

    pub fn policy(&self, tool: &Ready) -> Policy {
        let Some(agent) = self.agent.as_ref().filter(|agent| agent.has_tools()) else { return Policy::Deny };
        if let Purpose::Query { may_look, .. } = self.spec.purpose
            && !(may_look && tool.terms.effect == Effect::ReadOnly)
        {
            return Policy::Deny;
        }
        if self.spec.replayed_at().is_some() && !tool.terms.is_held_to_clock {
            return Policy::Deny;
        }
        if self.spec.rerun.is_some() && tool.terms.effect == Effect::Outside {
            return Policy::Deny;
        }
        let name = tool.name();
        if name == TASK_START && self.spec.purpose != Purpose::Chat {
            return Policy::Deny;
        }
        if name == PUBLISH && !self.spec.may_publish() {
            return Policy::Deny;
        }
        let in_this_mode = tool.terms.complex_policy.filter(|_| self.spec.mode == Mode::Complex);
        agent.policy(name).or(in_this_mode).unwrap_or(tool.terms.policy)
    }

    fn tools(&self) -> Arc<[Arc<Ready>]> {
        self.node.toolbox().tools(&self.spec.host.project)
    }

    fn allowed(&self) -> Vec<Arc<Ready>> {
        self.tools().iter().filter(|tool| self.policy(tool) != Policy::Deny).cloned().collect()
    }

    /// Stands for the allowed ones among `tools`, so that a change to any other opens no new conversation.
    pub fn digest(&self, tools: &[Arc<Ready>]) -> u128 {
        let allowed = tools.iter().filter(|tool| self.policy(tool) != Policy::Deny);
        allowed.fold(0, |digest, tool| digest ^ tool.digest.as_u128())
    }

    pub fn menu(&self) -> Menu {
        self.agent.as_ref().map(|agent| Menu::new(self.allowed(), agent)).unwrap_or_default()
    }

    pub fn find(&self, name: &str) -> Option<Arc<Ready>> {
        match name {
            FIND_TOOLS => self.menu().finder(),
            _ => self.tools().iter().find(|tool| tool.name() == name).cloned(),
        }
    }
}

impl World for Offer {
    fn admit(&self, call: &ToolCall) -> Result<Admission, String> {
        let name = call.name.as_str();
        let tool = self.find(name).ok_or_else(|| match name {
            ToolCall::INDIRECT => {
                format!("{name} takes only name, as {FIND_TOOLS} gives it, and arguments. Call other tools directly.")
            }
            _ => format!("There is no tool {name:?}. Use one that you were given."),
        })?;
        let policy = self.policy(&tool);
        let Some(agent) = self.agent.as_ref().filter(|_| policy != Policy::Deny) else {
            return Err(format!("The policy denies {name} here, so it did not run. Find another way."));
        };
        let arguments = call.arguments_for(&tool.terms.spec.parameters)?;
        let admitted = tool.admit(&self.spec.host.project, agent, &arguments);
        let Admitted { effect, is_preapproved } = admitted.map_err(|why| self.node.toolbox().redact(why))?;
        Ok(Admission { asks: policy == Policy::Ask && !is_preapproved && !tool.terms.proposes, effect, arguments })
    }

    fn fits(&self, schema: &Value, value: &Value) -> Result<(), String> {
        Schema::compile(schema)?.check(value)
    }

    fn has_agent(&self, agent: &Name) -> bool {
        matches!(self.node.views().agent(&self.spec.host.project, agent), Ok(Some(_)))
    }
}
