//! Commands, clicks and messages from Slack, whichever way they came.

use std::{sync::Arc, time::Duration};

use deskhand_actors::desk;
use deskhand_events::{Code, CommandId, Id, Name, Origin, Refusal, StreamId, project::Role, session::Post, task::Task};
use serde_json::{Value, json};
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use super::{
    Slack, bindings, blocks,
    ledger::{Store, Via},
    press::Button,
    text,
};
use crate::access::Desk;

/// Slack waits three seconds for its answer.
const ANSWER_WITHIN: Duration = Duration::from_millis(2500);
const LOOKS_FOR_THREAD: usize = 20;
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// The kinds of message that a person has just typed. Others are edits, joins and the like.
const TYPED: [&str; 3] = ["", "thread_broadcast", "file_share"];

pub(super) struct Request {
    /// The same for every delivery of it.
    id: Id,
    user: String,
    place: Via,
    deed: Deed,
}

enum Deed {
    Command { text: String },
    Click(Button),
    Say { text: String, ts: String, bot: String, mentions_bot: bool },
}

impl Deed {
    /// Only a command's acknowledgement can carry words for the person.
    fn is_command(&self) -> bool {
        matches!(self, Self::Command { .. })
    }

    /// Whether Slack sends it again if it is not acknowledged.
    fn is_resent(&self) -> bool {
        matches!(self, Self::Say { .. })
    }
}

fn field(value: &Value, pointer: &str) -> Option<String> {
    value.pointer(pointer)?.as_str().map(Into::into)
}

/// Each gives `None` for what needs nothing but an acknowledgement.
impl Request {
    pub fn command(form: &Value) -> Option<Self> {
        Some(Self {
            id: Id::derive(format_args!("slack/command/{}", field(form, "/trigger_id")?)),
            user: field(form, "/user_id")?,
            place: Via { channel: field(form, "/channel_id")?, thread: None },
            deed: Deed::Command { text: field(form, "/text").unwrap_or_default() },
        })
    }

    pub fn click(payload: &Value) -> Option<Self> {
        let thread = field(payload, "/message/thread_ts").filter(|thread| payload["message"]["ts"] != *thread);
        Some(Self {
            id: Id::derive(format_args!("slack/click/{}", field(payload, "/trigger_id")?)),
            user: field(payload, "/user/id")?,
            place: Via { channel: field(payload, "/channel/id")?, thread },
            deed: Deed::Click(serde_json::from_str(&field(payload, "/actions/0/value")?).ok()?),
        })
    }

    pub fn event(callback: &Value) -> Option<Self> {
        let (event, kind) = (&callback["event"], callback["event"]["type"].as_str()?);
        let is_typed = event["bot_id"].is_null() && TYPED.contains(&event["subtype"].as_str().unwrap_or_default());
        let (mentions_bot, thread) = (kind == "app_mention", field(event, "/thread_ts"));
        if !is_typed || !(mentions_bot || kind == "message" && thread.is_some()) {
            return None;
        }
        let (channel, ts) = (field(event, "/channel")?, field(event, "/ts")?);
        let bot = field(callback, "/authorizations/0/user_id").unwrap_or_default();
        Some(Self {
            // One message can come as two events, so their ids would not do.
            id: Id::derive(format_args!("slack/message/{channel}/{ts}")),
            user: field(event, "/user")?,
            place: Via { channel, thread },
            deed: Deed::Say { text: field(event, "/text")?, ts, bot, mentions_bot },
        })
    }
}

/// Carries the request out, and gives the body of its acknowledgement, if it has one.
///
/// An error means that it must not be acknowledged, so that Slack sends it again or tells the person.
pub(super) async fn answer(slack: &Arc<Slack>, request: Option<Request>) -> Result<Option<Value>, Refusal> {
    let Some(request) = request else { return Ok(None) };
    let (is_command, is_resent) = (request.deed.is_command(), request.deed.is_resent());
    let (reply, replied) = oneshot::channel();
    // It goes on even if Slack stops waiting.
    actix::spawn(carry_out_and_tell(slack.clone(), request, reply));
    let privately = |words: &str| Some(json!({ "response_type": "ephemeral", "text": text::escape(words) }));
    match timeout(ANSWER_WITHIN, replied).await {
        Ok(Ok(Ok(()))) => Ok(None),
        Ok(Ok(Err(refusal))) if is_command => Ok(privately(&refusal.detail)),
        Ok(Ok(Err(refusal))) if is_resent && refusal.is_transient() => Err(refusal),
        Ok(Ok(Err(_))) => Ok(None),
        _ if is_command => Ok(privately("Deskhand has not confirmed this yet. Check with /task status.")),
        _ => Err(Refusal::unavailable("The request is not stored yet. Send it again.")),
    }
}

