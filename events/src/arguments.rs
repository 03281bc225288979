//! Reads a tool call's arguments as models really write them.

use serde_json::Value;

use crate::{MAX_NESTING, ToolCall, is_too_deep};

impl ToolCall {
    /// The arguments as an object, or what to tell the model.
    pub fn parse_arguments(&self) -> Result<Value, String> {
        match serde_json::from_str(if self.arguments.trim().is_empty() { "{}" } else { &self.arguments }) {
            Ok(object @ Value::Object(_)) => shallow(object),
            Ok(_) => Err("The arguments must be a JSON object. Call the tool again.".into()),
            Err(error) => Err(format!("The arguments are not valid JSON: {error}. Call the tool again.")),
        }
    }

    /// The same, in the types that the tool's schema asks for. Many models send a list or a number as a string, and
    /// `null` for an argument that they mean to leave out. Only what the schema would refuse is changed.
    pub fn arguments_for(&self, schema: &Value) -> Result<Value, String> {
        let mut arguments = self.parse_arguments()?;
        fit(&mut arguments, schema);
        shallow(arguments)
    }
}

fn shallow(arguments: Value) -> Result<Value, String> {
    if is_too_deep(&arguments) {
        return Err(format!("The arguments are nested more than {MAX_NESTING} levels deep. Call the tool again."));
    }
    Ok(arguments)
}

fn fit(value: &mut Value, schema: &Value) {
    if let Some(text) = value.as_str().filter(|_| allows(schema, value) == Some(false))
        && let Some(meant) = serde_json::from_str(text).ok().filter(|meant| allows(schema, meant) == Some(true))
    {
        *value = meant;
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fit(item, &schema["items"])),
        Value::Object(fields) => fields.retain(|name, field| {
            let wanted = &schema["properties"][name];
            fit(field, wanted);
            let is_required = schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
            is_required || !field.is_null() || allows(wanted, field) != Some(false)
        }),
        _ => {}
    }
}

/// Whether the schema takes a value of this type, or `None` if it does not say.
fn allows(schema: &Value, value: &Value) -> Option<bool> {
    let is = |name: &Value| match name.as_str() {
        Some("null") => value.is_null(),
        Some("boolean") => value.is_boolean(),
        Some("integer") => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        Some("number") => value.is_number(),
        Some("string") => value.is_string(),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        _ => false,
    };
    match &schema["type"] {
        Value::Array(names) => Some(names.iter().any(is)),
        Value::Null => {
            let choices = schema.get("anyOf").or(schema.get("oneOf"))?.as_array()?;
            choices.iter().try_fold(false, |any, choice| Some(allows(choice, value)? || any))
        }
        name => Some(is(name)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(arguments: &Value) -> Value {
        let properties = json!({
            "rows": { "type": "array", "items": { "type": "object", "properties": { "n": { "type": "integer" } } } },
            "minutes": { "anyOf": [{ "type": "integer" }, { "type": "null" }] },
            "either": { "type": ["string", "number"] },
            "text": { "type": "string" },
            "flag": { "type": "boolean" },
            "free": {},
        });
        let call = ToolCall { id: "1".into(), name: "tool".into(), arguments: arguments.to_string() };
        call.arguments_for(&json!({ "type": "object", "properties": properties, "required": ["flag"] })).unwrap()
    }

    #[test]
    fn a_string_is_read_as_the_type_that_the_schema_asks_for() {
        let sent = json!({ "rows": "[{\"n\": \"7\"}]", "minutes": "5", "flag": "true", "text": null });
        assert_eq!(read(&sent), json!({ "rows": [{ "n": 7 }], "minutes": 5, "flag": true }));
    }

    #[test]
    fn arguments_too_deep_for_the_log_are_refused_even_inside_a_string() {
        let schema = json!({ "properties": { "rows": { "type": "array" } } });
        for (levels, is_taken) in [(MAX_NESTING - 1, true), (MAX_NESTING, false), (126, false)] {
            for quote in ["", "\""] {
                let arguments = format!(r#"{{"rows": {quote}{}{}{quote}}}"#, "[".repeat(levels), "]".repeat(levels));
                let call = ToolCall { id: "1".into(), name: "tool".into(), arguments };
                assert_eq!(call.arguments_for(&schema).is_ok(), is_taken, "{levels}");
                assert_eq!(call.parse_arguments().is_ok(), is_taken || !quote.is_empty(), "{levels}");
            }
        }
    }

    #[test]
    fn what_the_schema_allows_or_nothing_can_mend_is_left_alone() {
        let sent = json!({ "text": "[1]", "either": "5", "free": "5", "minutes": null, "rows": "5", "flag": null });
        assert_eq!(read(&sent), sent);
    }
}
