//! OpenAI Responses, without state at the provider: reasoning comes encrypted, and goes back with the history.

use deskhand_events::ToolSpec;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{
    ModelError,
    chat::Tokens,
    dialect::Dialect,
    draft::{Draft, Ending, FILTERED, Piece, Text, arguments, field},
    prompt::{Block, Body, Entry},
};

pub(super) fn preamble(body: &mut Body, dialect: &Dialect, tools: &[ToolSpec]) {
    body.raw(r#","store":false,"include":["reasoning.encrypted_content"]"#);
    if let Some(effort) = &dialect.effort {
        body.raw(r#","reasoning":{"effort":"#).json(effort).raw("}");
    }
    // Strict mode, the default here, would make every optional argument required.
    body.tools(tools, r#"{"type":"function","strict":false,"#, "parameters", "}");
}

pub(super) fn open(body: &mut Body, system: Option<&str>) {
    if let Some(system) = system {
        body.raw(r#","instructions":"#).json(system);
    }
    body.raw(r#","input":["#);
}

pub(super) fn push(body: &mut Body, entry: &Entry) {
    match entry {
        Entry::User(text) => {
            body.element().raw(r#"{"type":"message","role":"user","content":"#).json(text).raw("}");
        }
        Entry::Result { call_id, text, .. } => {
            body.element().raw(r#"{"type":"function_call_output","call_id":"#).json(call_id);
            body.raw(r#","output":"#).json(text).raw("}");
        }
        Entry::Assistant(blocks) => {
            for block in blocks {
                body.element();
                match block {
                    Block::Text { text, extra } => {
                        body.raw(r#"{"type":"message","role":"assistant","content":"#).json(text);
                        body.fields(extra.as_ref()).raw("}")
                    }
                    Block::Call { id, name, arguments, .. } => {
                        body.raw(r#"{"type":"function_call","call_id":"#).json(id).raw(r#","name":"#).json(name);
                        body.raw(r#","arguments":"#).json(arguments).raw("}")
                    }
                    Block::Opaque(item) => body.json(item),
                };
            }
        }
    }
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Text<'a>,
    output_index: Option<u64>,
    delta: Option<&'a RawValue>,
    item: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    status: Option<Text<'a>>,
    model: Option<Text<'a>>,
    incomplete_details: Option<Value>,
    output: Option<Vec<Item<'a>>>,
    usage: Option<Tokens>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(borrow, rename = "type")]
    kind: Text<'a>,
    id: Option<Text<'a>>,
    call_id: Option<Text<'a>>,
    name: Option<Text<'a>>,
    arguments: Option<&'a RawValue>,
    content: Option<&'a RawValue>,
    phase: Option<Text<'a>>,
    summary: Option<Value>,
    encrypted_content: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    refusal: Option<Text<'a>>,
}

impl Item<'_> {
    fn piece(self, draft: &mut Draft) -> serde_json::Result<Option<Piece>> {
        draft.has_begun = true;
        Ok(match (&*self.kind, self.encrypted_content) {
            ("message", _) => {
                let mut text = String::new();
                for part in field::<Option<Vec<Content>>>(self.content)?.into_iter().flatten() {
                    text.push_str(&part.text.unwrap_or_default());
                    draft.refusal = part.refusal.map(|why| (*why).into()).or(draft.refusal.take());
                }
                Some(Piece::Text { text, extra: self.phase.map(|phase| json!({"phase": *phase})) })
            }
            ("function_call", _) => {
                let id = self.call_id.or(self.id).unwrap_or_default();
                Some(Piece::call(&id, &self.name.unwrap_or_default(), &arguments(self.arguments)))
            }
            // Reasoning without its encrypted content would be looked up at the provider, which has not stored it.
            ("reasoning", Some(encrypted)) => Some(Piece::Opaque(json!({
                "type": "reasoning",
                "id": self.id.as_deref(),
                "summary": self.summary.unwrap_or_else(|| json!([])),
                "encrypted_content": *encrypted,
            }))),
            _ => None,
        })
    }
}

pub(super) fn read_document(document: &str, draft: &mut Draft) -> Result<(), ModelError> {
    let response: Response = serde_json::from_str(document)?;
    if response.output.is_none() && response.error.is_none() {
        return Err(ModelError::broken("The provider's reply has no output. Check api and base_url."));
    }
    end(response, Ending::Whole, draft)
}

pub(super) fn read_event(data: &str, draft: &mut Draft, on_text: &mut dyn FnMut(&str)) -> Result<(), ModelError> {
    let event: Event = serde_json::from_str(data)?;
    let index = event.output_index.unwrap_or(draft.pieces.last().map_or(0, |(index, _)| *index));
    match &*event.kind {
        "response.output_text.delta" => draft.add_text(index, &field::<Text>(event.delta)?, on_text),
        "response.refusal.delta" => draft.add_refusal(&field::<Text>(event.delta)?),
        "response.function_call_arguments.delta" => draft.add_arguments(index, &field::<Text>(event.delta)?),
        "response.output_item.added" => {
            if let Some(piece) = field::<Item>(event.item)?.piece(draft)? {
                draft.open(index, piece);
            }
        }
        "response.output_item.done" => match (field::<Item>(event.item)?.piece(draft)?, draft.get(index)) {
            (Some(piece), Some(so_far)) => *so_far = piece,
            (Some(piece), None) => {
                draft.grow(data.len());
                draft.open(index, piece);
            }
            (None, _) => {}
        },
        "response.completed" => end(field(event.response)?, Ending::Whole, draft)?,
        "response.incomplete" | "response.failed" => end(field(event.response)?, Ending::Truncated, draft)?,
        "error" => return Err(ModelError::reported(event.error.map_or(data, RawValue::get))),
        "" => return event.error.map_or(Ok(()), |error| Err(ModelError::reported(error.get()))),
        _ => {}
    }
    Ok(())
}

fn end(response: Response, ending: Ending, draft: &mut Draft) -> Result<(), ModelError> {
    if let Some(error) = response.error {
        return Err(ModelError::reported(error.get()));
    }
    draft.ending = Some(match response.status.as_deref() {
        None | Some("completed") => ending,
        Some("incomplete") => Ending::Truncated,
        Some(status) => return Err(ModelError::broken(format!("The provider left its reply as \"{status}\"."))),
    });
    if response.incomplete_details.is_some_and(|details| details["reason"] == "content_filter") {
        draft.refuse(FILTERED);
    }
    draft.name_model(response.model);
    draft.usage = response.usage.and_then(Tokens::usage);
    draft.is_closed = true;
    // The final list is the authority, where a server sends one.
    if let Some(items) = response.output.filter(|items| !items.is_empty()) {
        draft.pieces.clear();
        for (index, item) in (0..).zip(items) {
            if let Some(piece) = item.piece(draft)? {
                draft.open(index, piece);
            }
        }
    }
    Ok(())
}
