//! The outside tools that one task may use, and on what terms.

use std::sync::Arc;

use deskhand_events::{
    Name, ToolSpec,
    agent::{AgentDefinition, Policy},
    task::{Admission, Mode, Purpose, Spec, World},
};
use serde_json::Value;

use super::task_start::{self, TaskStart};
use crate::{
    Node, notebook,
    tools::{Checked, Schema, Tool},
};

pub(super) struct Kit {
    node: Node,
    spec: Arc<Spec>,
    agent: Option<Arc<AgentDefinition>>,
}

impl Kit {
    pub fn new(node: &Node, spec: &Arc<Spec>, agent: Option<&Arc<AgentDefinition>>) -> Self {
        Self { node: node.clone(), spec: spec.clone(), agent: agent.cloned() }
    }

    fn policy(&self, tool: &dyn Tool) -> Policy {
        let Some(agent) = self.agent.as_ref().filter(|agent| agent.has_tools()) else { return Policy::Deny };
        if let Purpose::Query { may_look, .. } = self.spec.purpose
            && !(may_look && tool.is_read_only())
        {
            return Policy::Deny;
        }
        let name = tool.spec().name.as_str();
        let keeps_records = self.spec.mode == Mode::Complex && notebook::TOOL_NAMES.contains(&name);
        agent.policy(name).unwrap_or_else(|| if keeps_records { Policy::Allow } else { tool.default_policy() })
    }

    fn task_start(&self) -> Option<Arc<Checked>> {
        (self.spec.purpose == Purpose::Chat).then(|| TaskStart::checked(&self.node, &self.spec)).flatten()
    }

    pub fn find(&self, name: &str) -> Option<Arc<Checked>> {
        if name == task_start::NAME {
            return self.task_start();
        }
        self.node.toolbox().tools().iter().find(|checked| checked.tool.spec().name == name).cloned()
    }

    /// As the model sees them.
    pub fn offered(&self) -> Vec<ToolSpec> {
        let tools = self.node.toolbox().tools();
        let tools = tools.iter().cloned().chain(self.task_start());
        tools.filter(|it| self.policy(&*it.tool) != Policy::Deny).map(|it| it.tool.spec().clone()).collect()
    }
}

impl World for Kit {
    fn admit(&self, name: &str, arguments: &Value) -> Result<Admission, String> {
        let checked =
            self.find(name).ok_or_else(|| format!("There is no tool {name:?}. Use one that you were given."))?;
        let (tool, policy) = (&checked.tool, self.policy(&*checked.tool));
        if policy == Policy::Deny {
            return Err(format!("The policy denies {name} here, so it did not run. Find another way."));
        }
        checked.schema.check(arguments)?;
        let is_preapproved = || self.agent.as_ref().is_some_and(|agent| tool.is_preapproved(agent, arguments));
        Ok(Admission { asks: policy == Policy::Ask && !is_preapproved(), effect: tool.effect(arguments) })
    }

    fn fits(&self, schema: &Value, value: &Value) -> Result<(), String> {
        Schema::compile(schema)?.check(value)
    }

    fn has_agent(&self, agent: &Name) -> bool {
        matches!(self.node.views().agent(&self.spec.host.project, agent), Ok(Some(_)))
    }
}
