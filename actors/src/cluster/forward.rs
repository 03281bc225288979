//! Carries commands to the node that runs their project, and live text from it.

use std::{sync::Arc, time::Duration};

use async_nats::{Message, Request};
use bytes::Bytes;
use deskhand_events::{BlobId, CommandId, Id, Position, Refusal, StreamId};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Semaphore, broadcast::error::RecvError},
    time::{Instant, sleep, timeout},
};

use super::{
    Cluster, RETRY_PAUSE, encode,
    keeper::PLANNED_CLAIM_WAIT,
    leases::{Life, Scope},
};
use crate::{Letter, LiveText, Node};

/// After this a letter is sent again, in case it or its answer was lost.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
/// A letter is given up this long after a take-over should have happened.
const PATIENCE_PAST_TAKE_OVER: Duration = Duration::from_secs(10);
const MAX_LETTERS_IN_HAND: usize = 8192;
const LIVE_TEXT_SUBJECT: &str = "deskhand.live";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Done(Position),
    Refused(Refusal),
    NotMine,
}

impl Cluster {
    pub(super) async fn deliver(&self, node: &Node, letter: &Letter) -> Result<Option<Position>, Refusal> {
        let project = &letter.stream.project;
        let scope = Scope::Project(project.clone());
        // With an id, the letter can be sent again when its fate is unknown.
        let origin =
            letter.origin.clone().once(letter.origin.command.unwrap_or_else(|| CommandId::derive(Id::fresh())));
        let letter = Letter { stream: letter.stream.clone(), command: letter.command.clone(), origin };
        let (started, mut table, mut was_sent) = (Instant::now(), self.table.subscribe(), false);
        while started.elapsed() < self.settings.take_over + PATIENCE_PAST_TAKE_OVER {
            self.check_joined()?;
            let adopted = self.adopted.notified();
            if node.runs(project) {
                return if was_sent { node.receive(letter).await.map(Some) } else { Ok(None) };
            }
            let owner = table.borrow_and_update().owner(&scope);
            if let Some(owner) = owner.filter(|owner| *owner != self.life()) {
                was_sent = true;
                let moved = async { drop(table.wait_for(|table| table.owner(&scope) != Some(owner)).await) };
                let answer = tokio::select! {
                    answer = self.ask(node, owner, &letter) => answer?,
                    () = moved => continue,
                };
                match answer {
                    Some(Answer::Done(position)) => return Ok(Some(position)),
                    Some(Answer::Refused(refusal)) => return Err(refusal),
                    Some(Answer::NotMine) | None => {}
                }
            } else if owner.is_none() && started.elapsed() >= PLANNED_CLAIM_WAIT {
                self.demanded.lock().insert(project.clone());
                self.nudge.notify_one();
            }
            tokio::select! {
                _ = table.changed() => {}
                () = adopted => {}
                () = sleep(RETRY_PAUSE) => {}
            }
        }
        Err(Refusal::unavailable(format!("No node answers for the project {project}. Check NATS, and try again.")))
    }

    /// `None` when there is no answer.
    async fn ask(&self, node: &Node, owner: Life, letter: &Letter) -> Result<Option<Answer>, Refusal> {
        if !self.nats.is_connected() {
            return Ok(None);
        }
        let mut payload = encode(letter);
        if payload.len() > self.nats.client.max_payload() {
            payload = encode(&node.log().put_blob(payload).await?);
        }
        let request = Request::new().payload(payload).timeout(Some(ANSWER_TIMEOUT));
        let reply = self.nats.client.send_request(owner.subject(), request).await;
        Ok(reply.ok().and_then(|reply| serde_json::from_slice(&reply.payload).ok()))
    }

    pub(super) async fn take_letters(self: Arc<Self>, node: Node) {
        let (room, mut table) = (Arc::new(Semaphore::new(MAX_LETTERS_IN_HAND)), self.table.subscribe());
        loop {
            let subject = self.life().subject();
            let Ok(mut letters) = self.nats.client.subscribe(subject.clone()).await else { return };
            while self.life().subject() == subject {
                tokio::select! {
                    Some(message) = letters.next() => {
                        let (client, node, place) = (self.nats.client.clone(), node.clone(), room.clone().try_acquire_owned());
                        tokio::spawn(async move {
                            let Message { reply: Some(reply), payload, .. } = message else { return };
                            let answer = match &place {
                                Ok(_) => open(&node, payload).await.unwrap_or_else(Answer::Refused),
                                Err(_) => Answer::Refused(Refusal::too_many("The project's node is busy. Try again in a moment.")),
                            };
                            client.publish(reply, encode(&answer)).await.ok();
                        });
                    }
                    _ = table.changed() => {}
                }
            }
        }
    }

    /// Lets a person watch a reply as it is written, whichever node they are connected to.
    pub(super) async fn share_live_text(self: Arc<Self>, node: Node) {
        let mut table = self.table.subscribe();
        while table.wait_for(|table| table.members().count() > 1).await.is_ok() {
            let Ok(mut theirs) = self.nats.client.subscribe(LIVE_TEXT_SUBJECT).await else { return };
            let mut all = node.live_text().subscribe();
            while table.borrow_and_update().members().count() > 1 {
                tokio::select! {
                    piece = all.recv() => match piece {
                        Ok(piece) if node.runs(&piece.session.project) => {
                            let LiveText { session, task, root, call, text } = &*piece;
                            self.nats.client.publish(LIVE_TEXT_SUBJECT, encode(&(session, task, root, call, text))).await.ok();
                        }
                        Ok(_) | Err(RecvError::Lagged(_)) => {}
                        Err(RecvError::Closed) => return,
                    },
                    Some(message) = theirs.next() => {
                        if let Ok((session, task, root, call, text)) = serde_json::from_slice::<(StreamId, _, _, _, _)>(&message.payload)
                            && !node.runs(&session.project)
                        {
                            node.live_text().send(Arc::new(LiveText { session, task, root, call, text })).ok();
                        }
                    }
                    _ = table.changed() => {}
                }
            }
        }
    }
}

/// The payload is a letter, or the id of a blob that holds one.
async fn open(node: &Node, mut payload: Bytes) -> Result<Answer, Refusal> {
    if let Ok(blob) = serde_json::from_slice::<BlobId>(&payload) {
        payload = node.log().get_blob(&blob).await?.unwrap_or_default();
    }
    let letter: Letter = serde_json::from_slice(&payload).map_err(|error| {
        Refusal::invalid(format!("A command cannot pass between nodes: {error}. Run the same version on every node."))
    })?;
    if !node.runs(&letter.stream.project) {
        return Ok(Answer::NotMine);
    }
    // The sender may have read a record that this node has not applied yet, and the command's facts must show it.
    timeout(ANSWER_TIMEOUT, node.views().caught_up())
        .await
        .map_err(|_| Refusal::unavailable("The project's node lags. Try again."))??;
    node.receive(letter).await.map(Answer::Done)
}
