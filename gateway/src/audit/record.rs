//! Gathers who asked, which models worked, what they read, who reviewed and approved, and who was told.

use std::collections::{BTreeMap, BTreeSet};

use deskhand_events::{
    BlobId, Credits, Id, Name, Record, Refusal, StreamId, ToolCall,
    files::project_path,
    note::{self, Note},
    project::Role,
    task::{CallOutcome, Event, Task, ToolStatus},
};
use deskhand_projections::{ViewError, Views};
use serde_json::{Value, json};

use crate::access::Desk;

const MAX_LISTED: usize = 100_000;
/// Each digit stands for any.
const ACCESSION: &str = "0000000000-00-000000";

pub struct Auditor<'a> {
    views: &'a Views,
    project: &'a Name,
    role: Role,
}

/// What the records of a task and its team show.
#[derive(Default)]
struct Work {
    /// By agent, model and the provider's name for it.
    models: BTreeMap<(Name, Name, Option<String>), Used>,
    sources: BTreeSet<(String, Option<BlobId>)>,
    tools: BTreeMap<String, u64>,
    written: Vec<Value>,
    reviews: Vec<Value>,
    /// The calls whose results have not come yet.
    calls: Vec<ToolCall>,
}

#[derive(Default)]
struct Used {
    calls: u64,
    tokens: u64,
    cost: Credits,
}

fn accessions(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character: char| !character.is_ascii_digit() && character != '-');
    words.filter(|word| word.len() == ACCESSION.len() && word.replace(char::is_numeric, "0") == ACCESSION)
}

impl<'a> Auditor<'a> {
    pub async fn new(desk: &'a Desk, project: &'a Name, role: Role) -> Result<Self, Refusal> {
        desk.node.views().caught_up().await?;
        Ok(Self { views: desk.node.views(), project, role })
    }

    pub async fn note(&self, id: Id) -> Result<Value, ViewError> {
        let note = self.views.note(self.project, id, None).await?;
        let (mut versions, mut tasks, mut pages) =
            (Vec::new(), Vec::new(), self.views.pages(&Note::stream(self.project, id), 0));
        while let Some(records) = pages.next().await? {
            for record in records {
                for event in record.events()? {
                    let note::Event::NotePublished { version, content } = event else { continue };
                    let (edition, byline) = (&content.edition, &content.byline);
                    tasks.extend(byline.task.filter(|task| !tasks.contains(task)));
                    let figures = edition.figures.iter().map(|figure| {
                        json!({ "formula": figure.formula, "text": figure.text, "value": figure.value, "sources": Vec::from_iter(figure.sources()) })
                    });
                    versions.push(json!({
                        "version": version, "published_at": record.header.at, "as_of": edition.as_of, "title": edition.title,
                        "text": edition.text, "figures": Vec::from_iter(figures), "person": byline.person, "task": byline.task,
                        "automation": byline.automation, "agents": byline.agents, "approved_by": byline.approved_by,
                        "credits": byline.cost.as_f64(), "record_hash": record.hash,
                    }));
                }
            }
        }
        let mut work = Vec::new();
        for task in tasks {
            work.push(self.task(task).await?);
        }
        Ok(json!({
            "id": id, "state": note.state(), "changes": note.changes, "withdrawal": note.withdrawal, "versions": versions,
            "tasks": work, "deliveries": self.deliveries(id).await?,
        }))
    }

