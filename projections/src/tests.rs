//! The read models, over records written by hand.

use chrono::TimeDelta;
use deskhand_events::{
    BlobId, Credits, Id, Name, Position, Reply, StreamId, ToolCall, ToolResult, Usage,
    meter::Cap,
    project::{self, Role},
    session::{self, Handover, Post, Routed, Rule, Target},
    task::{self, *},
    testing::START,
};
use serde_json::{Value, json};

use crate::{
    sessions::{DeliveryStatus, MessageFilter},
    spend::{Dimension, SpendQuery},
    tasks::{Bar, TaskFilter},
    testing::{Fixture, name},
};

fn desk() -> Name {
    name("desk")
}

fn channel() -> StreamId {
    StreamId::channel(&desk(), &name("research"))
}

fn spec(label: &str, purpose: Purpose) -> Spec {
    Spec { purpose, agent: Some(name(label)), ..Spec::new(Id::derive(label), channel(), name("editor"), label) }
}

fn stream(label: &str) -> StreamId {
    StreamId::task(&desk(), Id::derive(label))
}

fn started(spec: Spec) -> Event {
    Event::TaskStarted(Box::new(spec))
}

fn ended(outcome: Outcome) -> Event {
    Event::TaskEnded(Box::new(Ending::new(outcome, "the summary")))
}

fn card(label: &str) -> Event {
    Event::CardOpened { card: Box::new(Card::new(Id::derive(label), CardKind::Question, START)), call_id: None }
}

fn settled(agent: &str, credits: u64, outcome: CallOutcome) -> Event {
    Event::CallSettled(Box::new(Settlement {
        provider_model: None,
        call: 1,
        purpose: CallPurpose::Step,
        agent: name(agent),
        model: name("default"),
        cost: Credits::whole(credits),
        usage: Usage { input: 10, output: 1, ..Usage::default() },
        estimated: false,
        duration_ms: 700,
        outcome,
    }))
}

fn replied(agent: &str, credits: u64, text: &str) -> Event {
    settled(agent, credits, CallOutcome::Replied(Reply { text: text.into(), ..Reply::default() }))
}

fn writes(path: &str, content: &str) -> [Event; 2] {
    let call = ToolCall { id: "c".into(), name: "write_file".into(), arguments: json!({ "path": path }).to_string() };
    let outcome = ToolOutcome {
        tool: call.name.clone(),
        status: ToolStatus::Ok,
        result: ToolResult { call_id: call.id.clone(), text: "written".into(), is_error: false },
        files: vec![FileChange { path: path.into(), blob: Some(BlobId::of(content.as_bytes())), bytes: None }],
        whole: None,
        fetched: None,
    };
    let reply = Reply { calls: vec![call], ..Reply::default() };
    [settled("writer", 1, CallOutcome::Replied(reply)), Event::ToolFinished(Box::new(outcome))]
}

fn reported(member: &str) -> Event {
    let (summary, spent) = ("Up".into(), Credits::whole(2));
    let report = Report {
        proof: None,
        dispatch: 1,
        outcome: Outcome::Done,
        summary,
        output: None,
        used_tools: true,
        consulted: None,
        spent,
        files: Default::default(),
    };
    Event::ChildReported { child: Id::derive(member), agent: name(member), report: Box::new(report) }
}

fn post(text: &str, target: Target) -> (Note, [session::Event; 1]) {
    let post = Post::new(Id::derive(text), &name("editor"), text);
    (post.note(), [session::Event::MessagePosted(Routed { post, rule: Rule::Session, target }.into())])
}

fn column<T: serde::Serialize>(items: &[T], field: &str) -> Value {
    items.iter().map(|item| json!(item)[field].clone()).collect()
}

impl Fixture {
    fn bar(&self, label: &str, role: Role) -> Bar {
        self.views.bar(&self.views.state(&stream(label)).unwrap(), role, START).unwrap()
    }

    async fn goals(&self, filter: TaskFilter) -> Value {
        column(&self.views.tasks(&desk(), filter, None, 10, Role::Editor, START).await.unwrap().items, "goal")
    }

