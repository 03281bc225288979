//! Finds what a newer OpenAPI document breaks for a client of an older one.

use deskhand_tests::{Value, json};

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Request,
    Response,
}

pub fn breaks(old: &Value, new: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for (path, methods) in fields(&old["paths"]) {
        for (method, operation) in fields(methods) {
            let of_route = match new["paths"][path].get(method) {
                Some(now) => Comparison { old, new, open: Vec::new() }.operation(operation, now),
                None => vec!["is removed".into()],
            };
            found.extend(within(&format!("{} {path}", method.to_uppercase()), of_route));
        }
    }
    found
}

struct Comparison<'a> {
    old: &'a Value,
    new: &'a Value,
    /// The pairs of schemas that are being compared, so that one which contains itself ends.
    open: Vec<[*const Value; 2]>,
}

impl Comparison<'_> {
    fn operation(&mut self, old: &Value, new: &Value) -> Vec<String> {
        let mut found = Vec::new();
        let twin = |parameter: &Value, other: &'_ Value| {
            items(&other["parameters"]).position(|it| it["name"] == parameter["name"] && it["in"] == parameter["in"])
        };
        for parameter in items(&old["parameters"]) {
            let faults = match twin(parameter, new) {
                Some(at) => self.schema(&parameter["schema"], &new["parameters"][at]["schema"], Flow::Request),
                None => vec!["is removed".into()],
            };
            found.extend(within(&format!("parameter {}", parameter["name"]), faults));
        }
        for parameter in items(&new["parameters"]).filter(|parameter| parameter["required"] == true) {
            if twin(parameter, old).is_none_or(|at| old["parameters"][at]["required"] != true) {
                found.push(format!("parameter {}: is now required", parameter["name"]));
            }
        }
        if items(&old["security"]).next().is_none() && items(&new["security"]).next().is_some() {
            found.push("now needs a token".into());
        }

        let (body, new_body) = (&old["requestBody"], &new["requestBody"]);
        if new_body["required"] == true && body["required"] != true {
            found.push("body: is now required".into());
        }
        found.extend(within("body", self.content(body, new_body, Flow::Request)));
        if body.is_null() && !new_body.is_null() {
            let schema = &new_body["content"]["application/json"]["schema"];
            found.extend(within("body", self.schema(&json!({"type": "object"}), schema, Flow::Request)));
        }
        for (status, response) in fields(&old["responses"]) {
            let faults = match new["responses"].get(status) {
                Some(now) => self.content(response, now, Flow::Response),
                None => vec!["is removed".into()],
            };
            found.extend(within(&format!("response {status}"), faults));
        }
        found
    }

    fn content(&mut self, old: &Value, new: &Value, flow: Flow) -> Vec<String> {
        let faults = fields(&old["content"]).flat_map(|(media_type, content)| match new["content"].get(media_type) {
            Some(now) => self.schema(&content["schema"], &now["schema"], flow),
            None => vec![format!("{media_type} is removed")],
        });
        faults.collect()
    }

    fn schema(&mut self, old: &Value, new: &Value, flow: Flow) -> Vec<String> {
        let pair = [old, new].map(std::ptr::from_ref);
        if self.open.contains(&pair) {
            return Vec::new();
        }
        self.open.push(pair);
        let (before, after) = (choices(old, self.old), choices(new, self.new));
        let takes = |choices: &[Choice], kind: &str| choices.iter().any(|(other, _)| *other == kind || *other == ANY);
        let mut found = Vec::new();
        if flow == Flow::Response {
            let strange = after.iter().filter(|(kind, _)| !takes(&before, kind));
            found.extend(strange.map(|(kind, _)| format!("can now be {kind}")));
        }
        for (kind, schema) in &before {
            let alike = after.iter().filter(|(other, _)| other == kind);
            match alike.map(|(_, now)| self.shape(schema, now, flow)).min_by_key(Vec::len) {
                Some(faults) if *kind != "null" => found.extend(faults),
                None if flow == Flow::Response && ["null", ANY].contains(kind) => {}
                None if !takes(&after, kind) => found.push(format!("can no longer be {kind}")),
                _ => {}
            }
        }
        self.open.pop();
        found
    }

    /// Compares two schemas of one type.
    fn shape(&mut self, old: &Value, new: &Value, flow: Flow) -> Vec<String> {
        let mut found = Vec::new();
        if new["enum"].is_array() {
            let removed = items(&old["enum"]).filter(|value| !lists(&new["enum"], value));
            found.extend(removed.map(|value| format!("the value {value} is removed")));
        }
        if old["format"].is_string() && old["format"] != new["format"] {
            found.push(format!("the format is no longer {}", old["format"]));
        }
        for (name, field) in fields(&old["properties"]) {
            let faults = match new["properties"].get(name) {
                Some(now) => self.schema(field, now, flow),
                None => vec!["is removed".into()],
            };
            found.extend(within(name, faults));
        }
        for key in ["items", "additionalProperties"].into_iter().filter(|key| old[key].is_object()) {
            found.extend(self.schema(&old[key], &new[key], flow));
        }
        let required_only_in = |one: &Value, other: &Value| -> Vec<String> {
            let names = items(&one["required"]).filter(|name| !lists(&other["required"], name));
            names
                .filter_map(Value::as_str)
                .filter(|name| new["properties"].get(name).is_some())
                .map(Into::into)
                .collect()
        };
        match flow {
            Flow::Request => {
                found.extend(required_only_in(new, old).iter().map(|name| format!("{name}: is now required")));
                found.extend(tightened(old, new).map(|key| format!("{key} is now {}", new[key])));
            }
            Flow::Response => {
                found.extend(required_only_in(old, new).iter().map(|name| format!("{name}: can now be absent")));
            }
        }
        found
    }
}

