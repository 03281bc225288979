//! Rewrites a tool's schema into a form that every model API takes, since one schema that an API refuses fails the
//! whole request.
//!
//! Only known keywords with well-formed values are copied. What a model should know of the rest becomes description.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

type Node = Map<String, Value>;

/// Counts references and unions too. With [`MAX_DEFAULT_BYTES`], it keeps the result within a JSON parser's depth.
const MAX_DEPTH: usize = 24;
const MAX_DEFAULT_BYTES: usize = 100;
/// References are written out, which could otherwise multiply a schema's size without bound.
const MAX_BYTES: usize = 256 << 10;
/// Anthropic's limit.
const MAX_KEY_BYTES: usize = 64;
const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

/// A plain object with `properties`, and no union, `enum` or `const` at its top.
pub(super) fn portable(schema: &Value) -> Value {
    let mut rewriter = Rewriter { root: schema, following: vec!["#"], bytes_left: MAX_BYTES };
    let mut top = rewriter.node(schema, 0, true);
    top.retain(|key, _| matches!(key.as_str(), "properties" | "required" | "additionalProperties" | "description"));
    top.insert("type".into(), "object".into());
    top.entry("properties").or_insert(json!({}));
    finish(top)
}

struct Rewriter<'a> {
    root: &'a Value,
    /// The references that lead to the present node.
    following: Vec<&'a str>,
    bytes_left: usize,
}

impl<'a> Rewriter<'a> {
    /// `is_top` says that the node describes the arguments as a whole.
    fn node(&mut self, schema: &'a Value, depth: usize, is_top: bool) -> Node {
        if depth > MAX_DEPTH || self.bytes_left == 0 {
            return Node::new();
        }
        let mut node = plain_keywords(schema);
        self.spend(json!(node).to_string().len());
        self.add_members(&mut node, schema, depth + 1);
        if let Some(reference) = schema["$ref"].as_str().filter(|reference| !self.following.contains(reference))
            && let Some(target) = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer))
        {
            self.following.push(reference);
            merge(&mut node, self.node(target, depth + 1, is_top));
            self.following.pop();
        }
        for part in list(&schema["allOf"]) {
            merge(&mut node, self.node(part, depth + 1, is_top));
        }
        let conditional = ["then", "else"].map(|key| &schema[key]);
        let conditional = conditional.into_iter().filter(|_| is_top && schema.get("if").is_some()).collect();
        for union in [list(&schema["anyOf"]).collect(), list(&schema["oneOf"]).collect::<Vec<_>>(), conditional] {
            let branches = Vec::from_iter(union.into_iter().map(|branch| self.node(branch, depth + 1, is_top)));
            let whole = if is_top { flatten(&branches) } else { any_of(branches.into_iter().map(finish)) };
            merge(&mut node, whole);
        }
        node
    }

    fn add_members(&mut self, node: &mut Node, schema: &'a Value, depth: usize) {
        if let Some(properties) = schema["properties"].as_object() {
            self.spend(properties.keys().map(|key| key.len() + 6).sum());
            let properties = properties.iter().map(|(key, property)| (key.clone(), self.member(property, depth)));
            node.insert("properties".into(), properties.collect());
        }
        let others = match &schema["additionalProperties"] {
            _ if schema.get("patternProperties").is_some() => None,
            others @ Value::Object(_) => Some(self.member(others, depth)),
            others => others.as_bool().map(Value::Bool),
        };
        node.extend(others.map(|others| ("additionalProperties".into(), others)));
        // A tuple, in either draft's spelling, becomes a list of any of its members.
        let tuple = list(&schema["prefixItems"]).chain(list(&schema["items"]));
        let rest = ["items", "additionalItems"].into_iter().map(|key| &schema[key]).filter(|rest| rest.is_object());
        let items = Vec::from_iter(tuple.chain(rest).map(|item| self.member(item, depth)));
        if !items.is_empty() {
            node.insert("items".into(), any_of(items).into());
        }
    }

    fn member(&mut self, schema: &'a Value, depth: usize) -> Value {
        finish(self.node(schema, depth, false))
    }

    fn spend(&mut self, bytes: usize) {
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
    }
}

