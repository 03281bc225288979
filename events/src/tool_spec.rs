//! A tool as a model sees it, derived from the type of its arguments.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema of type `object`.
    pub parameters: Value,
}

impl ToolSpec {
    /// The type's doc comment describes the tool, and each field's describes that argument.
    pub fn of<Arguments: ToSchema>(name: &str) -> Self {
        let mut parts = Vec::new();
        Arguments::schemas(&mut parts);
        let parts = parts.into_iter().map(|(name, part)| (format!("#/components/schemas/{name}"), json!(part)));
        let mut parameters = plain(&json!(Arguments::schema()), &parts.collect());
        let description = parameters.remove("description").unwrap_or_default();
        parameters.insert("type".into(), "object".into());
        parameters.entry("properties").or_insert_with(|| json!({}));
        Self {
            name: name.into(),
            description: description.as_str().unwrap_or_default().into(),
            parameters: parameters.into(),
        }
    }
}

/// Only what every provider takes and a model needs, since each step pays for it. An optional argument is one that
/// is not required, rather than one that may be `null`.
fn plain(schema: &Value, parts: &BTreeMap<String, Value>) -> Map<String, Value> {
    let is_null = |kind: &Value| kind == "null";
    let mut kept = Map::new();
    for (key, value) in schema.as_object().into_iter().flatten() {
        let mut choices = value.as_array().into_iter().flatten();
        match key.as_str() {
            "$ref" => {
                let mut part = plain(value.as_str().and_then(|name| parts.get(name)).unwrap_or(&Value::Null), parts);
                part.remove("description");
                kept.extend(part);
            }
            "oneOf" => kept.extend(choices.filter(|it| !is_null(&it["type"])).flat_map(|it| plain(it, parts))),
            "type" => _ = kept.insert(key.clone(), choices.find(|it| !is_null(it)).unwrap_or(value).clone()),
            "description" => _ = kept.insert(key.clone(), value.as_str().unwrap_or_default().replace('\n', " ").into()),
            "items" => _ = kept.insert(key.clone(), plain(value, parts).into()),
            "properties" => {
                let fields = value.as_object().into_iter().flatten();
                kept.insert(key.clone(), fields.map(|(name, field)| (name.clone(), plain(field, parts))).collect());
            }
            "minimum" if value == 0 => {}
            "enum" | "required" | "minimum" | "maximum" => _ = kept.insert(key.clone(), value.clone()),
            _ => {}
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::Verdict;

    /// Looks things
    /// up.
    #[derive(ToSchema)]
    #[expect(dead_code)]
    struct Look {
        /// What for.
        words: Vec<String>,
        /// Which kind.
        kind: Option<Verdict>,
        limit: Option<u32>,
    }

    #[test]
    fn a_spec_has_no_reference_and_no_null() {
        let properties = json!({
            "words": { "type": "array", "items": { "type": "string" }, "description": "What for." },
            "kind": { "type": "string", "enum": ["accept", "revise", "drop"], "description": "Which kind." },
            "limit": { "type": "integer" },
        });
        let parameters = json!({ "type": "object", "properties": properties, "required": ["words"] });
        let expected = ToolSpec { name: "look".into(), description: "Looks things up.".into(), parameters };
        assert_eq!(ToolSpec::of::<Look>("look"), expected);
    }
}