fn tightened(old: &Value, new: &Value) -> impl Iterator<Item = &'static str> {
    let keys = ["minimum", "minLength", "minItems", "maximum", "maxLength", "maxItems", "enum", "pattern"];
    keys.into_iter().filter(|key| match (old[key].as_f64(), new[key].as_f64()) {
        (Some(old), Some(new)) if key.starts_with("min") => new > old,
        (Some(old), Some(new)) => new < old,
        _ => old[key].is_null() && !new[key].is_null(),
    })
}

const ANY: &str = "anything";

/// A type that a value can have, and the schema that then applies.
type Choice<'a> = (&'a str, &'a Value);

fn choices<'a>(schema: &'a Value, document: &'a Value) -> Vec<Choice<'a>> {
    assert!(schema["allOf"].is_null(), "allOf cannot be compared: {schema}");
    if let Some(reference) = schema["$ref"].as_str() {
        return choices(document.pointer(&reference[1..]).expect(reference), document);
    }
    match (schema.get("oneOf").or(schema.get("anyOf")), &schema["type"]) {
        (Some(union), _) => items(union).flat_map(|member| choices(member, document)).collect(),
        (None, Value::Array(kinds)) => kinds.iter().map(|kind| (kind.as_str().unwrap(), schema)).collect(),
        (None, kind) => vec![(kind.as_str().unwrap_or(ANY), schema)],
    }
}