/// The keywords that hold no schema.
fn plain_keywords(schema: &Value) -> Node {
    let is_scalar = |value: &Value| !value.is_array() && !value.is_object();
    let is_kept = |(key, value): &(&String, &Value)| match key.as_str() {
        "description" => value.is_string(),
        "default" => value.to_string().len() <= MAX_DEFAULT_BYTES,
        "const" => is_scalar(value),
        "enum" => value.as_array().is_some_and(|values| !values.is_empty() && values.iter().all(is_scalar)),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "minLength" | "maxLength" | "minItems" | "maxItems" => value.is_u64(),
        _ => false,
    };
    let kept = schema.as_object().into_iter().flatten().filter(is_kept);
    let mut node: Node = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
    let types = BTreeSet::from_iter(schema["type"].as_str().into_iter().chain(words(&schema["type"])));
    if !types.is_empty() && types.iter().all(|name| TYPES.contains(name)) {
        node.insert("type".into(), if types.len() == 1 { json!(types.first()) } else { json!(types) });
    }
    require(&mut node, words(&schema["required"]));
    // Each API compiles patterns in a dialect of its own, and knows other formats.
    for key in ["format", "pattern"] {
        if let Some(value) = schema[key].as_str() {
            note(&mut node, &format!("({key}: {value})"));
        }
    }
    node
}

/// Makes `node` say what `other` says too. Where both set a keyword, its own stands.
fn merge(node: &mut Node, other: Node) {
    for (key, value) in other {
        match (key.as_str(), node.get_mut(&key), value) {
            ("required", _, names) => require(node, words(&names)),
            ("description", _, Value::String(text)) => note(node, &text),
            ("properties", Some(Value::Object(own)), Value::Object(properties)) => {
                for (name, property) in properties {
                    if let (Value::Object(own), Value::Object(other)) = (own.entry(name).or_insert(json!({})), property)
                    {
                        merge(own, other);
                    }
                }
            }
            (_, Some(_), _) => {}
            (_, None, value) => drop(node.insert(key, value)),
        }
    }
}

/// One object with the properties of all the branches, which requires what each of them does.
fn flatten(branches: &[Node]) -> Node {
    let properties = || branches.iter().filter_map(|branch| branch.get("properties")?.as_object());
    let variants = |name: &String| Value::from(any_of(properties().filter_map(|own| own.get(name).cloned())));
    let names = BTreeSet::from_iter(properties().flat_map(Node::keys));
    let mut node = Node::from_iter([("properties".into(), names.into_iter().map(|it| (it, variants(it))).collect())]);
    let required = |branch| BTreeSet::from_iter(Node::get(branch, "required").into_iter().flat_map(words));
    let sets = BTreeSet::from_iter(branches.iter().map(required));
    require(&mut node, sets.iter().flatten().copied().filter(|name| sets.iter().all(|set| set.contains(name))));
    if sets.len() > 1 && sets.iter().all(|set| !set.is_empty()) {
        let sets = Vec::from_iter(sets.into_iter().map(|set| Vec::from_iter(set).join(" and ")));
        note(&mut node, &format!("Give {}.", sets.join(", or ")));
    }
    node
}

fn any_of(schemas: impl IntoIterator<Item = Value>) -> Node {
    let mut seen = BTreeSet::new();
    let distinct = Vec::from_iter(schemas.into_iter().filter(|schema| seen.insert(schema.to_string())));
    match &distinct[..] {
        [] => Node::new(),
        [Value::Object(only)] => only.clone(),
        _ => Node::from_iter([("anyOf".into(), distinct.into())]),
    }
}

/// OpenAI wants `items` on every array, and Anthropic takes only plain words as the names of properties.
fn finish(mut node: Node) -> Value {
    if node.get("type").is_some_and(|types| types == "array" || words(types).any(|name| name == "array")) {
        node.entry("items").or_insert(json!({}));
    }
    let is_plain = |name: &str| {
        (1..=MAX_KEY_BYTES).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
    };
    let Some(Value::Object(properties)) = node.get_mut("properties") else { return node.into() };
    let (plain, odd): (Node, Node) = std::mem::take(properties).into_iter().partition(|(name, _)| is_plain(name));
    *properties = plain;
    let required = node.remove("required").unwrap_or_default();
    require(&mut node, words(&required).filter(|name| !odd.contains_key(*name)));
    for (name, property) in odd {
        let verb = if words(&required).any(|required| required == name) { "needs" } else { "takes" };
        note(&mut node, &format!("It also {verb} {}: {property}", json!(name)));
        node.remove("additionalProperties");
    }
    node.into()
}