    /// A lead that has spent 1, and the members `bull` and `bear`, which have spent 2 each.
    async fn team() -> Self {
        let mut fixture = Self::new().await;
        let firing = Firing {
            automation: name("drop"),
            ticker: Some("NVDA".into()),
            evidence: json!({"move": -6}),
            replayed_at: None,
            lapse_percent: None,
        };
        let (source, lead) = (Source::Firing(Box::new(firing)), Id::derive("lead"));
        let first = started(Spec { source: source.clone(), ..spec("lead", Purpose::Lead) });
        fixture.append(&stream("lead"), &[first, replied("lead", 1, ""), Event::RoundStarted]).await;
        for member in ["bull", "bear"] {
            let request =
                ChildRequest::new(Id::derive(member), name(member), format!("Be a {member}"), task::Role::Member);
            fixture.append(&stream("lead"), &[Event::ChildAssigned(Box::new(request))]).await;
            let (role, agents) = (task::Role::Member, Vec::new());
            let lineage = Lineage {
                role,
                ancestors: vec![lead],
                funders: vec![lead],
                agents,
                time_limit_ms: None,
                output_schema: None,
            };
            let first = started(Spec { source: source.clone(), ..spec(member, Purpose::Child(Box::new(lineage))) });
            fixture.append(&stream(member), &[first, replied(member, 2, "thinking aloud")]).await;
        }
        fixture
    }
}

fn in_state(state: State) -> TaskFilter {
    TaskFilter { states: vec![state], ..TaskFilter::default() }
}

#[tokio::test]
async fn a_team_waits_on_its_members_cards_in_the_bar_the_list_and_the_counts() {
    let mut team = Fixture::team().await;
    let before = team.bar("lead", Role::Editor);
    assert_eq!(team.goals(in_state(State::Working)).await, json!(["lead"]));
    team.append(&stream("bull"), &[card("first")]).await;
    team.append(&stream("bear"), &[card("second")]).await;

    let bar = json!(team.bar("lead", Role::Editor));
    assert_eq!((&bar["label"], &bar["credits"]["spent"]), (&json!("Waiting for you"), &json!(5.0)));
    assert_eq!(bar["actions"], json!(["edit", "pause", "stop", "approve_all"]));
    assert_eq!(bar["spend_by_member"][2], json!({"member": "lead", "credits": 1.0}));
    assert_eq!(bar["rounds"][0]["assignments"][1]["state"], "waiting");
    assert_eq!(team.bar("lead", Role::Viewer).actions, []);
    assert_eq!(team.goals(in_state(State::Waiting)).await, json!(["lead"]));
    let figures = team.views.figures(vec![desk()], None).await.unwrap();
    assert_eq!((figures.tasks[&State::Waiting], figures.tasks[&State::Working]), (1, 0));
    assert_eq!(column(&figures.longest_waits, "goal"), json!(["lead", "lead"]));
    assert!(team.views.inbox(vec![name("other")], None, 9).await.unwrap().items.is_empty());

    let past = team.views.bar_at(&stream("lead"), before.position, Role::Editor).await.unwrap();
    assert_eq!(json!(past), json!(before));
    assert!(team.views.bar_at(&stream("lead"), Position(1), Role::Editor).await.is_err());

    for (member, card, state) in [("bull", "first", State::Waiting), ("bear", "second", State::Working)] {
        team.append(&stream(member), &[Event::CardWithdrawn { card: Id::derive(card) }]).await;
        assert_eq!(team.goals(in_state(state)).await, json!(["lead"]));
    }
    assert_eq!(team.views.live_tasks(&desk()).await.unwrap().len(), 3);
}

#[tokio::test]
async fn a_team_lists_the_files_of_members_that_work_and_that_have_reported() {
    let mut team = Fixture::team().await;
    for (task, path) in [("bull", "up.md"), ("bear", "down.md"), ("bear", "note.md"), ("lead", "note.md")] {
        team.append(&stream(task), &writes(path, task)).await;
    }
    team.append(&stream("lead"), &[reported("bull")]).await;
    assert_eq!(team.bar("lead", Role::Viewer).files, ["down.md", "note.md", "up.md"]);
    assert_eq!(team.bar("bull", Role::Viewer).files, ["up.md"]);
}

