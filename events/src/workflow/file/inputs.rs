//! Matches the inputs that were given with those that the file declares.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    Reader,
    syntax::{File, InputKind},
};
use crate::{MAX_NESTING, is_too_deep};

const MAX_INPUTS: usize = 100;
const MAX_INPUT_BYTES: usize = 32 << 10;

/// An input, as its file declares it.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = WorkflowInput)]
pub struct DeclaredInput {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: InputKind,
    /// It has no default, and must be given.
    pub required: bool,
    pub default: Option<Value>,
    pub description: Option<String>,
}

/// In the order of the file. One that cannot be read has none.
pub fn declared_inputs(source: &str) -> Vec<DeclaredInput> {
    let inputs = super::normalised(source).ok().and_then(|source| File::parse(&source).ok()).map(|file| file.inputs.0);
    let inputs = inputs.into_iter().flatten().take(MAX_INPUTS).map(|(name, input)| DeclaredInput {
        name: name.value,
        kind: input.kind,
        required: input.required && input.default.is_none(),
        default: input.default.map(|default| default.value),
        description: input.description,
    });
    inputs.collect()
}

impl Reader<'_> {
    pub(super) fn resolve_inputs(&mut self) {
        let (file, given) = (self.file, self.surroundings.inputs);
        if let Some((key, _)) = file.inputs.0.get(MAX_INPUTS) {
            return self.note(key.referenced, format!("a workflow has at most {MAX_INPUTS} inputs"));
        }
        for (key, input) in &file.inputs.0 {
            let Some(name) = self.name(key) else { continue };
            let wants = input.kind.wants();
            let default = input.default.as_ref().and_then(|default| {
                let unfit = || self.fault(default.referenced, format!("the default of {name} must be {wants}"));
                input.kind.accept(&default.value).or_else(unfit)
            });
            let value = match given.and_then(|given| given.get(&name)) {
                Some(value) => {
                    let unfit = || self.fault(key.referenced, format!("the input {name} must be {wants}"));
                    input.kind.accept(value).or_else(unfit)
                }
                None if input.required && input.default.is_none() && given.is_some() => {
                    let about = input.description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
                    self.fault(key.referenced, format!("the input {name}{about} is required. Give {wants} for it"))
                }
                None => default,
            };
            // One that is refused is not filled in, as that would cost its size for each step.
            let value = value.and_then(|value| {
                let why = if value.to_string().len() > MAX_INPUT_BYTES {
                    format!("is over {MAX_INPUT_BYTES} bytes. Pass a file's path")
                } else if is_too_deep(&value) {
                    format!("is nested more than {MAX_NESTING} levels deep")
                } else {
                    return Some(value);
                };
                self.fault(key.referenced, format!("the input {name} {why}"))
            });
            self.inputs.insert(name, value.unwrap_or(Value::Null));
        }
        for name in given.into_iter().flatten().map(|(name, _)| name).filter(|name| file.input(name).is_none()) {
            let place = file.inputs.0.first().map_or(file.name.referenced, |(key, _)| key.referenced);
            self.note(place, format!("{name} was given, but the workflow has no such input"));
        }
    }
}
