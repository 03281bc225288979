//! One step of the file: which kind it is, and whether its keys fit that kind.

use serde_json::Value;
use serde_saphyr::Spanned;

use super::{Reader, quote, syntax};
use crate::workflow::{MAX_PROMPT, MAX_REVIEW_TITLE, Step, StepAction, Template};

const MAX_SCHEMA_BYTES: usize = 32 << 10;

impl Reader<'_> {
    pub(super) fn step(&mut self, index: usize, needs: Vec<usize>) -> Option<Step> {
        let (key, step) = &self.file.steps.value.0[index];
        let name = self.name(key);
        let review_timeout = step.human_review.as_ref().and_then(|review| review.timeout.as_ref());
        if let (Some(second), Some(_)) = (&step.timeout, review_timeout) {
            self.note(second.referenced, "the review has a timeout of its own. Keep one of the two");
        }
        let timeout_ms = self.duration(review_timeout.or(step.timeout.as_ref()));
        let action = match (&step.agent, &step.task, &step.human_review) {
            (Some(agent), None, None) => {
                let (name, prompt) = (self.name(agent), self.prompt(index));
                if let Some(name) = name.as_ref().filter(|name| !(self.surroundings.has_agent)(name)) {
                    self.note(agent.referenced, format!("this project has no agent {name}. Create it first"));
                }
                StepAction::Agent { schema: self.schema(step), agent: name?, prompt: prompt? }
            }
            (None, Some(task), None) => {
                let (task, prompt) = (self.target(index, task), self.prompt(index));
                StepAction::Task { schema: self.schema(step), task: task?, prompt: prompt? }
            }
            (None, None, Some(review)) => self.review(index, step, review)?,
            _ => {
                let cause = format!("step {} needs exactly one of agent, task and human_review", quote(&key.value));
                return self.fault(key.referenced, cause);
            }
        };
        Some(Step { name: name?, needs, timeout_ms, action })
    }

    fn prompt(&mut self, index: usize) -> Option<Template> {
        let (key, step) = &self.file.steps.value.0[index];
        match step.prompt.as_ref().filter(|prompt| !prompt.value.trim().is_empty()) {
            Some(prompt) => self.template(index, prompt, MAX_PROMPT),
            None => self.fault(key.referenced, format!("step {} needs a prompt", quote(&key.value))),
        }
    }

    fn review(&mut self, index: usize, step: &syntax::Step, review: &syntax::Review) -> Option<StepAction> {
        let output = step.output.as_ref().map(|output| output.schema.referenced);
        if let Some(place) = step.prompt.as_ref().map(|prompt| prompt.referenced).or(output) {
            self.note(place, "a review has no prompt or output. Say what to look at in its summary");
        }
        let title = self.template(index, &review.title, MAX_REVIEW_TITLE);
        let summary = match &review.summary {
            Some(summary) => self.template(index, summary, MAX_PROMPT),
            None => Some(Template::default()),
        };
        let feedback_target = review.feedback_target.as_ref().and_then(|target| self.target(index, &target.task));
        Some(StepAction::Review { title: title?, summary: summary?, feedback_target })
    }

    fn schema(&mut self, step: &syntax::Step) -> Option<Value> {
        let schema: &Spanned<Value> = &step.output.as_ref()?.schema;
        let checked = if !schema.value.is_object() {
            Err("it must be a mapping, such as { type: string }".into())
        } else if schema.value.to_string().len() > MAX_SCHEMA_BYTES {
            Err(format!("it is over {MAX_SCHEMA_BYTES} bytes"))
        } else if let Some(target) = outside_reference(&schema.value) {
            Err(format!("{} is outside it, and nothing is fetched. Put that part under $defs", quote(target)))
        } else {
            (self.surroundings.check_schema)(&schema.value)
        };
        match checked {
            Ok(()) => Some(schema.value.clone()),
            Err(cause) => self.fault(schema.referenced, format!("the schema cannot be used: {cause}")),
        }
    }
}

fn outside_reference(schema: &Value) -> Option<&str> {
    match schema {
        Value::Object(entries) => entries.iter().find_map(|(key, value)| match (key.as_str(), value) {
            ("$ref" | "$dynamicRef", Value::String(target)) if !target.starts_with('#') => Some(target.as_str()),
            _ => outside_reference(value),
        }),
        Value::Array(items) => items.iter().find_map(outside_reference),
        _ => None,
    }
}
