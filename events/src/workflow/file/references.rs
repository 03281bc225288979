//! What stands between `${{` and `}}`: an input, which is filled in now, or something that an earlier step reports.

use serde_json::Value;
use serde_saphyr::Spanned;

use super::{Reader, quote};
use crate::{
    Id,
    workflow::{
        Field, Reference, Target, Template,
        template::{Piece, descend, pieces, plain},
    },
};

/// All the templates of a plan together, once the inputs are in.
const MAX_FILLED_BYTES: usize = 8 << 20;
const REVIEW_OUTPUT: [&str; 2] = ["reviewer", "comment"];

enum Meaning<'a> {
    Known(&'a Value),
    Reported(Reference),
}

impl Reader<'_> {
    pub(super) fn template(&mut self, step: usize, text: &Spanned<String>, most: usize) -> Option<Template> {
        let (mut template, mut length) = (Template::default(), 0);
        for piece in pieces(&text.value) {
            let filled = match piece {
                Piece::Text(text) => text.into(),
                Piece::Placeholder { written, path } => match self.meaning(step, path) {
                    Ok(Meaning::Known(value)) => plain(value),
                    Ok(Meaning::Reported(reference)) => {
                        template.push_reference(reference);
                        continue;
                    }
                    Err(cause) => {
                        self.note_within(text, written, cause);
                        continue;
                    }
                },
                Piece::Unclosed(written) => {
                    let cause = "this ${{ has no }}. For the characters themselves, write ${{ '${{' }}";
                    self.note_within(text, written, cause.into());
                    continue;
                }
            };
            length += filled.chars().count();
            template.push_text(&filled);
            self.filled_bytes += filled.len();
            if length > most {
                return self.fault(text.referenced, format!("with its inputs in, this is over {most} characters"));
            } else if self.filled_bytes > MAX_FILLED_BYTES {
                let cause = format!("with its inputs in, the workflow is over {} MiB", MAX_FILLED_BYTES >> 20);
                return self.fault(text.referenced, cause);
            }
        }
        Some(template)
    }

    pub(super) fn target(&mut self, step: usize, text: &Spanned<String>) -> Option<Target> {
        let mut parts = pieces(text.value.trim());
        parts.retain(|piece| *piece != Piece::Text(""));
        let target = match parts[..] {
            [Piece::Text(id)] => id.parse().ok().map(Target::Task),
            [Piece::Placeholder { written, path }] => match self.meaning(step, path) {
                Ok(Meaning::Reported(Reference { step, field: Field::TaskId })) => Some(Target::OfStep(step)),
                Ok(Meaning::Reported(_)) => None,
                Ok(Meaning::Known(_)) if self.surroundings.inputs.is_none() => Some(Target::Task(Id::default())),
                Ok(Meaning::Known(value)) => plain(value).parse().ok().map(Target::Task),
                Err(cause) => {
                    self.note_within(text, written, cause);
                    return None;
                }
            },
            _ => None,
        };
        let cause = "task must be a task's id, an input that holds one, or ${{ steps.NAME.task_id }}";
        target.or_else(|| self.fault(text.referenced, cause))
    }

    fn meaning(&self, step: usize, path: &str) -> Result<Meaning<'_>, String> {
        match path.split('.').collect::<Vec<_>>()[..] {
            ["inputs", name, ref keys @ ..] => {
                let value = self.inputs.get(name).ok_or_else(|| format!("there is no input {}", quote(name)))?;
                match descend(value, keys) {
                    None if !value.is_null() => Err(format!("the input {name} has no {}", quote(&keys.join(".")))),
                    found => Ok(Meaning::Known(found.unwrap_or(value))),
                }
            }
            ["steps", name, ref field @ ..] => {
                let source = *self.places.get(name).ok_or_else(|| format!("there is no step {}", quote(name)))?;
                if self.ancestors.as_ref().is_some_and(|ancestors| !ancestors[step].contains(source)) {
                    return Err(format!("{name} may not have ended when this step starts. Add it to needs"));
                }
                Ok(Meaning::Reported(Reference { step: source, field: self.field(source, field)? }))
            }
            _ => Err(format!("{} is not a reference. Start with inputs.NAME or steps.NAME", quote(path))),
        }
    }

    fn field(&self, source: usize, field: &[&str]) -> Result<Field, String> {
        let (key, step) = &self.file.steps.value.0[source];
        let (name, is_review) = (&key.value, step.human_review.is_some());
        match field {
            ["summary"] => Ok(Field::Summary),
            ["task_id"] if is_review => Err(format!("{name} is a review, which has no task of its own")),
            ["task_id"] => Ok(Field::TaskId),
            ["output", keys @ ..] => {
                match (&step.output, keys) {
                    (_, []) => {}
                    (_, [key]) if is_review && REVIEW_OUTPUT.contains(key) => {}
                    _ if is_review => return Err("the output of a review has only reviewer and comment".into()),
                    (None, _) => return Err(format!("{name} has no output schema, so its output has no fields")),
                    (Some(output), _) => {
                        if let Some(key) = undeclared(&output.schema.value, keys) {
                            return Err(format!("the output schema of {name} has no {}", quote(key)));
                        }
                    }
                }
                Ok(Field::Output(keys.iter().map(ToString::to_string).collect()))
            }
            _ => Err(format!("after steps.{name} comes output, summary or task_id")),
        }
    }
}

/// The first key that the schema plainly lacks. Where it is more than `properties` and `items`, any key passes.
fn undeclared<'k>(mut schema: &Value, keys: &[&'k str]) -> Option<&'k str> {
    const OPEN_ENDED: [&str; 6] = ["$ref", "allOf", "anyOf", "oneOf", "patternProperties", "prefixItems"];
    for key in keys {
        let allows_others = schema.get("additionalProperties").is_some_and(|others| *others != Value::Bool(false));
        schema = match (schema["type"].as_str(), schema.get("properties")) {
            (_, Some(properties)) if properties.get(key).is_some() => &properties[key],
            _ if allows_others || OPEN_ENDED.iter().any(|word| schema.get(word).is_some()) => return None,
            (Some("array"), _) if key.parse::<usize>().is_ok() => schema.get("items")?,
            (None | Some("object"), None) => return None,
            _ => return Some(key),
        };
    }
    None
}
