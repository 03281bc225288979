//! Messages that people and agents post, and where each was sent.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Id, Name, Refusal, StreamId,
    task::{Author, Delivery, Note},
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Post {
    pub id: Id,
    pub author: Author,
    /// The person whose access any answer acts with.
    pub runner: Name,
    pub text: String,
    /// A message, a card or a task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<Id>,
    #[serde(default)]
    pub delivery: Delivery,
    /// How many agents have passed the word on since a person last spoke.
    #[serde(default)]
    pub hops: u32,
    /// Where it came from, if that is outside, in the link's own terms. Answers go back there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    /// The misrouted message whose place it takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<Id>,
}

impl Post {
    pub fn new(id: Id, person: &Name, text: impl Into<String>) -> Self {
        let (author, runner) = (Author::Person(person.clone()), person.clone());
        Self {
            id,
            author,
            runner,
            text: text.into(),
            reply_to: None,
            delivery: Delivery::default(),
            hops: 0,
            via: None,
            copy_of: None,
        }
    }

    pub fn note(&self) -> Note {
        Note { hops: self.hops, ..Note::new(self.id, self.author.clone(), &self.text) }
    }
}

/// The rung of the routing ladder that placed a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = RoutingRule)]
pub enum Rule {
    Command,
    /// It named a session or a task.
    Explicit,
    Reply,
    Mention,
    Session,
    /// A model chose, or a side session was opened.
    Inbox,
    /// A person moved it.
    Moved,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// As a note, or as words that resume it. If the task takes neither, the session's agent replies.
    Task(Id),
    /// For an ordinary reply from this agent.
    Chat(Name),
    /// To be posted in another session.
    Session(StreamId),
    /// A model is to choose the session.
    Undecided,
    /// A `/task` message to carry out, with the task that it starts or that was on the bar.
    Command { task: Option<Id> },
    /// It is only shown: a notebook's command, an answer to one, or words in a channel that has no lead.
    Nobody,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Routed {
    pub post: Post,
    pub rule: Rule,
    pub target: Target,
}

impl Routed {
    pub fn is_command(&self) -> bool {
        matches!(self.target, Target::Command { .. })
    }
}

/// How far a session took a message. A task's `told` event then says when the model had it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Handover {
    Task(Id),
    /// The task that holds an agent's ordinary replies in this session.
    Chat(Id),
    /// It was posted there under the same id.
    Session(StreamId),
    /// What it called for is done, and no task had to take it.
    Nobody,
    /// It was a command, and did not fit.
    Refused(Refusal),
    Failed(String),
}