    pub async fn task(&self, id: Id) -> Result<Value, ViewError> {
        let top = self.views.state::<Task>(&StreamId::task(self.project, id))?;
        let (why, mut work, mut team) = (self.views.why(&top, None, 0).await?, Work::default(), Vec::new());
        for member in why.tasks {
            let (mut pages, mut last) = (self.views.pages(&StreamId::task(self.project, member.id), 0), String::new());
            while let Some(records) = pages.next().await? {
                for record in records {
                    self.read(&record, &mut work).await?;
                    last.clone_from(&record.hash);
                }
            }
            team.push(json!({
                "id": member.id, "parent": member.parent, "agent": member.agent, "goal": member.goal, "state": member.state,
                "credits": member.credits, "last_record_hash": last,
            }));
        }
        let models = work.models.into_iter().map(|((agent, model, provider_model), Used { calls, tokens, cost })| {
            json!({ "agent": agent, "model": model, "provider_model": provider_model, "calls": calls, "tokens": tokens, "credits": cost.as_f64() })
        });
        let sources = work.sources.into_iter().map(|(source, hash)| json!({ "source": source, "hash": hash }));
        let notes = self
            .views
            .notes_of_task(id, MAX_LISTED)
            .await?
            .into_iter()
            .map(|(id, version)| json!({ "id": id, "version": version }));
        Ok(json!({
            "id": id, "goal": top.spec.goal, "state": top.state(), "is_erased": top.is_erased, "started_at": top.started_at,
            "runner": top.spec.runner, "asked": why.causes, "summary": top.ending().map(|ending| &ending.summary),
            "credits": why.credits, "team": team, "models": Vec::from_iter(models), "tools": work.tools,
            "sources": Vec::from_iter(sources), "written": work.written, "reviews": work.reviews,
            "approvals": self.views.cards(id, None, MAX_LISTED).await?.items, "notes": Vec::from_iter(notes),
            "deliveries": self.deliveries(id).await?,
        }))
    }

    async fn read(&self, record: &Record, work: &mut Work) -> Result<(), ViewError> {
        let (at, task) = (record.header.at, &record.header.stream.key);
        for event in record.events()? {
            match event {
                Event::CallSettled(call) => {
                    let Used { calls, tokens, cost } = work.models.entry((call.agent, call.model, call.provider_model)).or_default();
                    (*calls, *tokens, *cost) = (*calls + 1, tokens.saturating_add(call.usage.total()), *cost + call.cost);
                    if let CallOutcome::Replied(reply) = call.outcome {
                        work.calls = reply.calls;
                    }
                }
                Event::ToolFinished(outcome) if outcome.status == ToolStatus::Ok => {
                    *work.tools.entry(outcome.tool.clone()).or_default() += 1;
                    work.written.extend(outcome.files.iter().map(|file| json!({ "at": at, "path": file.path, "hash": file.blob })));
                    work.sources.extend(outcome.fetched.map(|page| (page.source, Some(page.blob))));
                    let call = work.calls.iter().find(|call| call.id == outcome.result.call_id);
                    let arguments: Value = call.and_then(|call| serde_json::from_str(&call.arguments).ok()).unwrap_or_default();
                    let path = arguments["path"].as_str().filter(|_| outcome.tool == "read_file");
                    if let Some(path) = path.and_then(|path| project_path(path).ok()) {
                        let hash = self.views.content_at(self.project, &path, record.position(0)).await?;
                        work.sources.insert((path, hash));
                    }
                    for filing in BTreeSet::from_iter(accessions(&outcome.result.text)) {
                        let kept = self.views.kept_source(self.project, filing, None).await?;
                        work.sources.extend(kept.map(|(kept, _)| (kept.source, Some(kept.blob))));
                    }
                }
                Event::ReportsReviewed { verdicts } => work.reviews.extend(verdicts.into_iter().map(|it| {
                    json!({ "at": at, "by_task": task, "of_task": it.child, "member": it.member, "verdict": it.verdict, "feedback": it.feedback })
                })),
                _ => {}
            }
        }
        Ok(())
    }

    /// Only admins see other people's addresses.
    async fn deliveries(&self, about: Id) -> Result<Vec<Value>, ViewError> {
        let deliveries = self.views.deliveries(about).await?.into_iter().map(|delivery| {
            let mut delivery = json!(delivery);
            if self.role < Role::Admin {
                delivery["to"] = json!({ "way": delivery["to"]["way"] });
            }
            delivery
        });
        Ok(deliveries.collect())
    }
}
