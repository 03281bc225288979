//! The OpenAPI document, put together from what each route's handler takes and gives.

use std::{
    any::type_name,
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use actix_web::http::Method;
use bytes::Bytes;
use serde_json::{Map, Value, json, value::RawValue};
use utoipa::{
    ToSchema,
    openapi::{RefOr, Schema, path::Parameter},
};

use super::{Problem, SESSION_COOKIE, api::Route, flatten::flatten, problem};

const JSON: &str = "application/json";

/// What one route's arguments and answer say about themselves.
#[derive(Default)]
pub struct Description {
    pub(super) parameters: Vec<Parameter>,
    access: Option<&'static str>,
    body: Option<Value>,
    success: Option<Value>,
    schemas: Vec<(String, RefOr<Schema>)>,
}

impl Description {
    /// Says who may call: a role, `owner`, `person`, or `token` for the holder of any token.
    pub fn needs(&mut self, access: &'static str) {
        self.access = Some(access);
    }

    pub fn takes<T: ToSchema>(&mut self) {
        self.body = Some(json!({ "content": { JSON: { "schema": self.schema::<T>() } } }));
    }

    pub fn takes_bytes(&mut self) {
        let schema = json!({ "type": "string", "format": "binary" });
        self.body = Some(json!({ "content": { "application/octet-stream": { "schema": schema } } }));
    }

    pub fn gives<T: ToSchema>(&mut self) {
        let content = json!({ JSON: { "schema": self.schema::<T>() } });
        self.success = Some(json!({ "200": { "description": "Done", "content": content } }));
    }

    pub fn gives_tagged<T: ToSchema>(&mut self) {
        self.gives::<T>();
        self.success.get_or_insert_default()["200"]["headers"] = json!({ "ETag": { "schema": { "type": "string" } } });
    }

    pub fn gives_nothing(&mut self) {
        self.success.get_or_insert_default()["204"] = json!({ "description": "Done" });
    }

    fn schema<T: ToSchema>(&mut self) -> Value {
        T::schemas(&mut self.schemas);
        // `Option<Bar>` and its like have no name of their own.
        if ["core::", "alloc::"].iter().any(|library| type_name::<T>().starts_with(library)) {
            return json!(T::schema());
        }
        self.schemas.push((T::name().into(), T::schema()));
        json!({ "$ref": format!("#/components/schemas/{}", T::name()) })
    }
}

/// The document, which is written when it is first asked for.
pub struct OpenApi {
    routes: Vec<Arc<Route>>,
    text: OnceLock<Bytes>,
    /// By the pattern of each `PUT`.
    read_only: OnceLock<BTreeMap<String, ReadOnly>>,
}

/// The fields that a `GET` gives and its `PUT` does not take.
struct ReadOnly {
    all: Vec<String>,
    always_given: Vec<String>,
}

impl ReadOnly {
    fn of(document: &Value, route: &Route) -> Self {
        let (path, schemas) = (&document["paths"][route.pattern.replace('*', "")], &document["components"]["schemas"]);
        let schema = |holder: &Value| {
            let reference = holder["content"][JSON]["schema"]["$ref"].as_str().unwrap_or_default();
            &schemas[reference.rsplit('/').next().unwrap_or_default()]
        };
        let (given, taken) = (schema(&path["get"]["responses"]["200"]), schema(&path["put"]["requestBody"]));
        let names = given["properties"].as_object().into_iter().flat_map(Map::keys);
        let all = Vec::from_iter(names.filter(|name| taken["properties"].get(name).is_none()).cloned());
        let is_required =
            |name: &&String| given["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        Self { always_given: all.iter().filter(is_required).cloned().collect(), all }
    }
}

impl OpenApi {
    pub(super) fn of(routes: Vec<Arc<Route>>) -> Self {
        Self { routes, text: OnceLock::new(), read_only: OnceLock::new() }
    }

    pub fn text(&self) -> Bytes {
        self.text.get_or_init(|| self.document().to_string().into()).clone()
    }

    /// What a `PUT` takes of a body that came from its `GET`. `None` for a body that does not look like one.
    pub(super) fn without_read_only(&self, route: &Route, body: &[u8]) -> Option<Vec<u8>> {
        let by_pattern = self.read_only.get_or_init(|| {
            let (document, puts) = (self.document(), self.routes.iter().filter(|route| route.method == Method::PUT));
            puts.map(|route| (route.pattern.clone(), ReadOnly::of(&document, route))).collect()
        });
        let (read_only, mut fields) =
            (by_pattern.get(&route.pattern)?, serde_json::from_slice::<BTreeMap<String, &RawValue>>(body).ok()?);
        read_only.always_given.iter().find(|name| fields.contains_key(*name))?;
        fields.retain(|name, _| !read_only.all.contains(name));
        serde_json::to_vec(&fields).ok()
    }

    fn document(&self) -> Value {
        let mut paths = json!({});
        let mut schemas = BTreeMap::new();
        for (route, mut description) in self.descriptions() {
            schemas.extend(std::mem::take(&mut description.schemas));
            paths[route.pattern.replace('*', "")][route.method.as_str().to_lowercase()] = operation(route, description);
        }
        let written = json!({
            "openapi": "3.1.0",
            "info": {
                "title": "Deskhand",
                "description": env!("CARGO_PKG_DESCRIPTION"),
                "version": env!("CARGO_PKG_VERSION"),
            },
            "paths": paths,
            "components": {
                "schemas": schemas,
                "securitySchemes": {
                    "token": { "type": "http", "scheme": "bearer" },
                    "console": { "type": "apiKey", "in": "cookie", "name": SESSION_COOKIE },
                },
            },
        });
        let mut document = written.clone();
        flatten(&mut document, &written);
        document
    }

    fn descriptions(&self) -> impl Iterator<Item = (&Route, Description)> {
        self.routes.iter().filter(|route| route.listed).map(|route| {
            let mut description = Description::default();
            description.schema::<Problem>();
            description.schema::<deskhand_events::Name>();
            description.schema::<deskhand_events::Id>();
            (route.describe)(&mut description);
            (&**route, description)
        })
    }
}

fn operation(route: &Route, description: Description) -> Value {
    let words = route.pattern.split(['/', '-', '.', '{', '*', '}']).filter(|word| !matches!(*word, "" | "v1"));
    let id = [route.method.as_str()].into_iter().chain(words).collect::<Vec<_>>().join("_").to_lowercase();

    let in_path = route.pattern.split('/').filter(|segment| segment.starts_with('{'));
    let mut parameters: Vec<_> = in_path.map(|segment| path_parameter(segment.trim_matches(['{', '*', '}']))).collect();
    parameters.extend(description.parameters.iter().map(|parameter| json!(parameter)));
    if route.method == Method::POST && description.access.is_some() {
        let schema = json!({ "type": "string", "minLength": 1, "maxLength": super::caller::MAX_IDEMPOTENCY_KEY });
        parameters.push(json!({ "name": "Idempotency-Key", "in": "header", "schema": schema }));
    }
    for name in ["If-Match", "If-None-Match"].iter().filter(|_| route.is_conditional) {
        parameters.push(json!({ "name": name, "in": "header", "schema": { "type": "string" } }));
    }

    let other = || json!({ "200": { "description": "Done", "content": { route.media_type: {} } } });
    let mut responses = description.success.unwrap_or_else(other);
    let content = json!({ problem::MEDIA_TYPE: { "schema": { "$ref": "#/components/schemas/Problem" } } });
    responses["default"] = json!({ "description": "Refused or failed", "content": content });

    let mut operation = json!({
        "operationId": id,
        "summary": route.summary,
        "tags": [route.tag],
        "parameters": parameters,
        "responses": responses,
        "security": if description.access.is_some() { json!([{ "token": [] }, { "console": [] }]) } else { json!([]) },
        "x-access": description.access.unwrap_or("anyone"),
    });
    if let Some(body) = description.body {
        operation["requestBody"] = body;
    }
    operation
}

fn path_parameter(name: &str) -> Value {
    let schema = match name {
        "project" | "name" => json!({ "$ref": "#/components/schemas/Name" }),
        "id" => json!({ "$ref": "#/components/schemas/Id" }),
        _ => json!({ "type": "string", "minLength": 1 }),
    };
    json!({ "name": name, "in": "path", "required": true, "schema": schema })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn whole() -> OpenApi {
        OpenApi::of(crate::serve::routes().routes.into_iter().map(Arc::new).collect())
    }

    #[test]
    fn no_two_types_share_a_name_in_the_document() {
        let mut named = BTreeMap::new();
        let schemas = whole().descriptions().flat_map(|(_, found)| found.schemas).collect::<Vec<_>>();
        let differs =
            |(name, schema): &(String, _)| *named.entry(name.clone()).or_insert(json!(schema)) != json!(schema);
        let clashes: BTreeSet<_> = schemas.into_iter().filter(differs).map(|(name, _)| name).collect();
        assert!(clashes.is_empty(), "rename with #[schema(as = …)]: {clashes:?}");
    }

    #[test]
    fn every_reference_in_the_document_resolves() {
        let document = whole().document();
        let text = document.to_string();
        let targets = text.split(r##""$ref":"#"##).skip(1).filter_map(|rest| rest.split('"').next());
        let missing: BTreeSet<_> = targets.filter(|target| document.pointer(target).is_none()).collect();
        assert!(missing.is_empty(), "use #[param(inline)] for a type that only a query has: {missing:?}");
    }

    #[test]
    fn no_route_is_declared_twice() {
        let mut seen = BTreeSet::new();
        for route in &whole().routes {
            assert!(seen.insert((route.method.as_str().to_owned(), route.pattern.clone())), "{}", route.pattern);
        }
    }
}
