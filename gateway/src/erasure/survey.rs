//! Finds all that an erasure touches, in one pass over the log. In doubt, a task counts as having read a file.

use std::collections::{BTreeSet, HashMap, HashSet};

use deskhand_events::{
    BlobId, Credits, Id, Kind, Name, Position, Record, Refusal, StreamId,
    erasure::{
        ERASED, Scope, Subject,
        quotes::{EARLIER_CHAT, LAST_TASK, Quote},
    },
    note, project,
    session::{self, Handover, Target},
    task::{CallOutcome, Event, Purpose, Source, Spec, ToolOutcome},
};
use serde_json::json;

use super::{Scan, unreadable};
use crate::access::Desk;

/// Naming a path to these shows a model none of its content.
const BLIND_TOOLS: [&str; 3] = ["write_file", "edit_file", "list_files"];
/// These can show a file without naming it, so their results are compared with its lines.
const WIDE_TOOLS: [&str; 2] = ["shell", "read_skill"];
const VERSIONS_COMPARED: usize = 20;
/// A shorter line could be anyone's.
const MIN_LINE_BYTES: usize = 12;
/// A goal or a summary is cut where it is quoted, so only its start is compared.
const START_CHARACTERS: usize = 60;

struct Seen {
    spec: Spec,
    has_read: bool,
    /// The start of each of its summaries.
    summaries: Vec<String>,
    quotes_of_chat: BTreeSet<BlobId>,
    blobs: BTreeSet<BlobId>,
    written: BTreeSet<String>,
    spent: Credits,
}

#[derive(Default)]
struct Posted {
    sessions: Vec<StreamId>,
    /// The tasks and chats that it went to.
    takers: Vec<Id>,
    is_for_a_task: bool,
    copy_of: Option<Id>,
}

struct Survey<'a> {
    desk: &'a Desk,
    project: &'a Name,
    subject: &'a Subject,
    scope: Scope,
    lines: HashSet<BlobId>,
    tasks: HashMap<Id, Seen>,
    messages: HashMap<Id, Posted>,
    /// With the start of the summary that each has.
    quotes: HashMap<BlobId, String>,
    /// The versions of other files, and the pages that notes cite.
    needed: HashSet<BlobId>,
}

pub async fn of(desk: &Desk, project: &Name, subject: &Subject) -> Result<Scope, Refusal> {
    let mut scan = Scan::begin(desk).await?;
    let (scope, lines, tasks, messages, quotes, needed) = Default::default();
    let mut survey = Survey { desk, project, subject, scope, lines, tasks, messages, quotes, needed };
    if let Subject::File(path) = subject {
        survey.learn_file(path).await?;
    }
    while let Some(records) = scan.next().await? {
        for record in records.iter().filter(|record| record.header.stream.project == *project) {
            match record.header.stream.kind {
                Kind::Task => survey.read_task(record).await?,
                Kind::Agent | Kind::Channel | Kind::Side | Kind::Inbox => survey.read_session(record)?,
                Kind::Note => survey.read_note(record)?,
                Kind::Project => survey.read_project(record)?,
                _ => {}
            }
        }
    }
    Ok(survey.conclude())
}

/// Whether the text has the path, and not as a part of a longer one.
fn names(text: &str, path: &str) -> bool {
    let continues = |character: char| character.is_alphanumeric() || "_-".contains(character);
    text.match_indices(path).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + path.len()..]);
        let is_deeper = before.ends_with('/') && before.trim_end_matches('/').ends_with(continues);
        let is_joined = before.ends_with(continues) && !before.ends_with("\\n");
        !is_deeper && !is_joined && !after.strip_prefix('.').unwrap_or(after).starts_with(continues)
    })
}

/// It ends before whatever a quotation would escape.
fn start_of(text: &str) -> String {
    text.chars().take_while(|character| *character != '<').take(START_CHARACTERS).collect()
}

