//! The input is the body of a provider's reply.

use std::{collections::HashSet, sync::LazyLock};

use deskhand_events::{Head, Message, Name, Record, StreamId, testing};
use deskhand_models::{Api, CallOptions, Completion, MAX_REPLY_BYTES, Model, ModelConfig, ModelError, Models};
use serde_json::{Value, json};

/// None of them is ever called.
static MODELS: LazyLock<Models> = LazyLock::new(|| {
    let config = |api| ModelConfig::new(api, Some("http://localhost".into()), "made-up");
    let apis = [("chat", Api::Openai), ("responses", Api::OpenaiResponses), ("anthropic", Api::Anthropic)];
    Models::new(apis.map(|(name, api)| (Name::fixed(name), config(api))).into()).unwrap()
});
/// Whole replies in all three dialects at once. After the second, a model expects the next to start in a thought.
static EARLIER_REPLIES: LazyLock<[String; 2]> = LazyLock::new(|| {
    ["Up.", "Hm\n</think>Up."].map(|text| {
        let content = json!([{"type": "text", "text": text}]);
        let (choices, output) =
            (json!([{"message": {"content": text}}]), json!([{"type": "message", "content": content}]));
        json!({"choices": choices, "output": output, "content": content, "stop_reason": "end_turn"}).to_string()
    })
});

pub fn check(api: Api, body: &[u8]) -> bool {
    let model = MODELS.iter().find(|model| model.config().api == api).unwrap();
    let read_in = |piece_bytes: usize| {
        read(model, EARLIER_REPLIES[body.len() % 2].as_bytes(), usize::MAX).0.unwrap();
        // A call with no id gets a random one.
        fastrand::seed(0);
        let (result, streamed) = read(model, body, piece_bytes);
        (result.map_err(|error| (error.message, error.kind, error.retry_after, error.may_be_billed)), streamed)
    };
    let whole = read_in(usize::MAX);
    assert_eq!(whole, read_in(1 + body.len() % 23), "the cuts changed the reply");
    let Ok(Completion { reply, .. }) = whole.0 else { return false };

    let mut ids = HashSet::new();
    assert!(reply.calls.iter().all(|call| !call.id.is_empty() && ids.insert(&call.id)));
    assert!(reply.refusal.as_ref().is_none_or(|why| reply.truncated && !why.is_empty()));
    let event = json!({"type": "replied", "data": {"reply": reply}});
    assert!(event["data"]["reply"].to_string().len() <= MAX_REPLY_BYTES);
    let record = Record::seal(testing::header(&StreamId::workspace(), &Head::default()), &[event]).unwrap();
    record.events::<Value>().expect("the reply can be read back from the log");

    let reply = Message::Assistant(reply);
    for next in MODELS.iter() {
        let mut prompt = next.prompt("", &[]);
        prompt.push(&reply);
        let request = prompt.request(CallOptions { max_output_tokens: 16, allow_tools: true });
        assert!(serde_json::from_slice::<Box<serde_json::value::RawValue>>(&request.to_vec()).is_ok());
    }
    true
}

/// Gives the text that was streamed too.
fn read(model: &Model, body: &[u8], piece_bytes: usize) -> (Result<Completion, ModelError>, String) {
    let (mut reader, mut streamed) = (model.reader(), String::new());
    let mut on_text = |text: &str| streamed.push_str(text);
    let pieces = body.chunks(piece_bytes).try_for_each(|piece| reader.read(piece, &mut on_text));
    (pieces.and_then(|()| reader.finish(&mut on_text)), streamed)
}