#[tokio::test]
async fn a_stopped_team_accounts_for_what_its_members_did_after_the_ending() {
    let mut team = Fixture::team().await;
    team.append(&stream("bull"), &writes("note.md", "one")).await;
    team.append(&stream("lead"), &[ended(Outcome::Stopped)]).await;
    team.append(&stream("bear"), &[settled("bear", 4, CallOutcome::Aborted), ended(Outcome::Stopped)]).await;

    let receipt = team.bar("lead", Role::Editor).receipt.unwrap();
    assert_eq!((receipt.spent, column(&receipt.found.completed, "name")), (10.0, json!(["write_file"])));
    let record = team.views.history(&desk(), None, 9).await.unwrap().items.remove(0);
    assert_eq!((record.name.as_str(), record.credits, json!(record.files)), ("Task · drop", 10.0, json!(["note.md"])));
    assert!(record.markdown().contains("- Outcome: Stopped") && record.markdown().contains("the summary"));

    let why = team.views.why(&team.views.state(&stream("lead")).unwrap(), None, 9).await.unwrap();
    assert_eq!((why.credits, column(&why.tasks, "credits")), (10.0, json!([1.0, 3.0, 6.0])));
    let calls =
        |why: &crate::tasks::Why| Vec::from_iter(why.tasks.iter().flat_map(|task| &task.calls).map(|call| json!(call)));
    let (lead, mut paged, mut cursor) = (team.views.state(&stream("lead")).unwrap(), Vec::new(), None);
    for _ in calls(&why) {
        let page = team.views.why(&lead, cursor, 1).await.unwrap();
        paged.extend(calls(&page));
        cursor = page.next.map(|next| next.parse().unwrap());
    }
    assert!(paged == calls(&why) && cursor.is_none());
    let why = team.views.why(&team.views.state(&stream("bull")).unwrap(), None, 9).await.unwrap();
    assert_eq!(column(&why.causes, "kind"), json!(["firing", "task"]));
}

#[tokio::test]
async fn every_breakdown_of_spend_adds_up_to_the_calls_also_after_a_rebuild() {
    let mut team = Fixture::team().await;
    let failed = CallOutcome::Failed { error: "overloaded".into(), next: AfterFailure::GiveUp, stalled: false };
    let events = [started(spec("solo", Purpose::Goal)), replied("solo", 7, ""), settled("solo", 0, failed)];
    team.append_with(&stream("solo"), &events, |header| header.at += TimeDelta::days(1)).await;
    for _ in 0..2 {
        let report = async |by| {
            let (from, to) = (START.date_naive(), (START + TimeDelta::days(1)).date_naive());
            team.views
                .spend(SpendQuery { projects: vec![desk()], from, to, by, ..SpendQuery::default() })
                .await
                .unwrap()
        };
        for dimension in
            Dimension::EXPORTED.into_iter().chain([Dimension::ProviderModel, Dimension::Channel, Dimension::Task])
        {
            let report = report(vec![dimension]).await;
            let sum: Credits = report.rows.iter().map(|row| row.totals.credits).sum();
            assert_eq!((sum, report.total.credits, report.total.calls), (Credits::whole(12), Credits::whole(12), 5));
        }
        let csv = String::from_utf8(report(vec![Dimension::Ticker, Dimension::Day]).await.csv().unwrap()).unwrap();
        assert_eq!(csv.lines().nth(2), Some("NVDA,2026-01-05,3,5.000000000,0.000000000,30,3,0,0"));

        let automation = Cap::AutomationMonth { project: desk(), automation: name("drop") };
        for (cap, used) in [(Cap::DailyRequests, 3.0), (Cap::WorkspaceMonth, 12.0), (automation, 5.0)] {
            assert_eq!(team.views.cap(&cap, START).await.unwrap().used, used);
        }
        let figures = team.views.figures(vec![desk()], Some(START)).await.unwrap();
        assert_eq!(column(&figures.spend, "credits"), json!([5.0, 7.0]));
        let model = &figures.models[0];
        assert_eq!((model.errors, model.mean_ms), (1, Some(700)));
        assert!(model.p95_ms.is_some_and(|ms| (500..=1000).contains(&ms)));
        team.views.rebuild().await.unwrap();
    }
}