fn long_lines(text: &str) -> impl Iterator<Item = BlobId> {
    text.lines().map(str::trim).filter(|line| line.len() >= MIN_LINE_BYTES).map(|line| BlobId::of(line.as_bytes()))
}

impl Survey<'_> {
    async fn learn_file(&mut self, path: &str) -> Result<(), Refusal> {
        for (copy, blob) in self.desk.node.views().copies(self.project, path).await? {
            self.scope.files.insert(copy);
            if self.scope.hashes.insert(blob.clone()) && self.scope.hashes.len() <= VERSIONS_COMPARED {
                let content = self.desk.node.log().get_blob(&blob).await?.unwrap_or_default();
                self.lines.extend(long_lines(&String::from_utf8_lossy(&content)));
            }
        }
        Ok(())
    }

    async fn names_file(&self, text: &str, position: Position) -> Result<bool, Refusal> {
        for path in self.scope.files.iter().filter(|path| names(text, path)) {
            let content = self.desk.node.views().content_at(self.project, path, position).await?;
            // A replay can read a version that has since been removed.
            let is_subject = matches!(self.subject, Subject::File(subject) if subject == path);
            if content.map_or(is_subject, |blob| self.scope.hashes.contains(&blob)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn shows_file(&self, outcome: &ToolOutcome, position: Position) -> Result<bool, Refusal> {
        let (tool, wrote) = (outcome.tool.as_str(), outcome.files.iter().filter_map(|file| file.blob.as_ref()));
        if wrote.into_iter().any(|blob| self.scope.hashes.contains(blob)) {
            return Ok(true);
        } else if self.scope.files.is_empty() || BLIND_TOOLS.contains(&tool) || tool == "read_file" {
            return Ok(false);
        }
        let whole = match &outcome.whole {
            Some(whole) => self.desk.node.log().get_blob(whole).await?.unwrap_or_default(),
            None => outcome.result.text.clone().into(),
        };
        let text = String::from_utf8_lossy(&whole);
        if WIDE_TOOLS.contains(&tool) {
            // `grep` puts a line's place before it.
            let places_off =
                text.lines().flat_map(|line| (1..=3).filter_map(move |parts| line.splitn(parts, ':').last()));
            return Ok(places_off.flat_map(long_lines).any(|line| self.lines.contains(&line)));
        }
        self.names_file(&text, position).await
    }

    async fn read_task(&mut self, record: &Record) -> Result<(), Refusal> {
        let id = record.header.stream.key.parse().unwrap_or_default();
        for event in record.events::<Event>().map_err(unreadable)? {
            let mut has_read = false;
            match &event {
                Event::TaskStarted(spec) => {
                    let (summaries, quotes_of_chat, blobs, written, spent) = Default::default();
                    self.tasks.insert(
                        id,
                        Seen { spec: Spec::clone(spec), has_read, summaries, quotes_of_chat, blobs, written, spent },
                    );
                }
                Event::CallSettled(call) => {
                    let calls = if let CallOutcome::Replied(reply) = &call.outcome { &reply.calls[..] } else { &[] };
                    for call in calls.iter().filter(|call| !BLIND_TOOLS.contains(&call.name.as_str())) {
                        // Written afresh, since a model may escape any character.
                        let plain = serde_json::from_str::<serde_json::Value>(&call.arguments).map(|it| it.to_string());
                        has_read |=
                            self.names_file(plain.as_ref().unwrap_or(&call.arguments), record.position(0)).await?;
                    }
                }
                Event::ToolFinished(outcome) => has_read = self.shows_file(outcome, record.position(0)).await?,
                _ => {}
            }
            let Some(seen) = self.tasks.get_mut(&id) else { continue };
            seen.has_read |= has_read;
            let told = match &event {
                Event::TaskStarted(spec) => spec.briefing.as_deref().unwrap_or_default(),
                Event::ConversationOpened(opened) => &opened.opening,
                Event::Told { text, .. } => text,
                _ => "",
            };
            for Quote { source, words, hash } in
                Quote::all_in(self.project, told).into_iter().filter(|it| it.words != ERASED)
            {
                match source {
                    EARLIER_CHAT => _ = seen.quotes_of_chat.insert(hash),
                    LAST_TASK => {
                        _ = self.quotes.insert(hash, start_of(words.split_once("\nSummary: ").unwrap_or_default().1))
                    }
                    _ => _ = self.quotes.insert(hash, start_of(words)),
                }
            }
            match event {
                Event::TaskEnded(ending) => seen.summaries.push(start_of(&ending.summary)),
                Event::CallSettled(call) => seen.spent += call.cost,
                Event::CardOpened { card, .. } => seen.blobs.extend(card.proposal),
                Event::ToolFinished(outcome) => {
                    seen.blobs.extend(outcome.whole.into_iter().chain(outcome.fetched.map(|page| page.blob)));
                    for (path, blob) in outcome.files.into_iter().filter_map(|file| Some((file.path, file.blob?))) {
                        if seen.spec.rerun.is_some() {
                            seen.blobs.insert(blob);
                        } else if !self.scope.hashes.contains(&blob) {
                            seen.written.insert(path);
                            self.needed.insert(blob);
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_session(&mut self, record: &Record) -> Result<(), Refusal> {
        for event in record.events().map_err(unreadable)? {
            match event {
                session::Event::MessagePosted(routed) => {
                    let posted = self.messages.entry(routed.post.id).or_default();
                    posted.sessions.push(record.header.stream.clone());
                    posted.copy_of = routed.post.copy_of;
                    if let Target::Task(task) | Target::Command { task: Some(task) } = routed.target {
                        posted.takers.push(task);
                        posted.is_for_a_task = true;
                    }
                }
                session::Event::MessageHandedOn {
                    message,
                    to: to @ (Handover::Task(taker) | Handover::Chat(taker)),
                } => {
                    let posted = self.messages.entry(message).or_default();
                    posted.takers.push(taker);
                    posted.is_for_a_task = matches!(to, Handover::Task(_));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_note(&mut self, record: &Record) -> Result<(), Refusal> {
        for event in record.events().map_err(unreadable)? {
            let note::Event::NotePublished { content, .. } = event else { continue };
            let hashes =
                content.edition.figures.iter().flat_map(note::Figure::sources).filter_map(|it| it.hash.clone());
            for hash in hashes.filter_map(|hash| BlobId::try_from(hash).ok()) {
                if self.scope.hashes.contains(&hash) {
                    self.scope.notes.extend(record.header.stream.key.parse::<Id>());
                }
                self.needed.insert(hash);
            }
        }
        Ok(())
    }

    fn read_project(&mut self, record: &Record) -> Result<(), Refusal> {
        for event in record.events().map_err(unreadable)? {
            if let project::Event::FileUploaded { blob, .. } = event {
                self.needed.insert(blob);
            }
        }
        Ok(())
    }

    fn is_named(&self, seen: &Seen) -> bool {
        match self.subject {
            Subject::File(_) => seen.has_read,
            Subject::Task(task) => seen.spec.id == *task,
            Subject::Chat(session) => seen.spec.purpose == Purpose::Chat && seen.spec.session == *session,
            Subject::Expired(tasks) => tasks.contains(&seen.spec.id),
        }
    }

    /// Whether the task may have been told what the others knew.
    fn follows(&self, spec: &Spec, roots: &HashSet<Id>, goals: &[String]) -> bool {
        let is_router = spec.session.kind == Kind::Inbox;
        let has_same_words = match (self.subject, &spec.source) {
            (_, Source::Message(message)) if is_router && self.scope.messages.contains(message) => true,
            (Subject::Expired(_), _) => false,
            (Subject::File(_), Source::Task(starter)) if self.scope.tasks.contains(starter) => true,
            _ => spec.rerun.as_ref().is_some_and(|rerun| self.scope.tasks.contains(&rerun.of)),
        };
        has_same_words
            || roots.contains(&spec.root())
            || (is_router && goals.iter().any(|goal| spec.goal.contains(goal)))
    }

    fn doomed(&self) -> impl Iterator<Item = &Seen> {
        self.scope.tasks.iter().filter_map(|id| self.tasks.get(id))
    }

    /// Adds what follows from the scope so far, and says whether there was any.
    fn widen(&mut self) -> bool {
        let goals = self
            .doomed()
            .filter(|seen| seen.spec.takes_slot())
            .map(|seen| json!(start_of(&seen.spec.goal)).to_string());
        let goals = Vec::from_iter(goals.map(|quoted| format!("\"goal\":{}", &quoted[..quoted.len() - 1])));
        let roots = self.doomed().map(|seen| seen.spec.root()).collect();
        let tasks = self.tasks.values().filter(|seen| self.follows(&seen.spec, &roots, &goals));
        let tasks = Vec::from_iter(tasks.map(|seen| seen.spec.id));
        let causes = self.doomed().filter_map(|seen| match seen.spec.source {
            Source::Message(message) if seen.spec.session.kind != Kind::Inbox => Some(message),
            _ => None,
        });
        let mut messages = Vec::from_iter(causes);
        for (id, posted) in &self.messages {
            let is_in_chat = matches!(self.subject, Subject::Chat(session) if posted.sessions.contains(session));
            let is_known = [*id].iter().chain(&posted.copy_of).any(|id| self.scope.messages.contains(id));
            if is_known
                || (is_in_chat && !posted.is_for_a_task)
                || posted.takers.iter().any(|it| self.scope.tasks.contains(it))
            {
                messages.extend([*id].into_iter().chain(posted.copy_of));
            }
        }
        let before = self.scope.tasks.len() + self.scope.messages.len();
        self.scope.tasks.extend(tasks);
        self.scope.messages.extend(messages);
        self.scope.tasks.len() + self.scope.messages.len() > before
    }

    fn conclude(mut self) -> Scope {
        self.scope.tasks = self.tasks.values().filter(|seen| self.is_named(seen)).map(|seen| seen.spec.id).collect();
        while self.widen() {}
        let chats = self.doomed().filter(|seen| seen.spec.purpose == Purpose::Chat).map(|seen| &seen.spec.session);
        let sessions: HashSet<_> =
            chats.chain(if let Subject::Chat(session) = self.subject { Some(session) } else { None }).collect();
        let quoting =
            self.tasks.values().filter(|seen| !seen.quotes_of_chat.is_empty() && sessions.contains(&seen.spec.session));
        let summaries: HashSet<_> = self.doomed().flat_map(|seen| &seen.summaries).collect();
        let of_summaries = self.quotes.iter().filter(|(_, start)| summaries.contains(start)).map(|(hash, _)| hash);
        Scope {
            quotes: quoting.clone().flat_map(|seen| &seen.quotes_of_chat).chain(of_summaries).cloned().collect(),
            openings: quoting.map(|seen| seen.spec.id).filter(|id| !self.scope.tasks.contains(id)).collect(),
            blobs: self
                .doomed()
                .flat_map(|seen| &seen.blobs)
                .filter(|blob| !self.needed.contains(blob))
                .cloned()
                .collect(),
            written: self.doomed().flat_map(|seen| &seen.written).cloned().collect(),
            spent: self.doomed().map(|seen| seen.spent).sum(),
            ..self.scope
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_named_only_as_a_whole() {
        for text in [r#"{"path":"a.csv"}"#, "cat ./a.csv | head", "a.csv:2: x", "See a.csv.", r"ls\na.csv", "/a.csv"] {
            assert!(names(text, "a.csv"), "{text}");
        }
        for text in ["data.csv", "old/a.csv", "a.csv.bak", "a.csvx"] {
            assert!(!names(text, "a.csv"), "{text}");
        }
    }
}