fn require<'a>(node: &mut Node, names: impl Iterator<Item = &'a str>) {
    let mut all = BTreeSet::from_iter(names.map(str::to_owned));
    all.extend(node.get("required").into_iter().flat_map(words).map(str::to_owned));
    if !all.is_empty() {
        node.insert("required".into(), json!(all));
    }
}

fn note(node: &mut Node, text: &str) {
    let description = match node.get("description").and_then(Value::as_str) {
        Some(before) if before.contains(text) => return,
        Some(before) => format!("{before} {text}"),
        None => text.to_owned(),
    };
    node.insert("description".into(), description.into());
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn words(value: &Value) -> impl Iterator<Item = &str> {
    list(value).filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_plain_schema_stays_as_it_is() {
        let tags = json!({ "type": "array", "items": { "enum": ["a", "b"] }, "description": "Tags." });
        let size = json!({ "anyOf": [{ "type": "integer", "minimum": 1 }, { "type": "null" }], "default": null });
        let properties = json!({ "tags": tags, "size": size, "pattern": { "type": "string" } });
        let schema =
            json!({ "type": "object", "properties": properties, "required": ["tags"], "additionalProperties": false });
        assert_eq!(portable(&schema), schema);
    }

    #[test]
    fn a_union_at_the_top_becomes_one_object_that_describes_the_choice() {
        let by = |name: &str| json!({ "properties": { "by": { "const": name }, name: { "type": "string" } }, "required": ["by", name] });
        let schema = json!({ "$defs": { "isin": by("isin") }, "oneOf": [by("ticker"), { "$ref": "#/$defs/isin" }] });
        let (text, by) =
            (json!({ "type": "string" }), json!({ "anyOf": [{ "const": "ticker" }, { "const": "isin" }] }));
        let expected = json!({
            "type": "object",
            "properties": { "by": by, "isin": text, "ticker": text },
            "required": ["by"],
            "description": "Give by and isin, or by and ticker.",
        });
        assert_eq!(portable(&schema), expected);
    }

    #[test]
    fn references_that_loop_or_multiply_end() {
        let level = |next: usize| {
            let next = json!({ "$ref": format!("#/$defs/{next}") });
            json!({ "properties": { "a": next, "b": next, "c": next, "d": next, "top": { "$ref": "#" } } })
        };
        let levels = Vec::from_iter((1..50).map(level));
        assert!(portable(&json!({ "$defs": levels, "$ref": "#/$defs/0" })).to_string().len() < 2 * MAX_BYTES);
    }

    fn any_schema() -> impl Strategy<Value = Value> {
        let keys = "type properties items prefixItems anyOf oneOf allOf not if then enum const required $ref $schema \
            additionalProperties pattern exclusiveMinimum minItems description ids[]";
        let leaves = json!([null, true, -1, "array", "string[]", "\\p{L}", "#/properties", ["a", "a"], ["array"], {}]);
        select(leaves.as_array().unwrap().clone()).prop_recursive(5, 60, 5, move |inner| {
            let entry = (select(Vec::from_iter(keys.split(' '))), inner.clone());
            prop_oneof![
                1 => prop::collection::vec(inner, 0..3).prop_map(Value::from),
                4 => prop::collection::vec(entry, 0..6).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn whatever_comes_in_a_valid_plain_object_comes_out(schema in any_schema()) {
            let sent = portable(&schema);
            prop_assert!(jsonschema::draft202012::meta::is_valid(&sent), "{sent}");
            prop_assert!(sent["type"] == "object" && sent["properties"].is_object(), "{sent}");
            for refused in ["anyOf", "oneOf", "allOf", "not", "enum", "const", "$ref"] {
                prop_assert!(sent.get(refused).is_none(), "{sent}");
            }
            prop_assert!(!sent.to_string().contains(r#""ids[]":{"#), "{sent}");
        }
    }
}
