//! The outside tools that one task may use, and on what terms.

use std::sync::Arc;

use deskhand_events::{
    Name, ToolCall, ToolSpec,
    agent::{AgentDefinition, Policy},
    task::{Admission, Mode, Purpose, Spec, World},
};
use deskhand_tools::{Checked, FIND_TOOLS, Menu, Schema, Tool};
use serde_json::Value;

use super::task_start::{self, TaskStart};
use crate::{Node, notebook};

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

    fn tools(&self) -> Arc<[Arc<Checked>]> {
        self.node.toolbox().tools(&self.spec.host.project)
    }

    fn menu(&self) -> Option<Menu> {
        let tools = self.tools();
        let allowed =
            tools.iter().cloned().chain(self.task_start()).filter(|it| self.policy(&*it.tool) != Policy::Deny);
        Some(Menu::new(allowed.collect(), self.agent.as_ref()?))
    }

    pub fn find(&self, name: &str) -> Option<Arc<Checked>> {
        match name {
            task_start::NAME => self.task_start(),
            FIND_TOOLS => self.menu()?.finder(),
            _ => self.tools().iter().find(|checked| checked.tool.spec().name == name).cloned(),
        }
    }

    /// As the model sees them.
    pub fn offered(&self) -> Vec<ToolSpec> {
        self.menu().map(Menu::specs).unwrap_or_default()
    }
}

impl World for Kit {
    fn admit(&self, call: &ToolCall) -> Result<Admission, String> {
        let name = call.name.as_str();
        let checked = self.find(name).ok_or_else(|| match name {
            ToolCall::INDIRECT => {
                format!("{name} takes only name, as {FIND_TOOLS} gives it, and arguments. Call other tools directly.")
            }
            _ => format!("There is no tool {name:?}. Use one that you were given."),
        })?;
        let (tool, policy) = (&checked.tool, self.policy(&*checked.tool));
        if policy == Policy::Deny {
            return Err(format!("The policy denies {name} here, so it did not run. Find another way."));
        }
        let arguments = call.arguments_for(&tool.spec().parameters)?;
        checked.schema.check(&arguments).map_err(|problems| self.node.toolbox().redact(problems))?;
        let project = &self.spec.host.project;
        if let Some(objection) = self.agent.as_ref().and_then(|agent| tool.objection(project, agent, &arguments)) {
            return Err(objection);
        }
        let is_preapproved = || self.agent.as_ref().is_some_and(|agent| tool.is_preapproved(agent, &arguments));
        Ok(Admission { asks: policy == Policy::Ask && !is_preapproved(), effect: tool.effect(&arguments), arguments })
    }

    fn fits(&self, schema: &Value, value: &Value) -> Result<(), String> {
        Schema::compile(schema)?.check(value)
    }

    fn has_agent(&self, agent: &Name) -> bool {
        matches!(self.node.views().agent(&self.spec.host.project, agent), Ok(Some(_)))
    }
}
