//! The shape of a workflow file, with the place of each value that a later check may have to point at.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::{MessageFormatter, Spanned, UserMessageFormatter};

use super::{Fault, quote};
use crate::Name;

const MAX_DEPTH: usize = 32;
/// These count what aliases expand to, so a small file cannot stand for a huge one.
const MAX_NODES: usize = 150_000;
const MAX_EXPANDED_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    pub version: Spanned<u64>,
    pub name: Spanned<String>,
    pub description: Option<Spanned<String>>,
    #[serde(default)]
    pub inputs: Entries<Input>,
    pub limits: Option<Limits>,
    pub steps: Spanned<Entries<Step>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Input {
    #[serde(rename = "type")]
    pub kind: InputKind,
    #[serde(default)]
    pub required: bool,
    pub default: Option<Spanned<Value>>,
    pub description: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = WorkflowInputKind)]
pub enum InputKind {
    String,
    Number,
    Integer,
    Boolean,
    Array,
    Object,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Limits {
    pub budget: Option<Spanned<u64>>,
    pub timeout: Option<Spanned<String>>,
    pub max_tasks: Option<Spanned<u64>>,
    pub max_concurrency: Option<Spanned<u64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Step {
    #[serde(default)]
    pub needs: Vec<Spanned<String>>,
    pub agent: Option<Spanned<String>>,
    pub task: Option<Spanned<String>>,
    pub prompt: Option<Spanned<String>>,
    pub output: Option<Output>,
    pub timeout: Option<Spanned<String>>,
    pub human_review: Option<Review>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Output {
    pub schema: Spanned<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Review {
    pub title: Spanned<String>,
    pub summary: Option<Spanned<String>>,
    pub timeout: Option<Spanned<String>>,
    pub feedback_target: Option<FeedbackTarget>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FeedbackTarget {
    pub task: Spanned<String>,
}

/// A mapping, in the order written.
pub(super) struct Entries<T>(pub Vec<(Spanned<String>, T)>);

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct InOrder<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for InOrder<T> {
            type Value = Entries<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a mapping from names to definitions")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Entries)
            }
        }

        deserializer.deserialize_map(InOrder(PhantomData))
    }
}

impl InputKind {
    pub fn wants(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Number => "a number",
            Self::Integer => "a whole number",
            Self::Boolean => "true or false",
            Self::Array => "an array",
            Self::Object => "an object",
        }
    }

    /// A command line has only strings, so a string is also read as the JSON of the kind wanted.
    pub fn accept(self, value: &Value) -> Option<Value> {
        let fits = |value: &Value| match self {
            Self::String => value.is_string(),
            Self::Number => value.is_number(),
            Self::Integer => value.is_i64() || value.is_u64(),
            Self::Boolean => value.is_boolean(),
            Self::Array => value.is_array(),
            Self::Object => value.is_object(),
        };
        if fits(value) { Some(value.clone()) } else { serde_json::from_str(value.as_str()?).ok().filter(fits) }
    }
}

impl File {
    pub fn parse(source: &str) -> Result<Self, Fault> {
        let options = serde_saphyr::options! {
            budget: serde_saphyr::budget! {
                max_depth: MAX_DEPTH,
                max_nodes: MAX_NODES,
                max_total_scalar_bytes: MAX_EXPANDED_BYTES,
                // One anchor that every step uses is a fair thing to write.
                enforce_alias_anchor_ratio: false,
            },
            strict_booleans: true,
            reject_unsupported_tags: true,
            with_snippet: false,
        };
        serde_saphyr::from_str_with_options(source, options).map_err(|error| {
            let (line, column) = error.location().map_or((1, 1), |place| (place.line(), place.column()));
            let cause = if error.original_error().budget_breach().is_some() {
                format!(
                    "with its aliases expanded, the file has more than {MAX_NODES} values, {} MiB of text or \
                     {MAX_DEPTH} levels. Make it smaller",
                    MAX_EXPANDED_BYTES >> 20
                )
            } else {
                let cause = UserMessageFormatter.format_message(error.original_error());
                let cause = cause.replace("invalid u64", "this must be a whole number, with no quotes");
                // Quoting the line also shows characters that an editor hides, such as a no-break space.
                match source.lines().nth(line.saturating_sub(1) as usize) {
                    Some(text) => format!("{cause}, in {}", quote(text.trim_matches(' '))),
                    None => format!("{cause}: a workflow has a version, a name and steps"),
                }
            };
            Fault { line, column, cause }
        })
    }

    pub fn step_name(&self, step: usize) -> &str {
        &self.steps.value.0[step].0.value
    }

    pub fn input(&self, name: &Name) -> Option<&Input> {
        self.inputs.0.iter().find(|(key, _)| key.value == name.as_str()).map(|(_, input)| input)
    }
}
