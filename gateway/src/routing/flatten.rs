//! Writes each `allOf` out as plain objects.
//!
//! `#[serde(flatten)]` is described as `allOf`. No value can meet one whose part forbids unknown fields, and client
//! generators drop one that has a choice among its parts.

use serde_json::{Map, Value, json};

/// `document` is where references are looked up.
pub(super) fn flatten(value: &mut Value, document: &Value) {
    if value.get("allOf").is_some() {
        let shapes = shapes(value, document);
        let flat = as_one(&shapes).unwrap_or_else(|| json!({ "anyOf": shapes }));
        if let (Value::Object(schema), Value::Object(flat)) = (&mut *value, flat) {
            schema.remove("allOf");
            schema.extend(flat);
        }
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| flatten(field, document)),
        Value::Array(items) => items.iter_mut().for_each(|item| flatten(item, document)),
        _ => {}
    }
}

/// The plain schemas, one of which a value of `schema` meets.
fn shapes(schema: &Value, document: &Value) -> Vec<Value> {
    if let Some(target) = schema["$ref"].as_str().and_then(|path| document.pointer(path.trim_start_matches('#'))) {
        shapes(target, document)
    } else if let Some(choices) = schema["oneOf"].as_array() {
        choices.iter().flat_map(|choice| shapes(choice, document)).collect()
    } else if let Some(parts) = schema["allOf"].as_array() {
        parts.iter().fold(vec![json!({})], |so_far, part| {
            let part = shapes(part, document);
            so_far.iter().flat_map(|first| part.iter().map(move |second| merge([first, second]))).collect()
        })
    } else {
        vec![schema.clone()]
    }
}

/// One object that covers all the shapes, unless they disagree about a field, as they do about a tag.
fn as_one(shapes: &[Value]) -> Option<Value> {
    let all: Map<_, _> = shapes.iter().flat_map(properties).collect();
    let mut common = required(shapes.first()?);
    common.retain(|name| shapes.iter().all(|shape| required(shape).contains(name)));
    shapes.iter().flat_map(properties).all(|(name, schema)| all[&name] == schema).then(|| object(all, common))
}

fn merge(parts: [&Value; 2]) -> Value {
    object(parts.into_iter().flat_map(properties).collect(), parts.into_iter().flat_map(required).collect())
}

fn object(properties: Map<String, Value>, required: Vec<Value>) -> Value {
    json!({ "type": "object", "properties": properties, "required": required })
}

fn properties(schema: &Value) -> Map<String, Value> {
    schema["properties"].as_object().cloned().unwrap_or_default()
}

fn required(schema: &Value) -> Vec<Value> {
    schema["required"].as_array().cloned().unwrap_or_default()
}