async fn carry_out_and_tell(slack: Arc<Slack>, request: Request, reply: oneshot::Sender<Result<(), Refusal>>) {
    let Ok(_place) = slack.requests.try_acquire() else {
        reply.send(Err(Refusal::too_many("Too many requests from Slack are in flight. Try again."))).ok();
        return;
    };
    let (user, place) = (request.user.clone(), request.place.clone());
    let (is_command, is_resent) = (request.deed.is_command(), request.deed.is_resent());
    let outcome = carry_out(&slack.desk, request).await;
    let is_told = reply.send(outcome.clone()).is_ok() && is_command;
    let Err(refusal) = outcome else { return };
    if is_told || is_resent && refusal.is_transient() {
        return;
    }
    let content = blocks::notice(&refusal.detail, "");
    if let Err(error) = slack.web.whisper(&place.channel, place.thread.as_deref(), &user, &content).await {
        tracing::warn!("Slack user {user} was not told of a refusal: {}", Refusal::from(error));
    }
}

async fn carry_out(desk: &Desk, Request { id, user, mut place, deed }: Request) -> Result<(), Refusal> {
    // A link or a role may have been taken away a moment ago, through another node.
    desk.node.views().caught_up().await?;
    let Some(session) = bindings::session_of(desk, &place.channel)? else {
        let remedy = format!("An admin can bind it: deskhand channel bind-slack NAME {}", place.channel);
        return match deed {
            Deed::Say { mentions_bot: false, .. } => Ok(()),
            _ => Err(Refusal::not_found(format!("This Slack channel is not bound to a channel. {remedy}"))),
        };
    };
    let (sent, bot, task) = match deed {
        Deed::Click(Button { task, press }) => {
            let origin = Origin::person(&editor(desk, &user, &session)?).once(CommandId::derive(id));
            let stream = StreamId::task(&session.project, task);
            let task = desk.node.views().state::<Task>(&stream)?;
            if !task.exists() || task.spec.session != session {
                return Err(Refusal::not_found("This task is not in the channel that is bound here."));
            } else if desk.node.views().is_repeat(&stream, Some(CommandId::derive(id)))? {
                return Ok(());
            }
            return desk::control(&desk.node, &stream, press.control(&task)?, origin).await.map(drop);
        }
        Deed::Command { text } => (format!("/task {text}"), String::new(), None),
        Deed::Say { text, ts, bot, mentions_bot } => {
            let task = task_of_thread(desk, &place).await?;
            if task.is_none() && !mentions_bot {
                return Ok(());
            }
            place.thread.get_or_insert(ts);
            (text, bot, task)
        }
    };

    let (person, workspace) = (editor(desk, &user, &session)?, desk.workspace()?);
    let typed = text::from_slack(&sent, |user| match workspace.slack_person(user) {
        _ if user == bot => String::new(),
        person => person.map_or(user, Name::as_str).to_owned(),
    });
    let reply_to = task.map(|task| addressee(desk, &session, task, &typed)).transpose()?;
    let post = Post { reply_to, via: Some(place.to_string()), ..Post::new(id, &person, typed) };
    desk::post(&desk.node, &session, post, None, Origin::person(&person)).await?;
    match desk.node.views().message(&session.project, id).await?.and_then(|message| message.failure) {
        Some(failure) => Err(Refusal::new(Code::NotDelivered, format!("Your message was not delivered. {failure}"))),
        None => Ok(()),
    }
}

/// The person behind a Slack user, if they may act in the session.
fn editor(desk: &Desk, user: &str, session: &StreamId) -> Result<Name, Refusal> {
    let workspace = desk.workspace()?;
    let person = workspace.slack_person(user).ok_or_else(|| {
        let remedy = format!("The owner can link it: deskhand person link-slack NAME {user}");
        Refusal::forbidden(format!("Your Slack account is not linked to a person in Deskhand. {remedy}"))
    })?;
    if workspace.role(person, &desk.project(&session.project)?.state) < Some(Role::Editor) {
        return Err(Refusal::forbidden("This needs the editor role in the project. Ask one of its admins."));
    }
    Ok(person.clone())
}

async fn task_of_thread(desk: &Desk, place: &Via) -> Result<Option<Id>, Refusal> {
    let Some(thread) = &place.thread else { return Ok(None) };
    let store = Store { desk, channel: &place.channel };
    for _ in 0..LOOKS_FOR_THREAD {
        // A bar can be seen in Slack before its `ts` is stored here. The order of these reads leaves no gap.
        let may_be_new = store.ledger().await?.0.in_doubt.values().any(|attempt| attempt.starts_thread);
        match store.task_at(thread).await? {
            None if may_be_new => sleep(LOOK_EVERY).await,
            task => return Ok(task),
        }
    }
    Err(Refusal::unavailable("The thread may be that of a bar which is still being posted."))
}

/// The thread's task, or the assignment of the member that the words start with.
fn addressee(desk: &Desk, session: &StreamId, task: Id, words: &str) -> Result<Id, Refusal> {
    let team = desk.node.views().state::<Task>(&StreamId::task(&session.project, task))?;
    if team.spec.session != *session {
        return Err(Refusal::not_found("This thread's task is not in the channel that is bound here."));
    }
    let named = words.strip_prefix('@').and_then(|rest| rest.split(|character| !Name::allows(character)).next());
    let assignment = team.children.running().find(|child| Some(child.request.agent.as_str()) == named);
    Ok(assignment.map_or(task, |child| child.request.id))
}
