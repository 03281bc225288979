//! Tools, each paired with what it needs and ready to be offered.

use std::sync::Arc;

use deskhand_events::{Effect, Id, Name, agent::AgentDefinition};
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{Invocation, Schema, Terms, Tool, ToolError, ToolResult, Vetted};

/// Tools that are registered together.
#[derive(Default)]
pub struct Kit(pub(super) Vec<Arc<Ready>>);

impl Kit {
    #[must_use]
    pub fn with<T: Tool>(mut self, needs: T::Needs) -> Self {
        self.0.push(Ready::built_in::<T>(needs));
        self
    }
}

/// A [`Tool`] without its type.
pub struct Ready {
    pub terms: Terms,
    /// Stands for the spec. It is the same on every node.
    pub digest: Id,
    schema: Schema,
    tool: Box<dyn AnyTool>,
}

/// What the gate makes of one call.
pub struct Admitted {
    pub effect: Effect,
    pub is_preapproved: bool,
}

impl Ready {
    pub(super) fn new<T: Tool>(needs: T::Needs, schema: Schema) -> Arc<Self> {
        let terms = T::terms(&needs);
        let digest = Id::derive(serde_json::json!(terms.spec));
        Arc::new(Self { terms, digest, schema, tool: Box::new(Paired::<T>(needs)) })
    }

    pub(super) fn built_in<T: Tool>(needs: T::Needs) -> Arc<Self> {
        let schema = Schema::compile(&T::terms(&needs).spec.parameters).expect("a derived schema is valid");
        Self::new::<T>(needs, schema)
    }

    pub fn name(&self) -> &str {
        &self.terms.spec.name
    }

    /// An error is for the model.
    pub fn admit(&self, project: &Name, agent: &AgentDefinition, arguments: &Value) -> Result<Admitted, String> {
        self.schema.check(arguments)?;
        let Vetted { is_preapproved, only_reads } = self.tool.vet(project, agent, arguments)?;
        Ok(Admitted { effect: if only_reads { Effect::ReadOnly } else { self.terms.effect }, is_preapproved })
    }

    pub(super) async fn run(&self, call: &Invocation) -> ToolResult {
        self.tool.run(call).await
    }
}

trait AnyTool: Send + Sync {
    fn vet(&self, project: &Name, agent: &AgentDefinition, arguments: &Value) -> Result<Vetted, String>;
    fn run<'a>(&'a self, call: &'a Invocation) -> BoxFuture<'a, ToolResult>;
}

struct Paired<T: Tool>(T::Needs);

impl<T: Tool> AnyTool for Paired<T> {
    fn vet(&self, project: &Name, agent: &AgentDefinition, arguments: &Value) -> Result<Vetted, String> {
        parse::<T>(arguments)?.vet(&self.0, project, agent)
    }

    fn run<'a>(&'a self, call: &'a Invocation) -> BoxFuture<'a, ToolResult> {
        Box::pin(async { parse::<T>(&call.arguments).map_err(ToolError::Failed)?.run(&self.0, call).await })
    }
}

fn parse<T: Tool>(arguments: &Value) -> Result<T, String> {
    T::deserialize(arguments).map_err(|error| format!("Bad arguments: {error}."))
}