fn within(place: &str, faults: Vec<String>) -> Vec<String> {
    faults.into_iter().map(|fault| format!("{place}: {fault}")).collect()
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn lists(list: &Value, value: &Value) -> bool {
    items(list).any(|item| item == value)
}

mod tests {
    use super::*;

    const POST: &str = "/paths/~1tasks/post";
    const INPUT: &str = "/components/schemas/New";
    const OUTPUT: &str = "/components/schemas/Task";

    fn document() -> Value {
        let named = |name| json!({"$ref": format!("#/components/schemas/{name}")});
        let content = |name| json!({"content": {"application/json": {"schema": named(name)}}});
        let tagged = |tag| json!({"type": "object", "properties": {"kind": {"type": "string", "enum": [tag]}}});
        json!({
            "paths": {"/tasks": {
                "get": {"responses": {"204": {}}},
                "post": {
                    "parameters": [{"name": "wait", "in": "query", "schema": {"type": "string"}}],
                    "requestBody": content("New"),
                    "responses": {"200": content("Task")},
                },
            }},
            "components": {"schemas": {
                "New": {"type": "object", "required": ["goal"], "properties": {
                    "goal": {"type": "string", "maxLength": 10},
                    "budget": {"type": ["integer", "null"]},
                }},
                "Task": {"type": "object", "required": ["state"], "properties": {
                    "state": {"type": "string", "enum": ["working", "done"]},
                    "summary": {"type": ["string", "null"]},
                    "cause": {"oneOf": [tagged("person"), tagged("schedule")]},
                    "children": {"type": "array", "items": named("Task")},
                }},
            }},
        })
    }

    /// The breaks once the value at this place is set, or removed by null.
    fn after(base: &str, place: &str, value: Value) -> Vec<String> {
        let (mut new, pointer) = (document(), format!("{base}/{place}"));
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match (new.pointer_mut(parent).unwrap(), value) {
            (Value::Object(fields), Value::Null) => drop(fields.remove(key).unwrap()),
            (Value::Array(items), Value::Null) => drop(items.remove(key.parse().unwrap())),
            (Value::Array(items), value) => items.push(value),
            (parent, value) => parent[key] = value,
        }
        breaks(&document(), &new)
    }

    #[test]
    fn each_kind_of_breaking_change_is_named() {
        let needed = json!({"name": "key", "in": "header", "required": true});
        let schema = json!({"type": "object", "required": ["why"], "properties": {"why": {}}});
        let body = json!({"content": {"application/json": {"schema": schema}}});
        for (base, place, value, expected) in [
            ("/paths", "~1tasks/get", Value::Null, "GET /tasks: is removed"),
            ("/paths", "~1tasks/get/requestBody", body, "GET /tasks: body: why: is now required"),
            (POST, "parameters/0", Value::Null, "parameter \"wait\": is removed"),
            (POST, "parameters/0/required", json!(true), "parameter \"wait\": is now required"),
            (POST, "parameters/0/schema/type", json!("integer"), "can no longer be string"),
            (POST, "parameters/-", needed, "parameter \"key\": is now required"),
            (POST, "security", json!([{"token": []}]), "now needs a token"),
            (POST, "requestBody", Value::Null, "body: application/json is removed"),
            (POST, "responses/200", Value::Null, "response 200: is removed"),
            (INPUT, "properties/budget", Value::Null, "body: budget: is removed"),
            (INPUT, "properties/budget/type", json!("integer"), "budget: can no longer be null"),
            (INPUT, "properties/goal/maxLength", json!(9), "goal: maxLength is now 9"),
            (INPUT, "properties/goal/enum", json!(["a"]), "goal: enum is now"),
            (INPUT, "required/-", json!("budget"), "budget: is now required"),
            (OUTPUT, "properties/summary", Value::Null, "response 200: summary: is removed"),
            (OUTPUT, "properties/state/enum/1", Value::Null, "state: the value \"done\" is removed"),
            (OUTPUT, "properties/state/type", json!(["string", "null"]), "state: can now be null"),
            (OUTPUT, "properties/children/items", json!({"type": "string"}), "children: can now be string"),
            (OUTPUT, "properties/cause/oneOf/1", Value::Null, "cause: kind: the value \"schedule\" is removed"),
            (OUTPUT, "required", Value::Null, "state: can now be absent"),
        ] {
            let found = after(base, place, value);
            assert!(found.iter().any(|fault| fault.contains(expected)), "{place} should give {expected}: {found:?}");
        }
    }

    #[test]
    fn additions_break_nothing() {
        for (base, place, value) in [
            ("/paths", "~1tasks/put", json!({"responses": {}})),
            (POST, "summary", json!("Other words")),
            (POST, "parameters/-", json!({"name": "limit", "in": "query", "schema": {"type": "integer"}})),
            (POST, "responses/202", json!({})),
            (INPUT, "properties/mode", json!({"type": "string"})),
            (INPUT, "properties/goal/maxLength", json!(11)),
            (INPUT, "properties/goal/type", json!(["string", "null"])),
            (INPUT, "required", Value::Null),
            (OUTPUT, "properties/label", json!({"type": "string"})),
            (OUTPUT, "properties/state/enum/-", json!("stuck")),
            (OUTPUT, "properties/summary/type", json!("string")),
            (OUTPUT, "properties/cause/oneOf/-", json!({"type": "object"})),
            (OUTPUT, "required/-", json!("summary")),
        ] {
            assert_eq!(after(base, place, value), [""; 0], "{place}");
        }
    }
}
