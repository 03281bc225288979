//! What a subscriber asks for, and what they are told.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Id, Name, Refusal, Time,
    project::{Role, check_slack_id},
};

const MAX_ADDRESS_CHARACTERS: usize = 2000;
const MAX_REMINDER_MINUTES: u32 = 7 * 24 * 60;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = SubscriptionTerms)]
pub struct Terms {
    pub to: Destination,
    #[serde(default = "every_topic")]
    pub topics: BTreeSet<Topic>,
    #[serde(default)]
    pub scope: Scope,
    /// Leaves out the tasks and automations that others run.
    #[serde(default)]
    pub only_mine: bool,
    /// When a card that is still open is mentioned again. `null` is never.
    #[serde(default = "an_hour")]
    pub remind_after_minutes: Option<u32>,
    /// Only the notes and tasks that are about a ticker of this watchlist.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watchlist: Option<Name>,
    /// Only what this automation led to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub automation: Option<Name>,
    /// Also the notes that replays publish, which are dated in the past.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replays: bool,
}

pub fn every_topic() -> BTreeSet<Topic> {
    use Topic::{CapNear, CardOpened, FeedSilent, FiringSkipped, NoteChanged, NotePublished, TaskEnded, TaskPaused};
    [CardOpened, TaskEnded, TaskPaused, FiringSkipped, FeedSilent, CapNear, NotePublished, NoteChanged].into()
}

fn an_hour() -> Option<u32> {
    Some(60)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "way", rename_all = "snake_case", deny_unknown_fields)]
#[schema(as = NoticeDestination)]
pub enum Destination {
    Email {
        address: String,
    },
    Webhook {
        url: String,
    },
    /// A project's notices go to a channel, and a person's to their linked Slack user.
    Slack {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        channel: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = NoticeTopic)]
pub enum Topic {
    CardOpened,
    TaskEnded,
    TaskPaused,
    FiringSkipped,
    FeedSilent,
    CapNear,
    NotePublished,
    NoteChanged,
}

/// Whose subscription it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = SubscriptionScope)]
pub enum Scope {
    #[default]
    Person,
    Project,
}

impl Destination {
    /// Whoever knows a webhook's path can often post to it, so this keeps only its scheme, host and port.
    pub fn without_secret(&self) -> Self {
        let Self::Webhook { url } = self else { return self.clone() };
        let host = url.find("://").map_or(0, |at| at + 3);
        let end = url[host..].find(['/', '\\', '?', '#']).map_or(url.len(), |at| host + at);
        Self::Webhook { url: url[..end].to_owned() }
    }
}

impl Scope {
    /// What its person must be, both to save it and for it to send.
    pub fn role(self) -> Role {
        match self {
            Self::Person => Role::Viewer,
            Self::Project => Role::Admin,
        }
    }
}

impl Terms {
    pub fn check(&self) -> Result<(), Refusal> {
        if self.topics.is_empty() {
            return Err(Refusal::invalid("topics is empty. Name at least one, or leave it out for all of them."));
        }
        if self.remind_after_minutes.is_some_and(|minutes| !(1..=MAX_REMINDER_MINUTES).contains(&minutes)) {
            let detail = format!("remind_after_minutes must be from 1 to {MAX_REMINDER_MINUTES}, or null for never.");
            return Err(Refusal::invalid(detail));
        }
        if self.only_mine && self.scope == Scope::Project {
            return Err(Refusal::invalid("only_mine is for a person's subscription. Leave it out of a project's."));
        }
        match (&self.to, self.scope) {
            (Destination::Slack { channel: None }, Scope::Person) => Ok(()),
            (Destination::Slack { channel: None }, Scope::Project) => {
                Err(Refusal::invalid("A project's notices go to a Slack channel. Give its id, such as C012AB3CD."))
            }
            (Destination::Slack { channel: Some(_) }, Scope::Person) => {
                Err(Refusal::invalid("A person's notices go to their own Slack user. Leave the channel out."))
            }
            (Destination::Slack { channel: Some(channel) }, Scope::Project) => check_slack_id("channel", channel),
            (Destination::Email { address } | Destination::Webhook { url: address }, _) => {
                Refusal::check_text("The address", address, MAX_ADDRESS_CHARACTERS)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    CardOpened,
    CardReminder,
    TaskEnded,
    TaskPaused,
    FiringSkipped,
    FeedSilent,
    CapNear,
    NotePublished,
    NoteChanged,
    Test,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub kind: NoticeKind,
    /// When the thing happened.
    pub at: Time,
    /// One line.
    pub title: String,
    pub text: String,
    /// What the task had spent, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spend: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub card: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub automation: Option<Name>,
    /// Shared by notices that say much the same, so that a subscriber is not told over and over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub series: Option<Id>,
    /// It is sent whole, as it stands at the time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<NoteVersion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NoteVersion {
    pub id: Id,
    pub version: u32,
}

impl Notice {
    pub fn new(kind: NoticeKind, at: Time, title: String, text: String) -> Self {
        Self { kind, at, title, text, spend: None, task: None, card: None, automation: None, series: None, note: None }
    }

    /// Whether it tells of a state that lasts, rather than of an event in the log.
    pub(super) fn is_alarm(&self) -> bool {
        matches!(self.kind, NoticeKind::FeedSilent | NoticeKind::CapNear)
    }
}