#[tokio::test]
async fn a_channel_shows_briefs_reports_and_verdicts_but_not_its_members_steps() {
    let mut team = Fixture::team().await;
    let child = Id::derive("bull");
    let verdict = |member, verdict| Judgement { child, member: name(member), dispatch: 1, verdict, feedback: None };
    let verdicts = vec![verdict("bull", Verdict::Accept), verdict("bear", Verdict::Drop)];
    team.append(&stream("lead"), &[reported("bull"), Event::ReportsReviewed { verdicts }, ended(Outcome::Done)]).await;

    let first = team.views.messages(&channel(), MessageFilter::default(), None, 5).await.unwrap();
    assert_eq!(column(&first.items, "kind"), json!(["task", "brief", "brief", "report", "verdict"]));
    assert_eq!(column(&first.items, "author"), json!(["editor", "lead", "lead", "bull", "lead"]));
    let rest = team.views.messages(&channel(), MessageFilter::default(), first.next, 5).await.unwrap();
    assert_eq!((column(&rest.items, "text"), rest.next), (json!(["Dropped the report of bear.", "the summary"]), None));
}

#[tokio::test]
async fn a_delivery_is_followed_until_the_model_has_it() {
    let mut team = Fixture::team().await;
    let (views, lead) = (team.views.clone(), Id::derive("lead"));
    let status = async |id| views.message(&desk(), id).await.unwrap().unwrap().status.unwrap();
    let mut notes = Vec::new();
    for text in ["read me", "never mind"] {
        let (note, posted) = post(text, Target::Task(lead));
        team.append(&channel(), &posted).await;
        team.append(&stream("lead"), &[Event::NoteQueued(note.clone())]).await;
        team.append(&channel(), &[session::Event::MessageHandedOn { message: note.id, to: Handover::Task(lead) }])
            .await;
        assert_eq!(status(note.id).await, DeliveryStatus::Queued);
        notes.push(note.id);
    }
    let events = [Event::NoteWithdrawn { note: notes[1] }, Event::Told { text: String::new(), notes: vec![notes[0]] }];
    let (project, lead) = (desk(), stream("lead"));
    let (awaited, _) = tokio::join!(views.delivered(&project, notes[0]), team.append(&lead, &events));
    assert_eq!(awaited.unwrap().unwrap().status, Some(DeliveryStatus::Delivered));
    assert_eq!(status(notes[1]).await, DeliveryStatus::Cancelled);
    assert!(views.message(&name("other"), notes[0]).await.unwrap().is_none());
}

#[tokio::test]
async fn recent_chat_leaves_out_what_belongs_to_a_goal() {
    let mut team = Fixture::team().await;
    let (note, posted) = post("hello", Target::Chat(name("chat")));
    team.append(&channel(), &posted).await;
    let told = Event::Told { text: note.text.clone(), notes: vec![note.id] };
    team.append(&stream("chat"), &[started(spec("chat", Purpose::Chat)), Event::NoteQueued(note), told]).await;
    team.append(&stream("chat"), &[replied("chat", 1, "hi")]).await;
    team.append(&stream("lead"), &[replied("lead", 1, "working")]).await;
    let chat = team.views.recent_chat(&channel(), 9).await.unwrap();
    assert_eq!(json!(chat), json!([["editor", "hello"], ["chat", "hi"]]));

    let follower = Spec { source: Source::Task(Id::derive("chat")), ..spec("follower", Purpose::Goal) };
    team.append(&stream("follower"), &[started(follower)]).await;
    let why = team.views.why(&team.views.state(&stream("follower")).unwrap(), None, 9).await.unwrap();
    assert_eq!(json!(why.causes)[0]["message"]["text"], "hello");
}

