//! The part of OTLP's messages that Deskhand sends, by their field numbers in `opentelemetry.proto.trace.v1`.

use prost::{Message, Oneof};

pub const INTERNAL: i32 = 1;
pub const CLIENT: i32 = 3;
pub const ERROR: i32 = 2;

#[derive(Message)]
pub struct Export {
    #[prost(message, required, tag = 1)]
    pub resource_spans: ResourceSpans,
}

#[derive(Message)]
pub struct ResourceSpans {
    #[prost(message, required, tag = 1)]
    pub resource: Resource,
    #[prost(message, required, tag = 2)]
    pub scope_spans: ScopeSpans,
}

#[derive(Message)]
pub struct Resource {
    #[prost(message, repeated, tag = 1)]
    pub attributes: Vec<Attribute>,
}

#[derive(Message)]
pub struct ScopeSpans {
    #[prost(message, required, tag = 1)]
    pub scope: Scope,
    #[prost(message, repeated, tag = 2)]
    pub spans: Vec<Span>,
}

#[derive(Message)]
pub struct Scope {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(string, tag = 2)]
    pub version: String,
}

#[derive(Message)]
pub struct Span {
    #[prost(bytes, tag = 1)]
    pub trace_id: Vec<u8>,
    #[prost(bytes, tag = 2)]
    pub span_id: Vec<u8>,
    #[prost(bytes, tag = 4)]
    pub parent_span_id: Vec<u8>,
    #[prost(string, tag = 5)]
    pub name: String,
    #[prost(int32, tag = 6)]
    pub kind: i32,
    #[prost(fixed64, tag = 7)]
    pub start_time_unix_nano: u64,
    #[prost(fixed64, tag = 8)]
    pub end_time_unix_nano: u64,
    #[prost(message, repeated, tag = 9)]
    pub attributes: Vec<Attribute>,
    #[prost(message, optional, tag = 15)]
    pub status: Option<Status>,
}

#[derive(Message)]
pub struct Status {
    #[prost(int32, tag = 3)]
    pub code: i32,
}

#[derive(Clone, Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    pub key: String,
    #[prost(message, required, tag = 2)]
    pub value: AnyValue,
}

#[derive(Clone, Message)]
pub struct AnyValue {
    #[prost(oneof = "Scalar", tags = "1, 2, 3, 4")]
    pub scalar: Option<Scalar>,
}

#[derive(Clone, Oneof)]
pub enum Scalar {
    #[prost(string, tag = 1)]
    Text(String),
    #[prost(bool, tag = 2)]
    Flag(bool),
    #[prost(int64, tag = 3)]
    Whole(i64),
    #[prost(double, tag = 4)]
    Fraction(f64),
}

/// One for each field of the object that is not `null`. What is nested goes as JSON text.
pub fn attributes(object: serde_json::Value) -> Vec<Attribute> {
    use serde_json::Value;

    let Value::Object(fields) = object else { return Vec::new() };
    let attribute = |(key, value)| {
        let scalar = match value {
            Value::Null => return None,
            Value::String(text) => Scalar::Text(text),
            Value::Bool(flag) => Scalar::Flag(flag),
            Value::Number(number) => number.as_i64().map(Scalar::Whole).or(number.as_f64().map(Scalar::Fraction))?,
            nested => Scalar::Text(nested.to_string()),
        };
        Some(Attribute { key, value: AnyValue { scalar: Some(scalar) } })
    };
    fields.into_iter().filter_map(attribute).collect()
}
