//! Checks JSON against a JSON Schema, in words that a model can act on.

use jsonschema::{ValidationError, Validator};
use serde_json::Value;

const MAX_PROBLEMS: usize = 5;
const MAX_PROBLEM_BYTES: usize = 300;

#[derive(Debug)]
pub struct Schema(Validator);

impl Schema {
    /// A `$ref` may only point into the schema itself: no file or URL is ever read.
    pub fn compile(schema: &Value) -> Result<Self, String> {
        jsonschema::options().offline().build(schema).map(Self).map_err(|error| describe(&error))
    }

    pub fn check(&self, value: &Value) -> Result<(), String> {
        if self.0.is_valid(value) {
            return Ok(());
        }
        let problems: Vec<_> = self.0.iter_errors(value).take(MAX_PROBLEMS).map(|error| describe(&error)).collect();
        Err(problems.join("; "))
    }
}

fn describe(error: &ValidationError<'_>) -> String {
    let mut problem = error.to_string();
    if problem.len() > MAX_PROBLEM_BYTES {
        // The message opens with the value, which would crowd out what is wrong with it.
        problem = error.masked_with("the value").to_string();
        problem.truncate(problem.floor_char_boundary(MAX_PROBLEM_BYTES));
    }
    match error.instance_path().as_str().strip_prefix('/') {
        Some(place) => format!("{place}: {problem}"),
        None => problem,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mismatch_names_the_field_and_what_is_wrong() {
        let properties = json!({ "path": { "type": "string" }, "n": { "type": "integer" } });
        let schema = json!({ "properties": properties, "required": ["path"], "additionalProperties": false });
        let schema = Schema::compile(&schema).unwrap();
        assert_eq!(schema.check(&json!({ "path": "a" })), Ok(()));
        let problems = schema.check(&json!({ "n": "x".repeat(9000), "file": 1 })).unwrap_err();
        for expected in [r#""path" is a required"#, r#"n: the value is not of type "integer""#, "'file'"] {
            assert!(problems.contains(expected), "{problems}");
        }
    }

    #[test]
    fn a_reference_to_a_file_is_not_followed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "{}").unwrap();
        assert!(Schema::compile(&json!({ "$ref": format!("file://{}", file.path().display()) })).is_err());
    }
}
