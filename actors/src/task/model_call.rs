//! Makes the one attempt at a model call that a reservation authorises.

use std::sync::Arc;

use deskhand_events::{
    Message, Refusal,
    task::{CallFailure, CallPurpose, Event, FailureKind, Reservation, Transcript, Worked},
};
use deskhand_log::LogError;
use deskhand_models::{CallOptions, Completion, Model, ModelError, Prompt, Request};

use super::{Context, Result};
use crate::LiveText;

pub(super) async fn call(context: Context, call: u64) -> Result {
    let Some(reservation) = context.task.call.as_ref().map(|flight| &flight.reservation) else { return Ok(None) };
    let _slot = context.local.borrow_mut().slot.take();
    let (model, request) = match request(&context, reservation).await {
        Ok(ready) => ready,
        Err(refusal) => {
            let kind = FailureKind::Transient;
            let failure = CallFailure { kind, error: refusal.detail, retry_after_ms: None, may_be_billed: false };
            return Ok(Some(Worked::CallFailed { call, failure }));
        }
    };
    let is_shown = reservation.purpose != CallPurpose::Summary;
    // Letting go of the state spares the actor a copy of it at its next decision.
    let (node, spec) = (context.node.clone(), context.task.spec.clone());
    drop(context);
    let on_text = |text: &str| {
        if is_shown && node.live_text().receiver_count() > 0 {
            let live =
                LiveText { session: spec.session.clone(), task: spec.id, root: spec.root(), call, text: text.into() };
            let _ = node.live_text().send(Arc::new(live));
        }
    };
    Ok(Some(match model.call(request, on_text).await {
        Ok(Completion { reply, usage, model }) => Worked::Replied { call, reply, usage, provider_model: model },
        Err(error) => {
            tracing::warn!(task = %spec.id, root = %spec.root(), model = %model.name, "a call failed: {}", error.message);
            Worked::CallFailed { call, failure: failure(error) }
        }
    }))
}

async fn request(context: &Context, reservation: &Reservation) -> Result<(Arc<Model>, Request)> {
    let model = context.node.models().get(&reservation.model);
    let model = model.ok_or_else(|| Refusal::not_found(format!("Model {} is not configured.", reservation.model)))?;
    let cached = context.local.borrow_mut().prompt.take().filter(|_| reservation.purpose != CallPurpose::Summary);
    let mut prompt = match cached {
        Some(prompt) => prompt,
        None => Box::pin(load(context, model, reservation.purpose)).await?,
    };
    if let Some(instruction) = &reservation.instruction {
        prompt.push(&Message::User(instruction.clone()));
    }
    let is_step = reservation.purpose == CallPurpose::Step;
    let request =
        prompt.request(CallOptions { max_output_tokens: reservation.max_output_tokens, allow_tools: is_step });
    context.local.borrow_mut().prompt = is_step.then_some(prompt);
    Ok((model.clone(), request))
}

async fn load(Context { node, stream, task, .. }: &Context, model: &Model, purpose: CallPurpose) -> Result<Prompt> {
    let mut transcript = Transcript::default();
    let records = node.log().read_own_stream(stream, task.history_from().saturating_sub(1)).await?;
    // The actor adds a later record to the prompt itself, once it hears that it is stored.
    for record in records.iter().take_while(|record| record.header.revision <= task.head.revision) {
        for (revision, event) in record.revisions::<Event>().map_err(LogError::from)? {
            transcript.push(revision, event);
        }
    }
    let conversation = transcript.conversation().ok_or_else(|| LogError::Damaged(format!("{stream} has no prompt")))?;
    let preamble = node.tool_lists().preamble(&**node.log(), model, &conversation.tools).await?;
    let mut prompt = preamble.prompt(&conversation.system);
    for message in transcript.into_messages(purpose) {
        prompt.push(&message);
    }
    Ok(prompt)
}

fn failure(error: ModelError) -> CallFailure {
    CallFailure {
        kind: error.kind,
        error: error.message,
        retry_after_ms: error.retry_after.map(|wait| wait.as_millis().try_into().unwrap_or(u64::MAX)),
        may_be_billed: error.may_be_billed,
    }
}
