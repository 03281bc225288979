//! The model's history, folded from a task's events.

use super::{CallOutcome, CallPurpose, Conversation, Event};
use crate::Message;

/// The open conversation, and every message from the start of its history.
#[derive(Debug, Default)]
pub struct Transcript {
    conversation: Option<Box<Conversation>>,
    messages: Vec<(u64, Message)>,
}

impl Transcript {
    /// What an event adds to the history.
    pub fn message_of(event: Event) -> Option<Message> {
        match event {
            Event::Told { text, .. } => Some(Message::User(text)),
            Event::ToolFinished(outcome) => Some(Message::ToolResult(outcome.result)),
            Event::CallSettled(settlement) => match (settlement.purpose, settlement.outcome) {
                (CallPurpose::Step, CallOutcome::Replied(reply)) => Some(Message::Assistant(reply)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Takes each event from [`Task::history_from`](super::Task::history_from) on.
    pub fn push(&mut self, revision: u64, event: Event) {
        if let Event::ConversationOpened(conversation) = event {
            self.messages.retain(|(revision, _)| *revision >= conversation.from_revision);
            for (_, message) in &mut self.messages {
                if let Message::Assistant(reply) = message {
                    reply.is_carried_over = true;
                }
            }
            self.conversation = Some(conversation);
        } else {
            self.messages.extend(Self::message_of(event).map(|message| (revision, message)));
        }
    }

    pub fn conversation(&self) -> Option<&Conversation> {
        self.conversation.as_deref()
    }

    /// The messages of a call. A summary leaves out the last step, which the next conversation takes over whole.
    pub fn into_messages(self, purpose: CallPurpose) -> impl Iterator<Item = Message> {
        let last_reply = self.messages.iter().rposition(|(_, message)| matches!(message, Message::Assistant(_)));
        let count = last_reply.filter(|_| purpose == CallPurpose::Summary).unwrap_or(self.messages.len());
        let opening = self.conversation.map(|conversation| conversation.opening).filter(|text| !text.is_empty());
        opening.map(Message::User).into_iter().chain(self.messages.into_iter().take(count).map(|(_, message)| message))
    }
}
