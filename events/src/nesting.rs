//! How deep JSON from outside may be. Records and plans add levels around it, and past 128 they cannot be read back.

use serde_json::Value;

pub const MAX_NESTING: usize = 64;

pub fn is_too_deep(value: &Value) -> bool {
    has_more_levels(value, MAX_NESTING)
}

fn has_more_levels(value: &Value, most: usize) -> bool {
    match value {
        Value::Array(items) => most == 0 || items.iter().any(|item| has_more_levels(item, most - 1)),
        Value::Object(fields) => most == 0 || fields.values().any(|field| has_more_levels(field, most - 1)),
        _ => false,
    }
}