#[tokio::test]
async fn lists_filter_and_page_newest_first() {
    let mut team = Fixture::team().await;
    let pause = Event::TaskPaused(Pause { reason: PauseReason::NoProgress, detail: String::new() });
    for (label, last) in [("a", ended(Outcome::Done)), ("b", pause), ("c", ended(Outcome::NeedsCall))] {
        team.append(&stream(label), &[started(spec(label, Purpose::Goal)), last]).await;
    }
    let first = team.views.tasks(&desk(), TaskFilter::default(), None, 3, Role::Editor, START).await.unwrap();
    let rest = team.views.tasks(&desk(), TaskFilter::default(), first.next, 3, Role::Editor, START).await.unwrap();
    assert_eq!((column(&first.items, "goal"), column(&rest.items, "goal")), (json!(["c", "b", "a"]), json!(["lead"])));
    let filters = [
        (TaskFilter { automation: Some(name("drop")), ..TaskFilter::default() }, json!(["lead"])),
        (TaskFilter { pause_reason: Some(PauseReason::NoProgress), ..TaskFilter::default() }, json!(["b"])),
        (TaskFilter { pause_reason: Some(PauseReason::NoProgress), ..in_state(State::Done) }, json!([])),
        (TaskFilter { session: Some(channel()), ..in_state(State::Done) }, json!(["a"])),
    ];
    for (filter, goals) in filters {
        assert_eq!(team.goals(filter).await, goals);
    }
    let figures = team.views.figures(vec![desk()], Some(START)).await.unwrap();
    assert_eq!((figures.self_pauses["no_progress"], figures.paused[&PauseReason::NoProgress]), (1, 1));

    // The task that paused itself stays in the inbox throughout.
    for (superseded, open) in [(true, 2), (false, 1)] {
        team.append(&stream("c"), &[Event::TaskCleared { superseded }]).await;
        assert_eq!(team.views.inbox(vec![desk()], None, 9).await.unwrap().items.len(), open);
    }
}

#[tokio::test]
async fn a_tool_call_has_its_result_wherever_the_page_ends() {
    let mut fixture = Fixture::new().await;
    let [call, result] = writes("note.md", "one");
    fixture.append(&stream("a"), &[started(spec("a", Purpose::Goal)), call, card("asked"), result]).await;
    let first = fixture.views.timeline(&stream("a"), None, 2).await.unwrap();
    assert_eq!(column(&first.items, "kind"), json!(["started", "model_call", "tool_call"]));
    assert_eq!(column(&first.items, "result")[2], "written");
    let rest = fixture.views.timeline(&stream("a"), first.next, 2).await.unwrap();
    assert_eq!((column(&rest.items, "kind"), rest.next), (json!(["card"]), None));
    let why = fixture.views.why(&fixture.views.state(&stream("a")).unwrap(), None, 9).await.unwrap();
    assert_eq!(column(&why.causes, "person"), json!(["editor"]));
}

#[tokio::test]
async fn every_version_of_a_file_is_kept() {
    let mut team = Fixture::team().await;
    let (uploads, path) = (StreamId::project(&desk()), || "note.md".to_owned());
    team.append(&uploads, &[project::Event::FileUploaded { path: path(), blob: BlobId::of(b"one"), bytes: 3 }]).await;
    team.append(&stream("bull"), &writes("note.md", "two")).await;
    assert_eq!(team.views.files_within(&desk(), "", Default::default(), 9).await.unwrap()[0].blob, BlobId::of(b"two"));
    team.append(&uploads, &[project::Event::FileRemoved { path: path() }]).await;
    assert_eq!(team.views.files_within(&desk(), "", Default::default(), 9).await.unwrap(), []);
    let second = team.views.file(&desk(), "note.md", Some(2)).await.unwrap().unwrap();
    assert_eq!((second.author, second.blob), (Some(name("bull")), Some(BlobId::of(b"two"))));
    assert_eq!(team.views.file(&desk(), "note.md", Some(4)).await.unwrap(), None);
}
