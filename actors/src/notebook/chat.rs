//! `/plan`, `/plans` and `/goal`, and what people type while a session is planning.

use deskhand_events::{
    Code, CommandId, Id, Kind, Origin, Refusal, StreamId,
    notebook::{Action, Execution, Notebook, PlanStatus, Seen},
    session::Post,
    shorten,
    task::{Author, Control, MAX_TEXT_CHARACTERS, Task, says_stop},
};
use deskhand_projections::notebook::{self, PlanView};

use super::{act, execute};
use crate::{
    Committed, Node,
    desk::{self, first_word},
};

const USAGE: &str = "Use `/plan new [REQUEST]`, `/plan show`, `/plan use ID`, `/plan approve`, `/plan discard`, \
    `/plan execute direct`, `/plan execute goal N`, `/plan off`, `/plans` or `/goal resume ID`.";
const HOW_TO_RUN: &str = "How should it run? `/plan execute direct` runs it as one turn, and \
    `/plan execute goal N` as a task of at most N turns (1 to 50, or 5 if left out).";
const PLANS_LISTED: usize = 20;

/// Carries out a message that is meant for the notebook, and gives the answer to show. `None` leaves it to others.
pub(crate) async fn chat_command(node: &Node, session: &StreamId, post: &Post) -> Option<Result<String, Refusal>> {
    if !matches!(post.author, Author::Person(_)) || session.kind == Kind::Inbox {
        return None;
    }
    let chat = Chat { node, session, post };
    let text = post.text.trim();
    Some(match first_word(text) {
        ("/plan", rest) => chat.plan(rest).await,
        ("/plans", "") => chat.list().await,
        ("/goal", rest) if first_word(rest).0 == "resume" => chat.resume(first_word(rest).1).await,
        ("/plans" | "/goal", _) => Err(Refusal::invalid(USAGE)),
        _ => {
            // Planning must not stand between a person and a task that they answer or stop.
            let is_for_another = says_stop(text) || post.reply_to.is_some() || text.starts_with(['/', '@']);
            if is_for_another || !chat.notebook().ok()?.is_planning() {
                return None;
            }
            chat.start_turn(text).await
        }
    })
}

fn parse_id(text: &str) -> Result<Id, Refusal> {
    text.parse().map_err(|_| Refusal::invalid("That is not an id. `/plans` lists the plans with theirs."))
}

struct Chat<'a> {
    node: &'a Node,
    session: &'a StreamId,
    post: &'a Post,
}

impl Chat<'_> {
    async fn plan(&self, words: &str) -> Result<String, Refusal> {
        match first_word(words) {
            ("new", request) => {
                self.act("select", Action::SelectPlan(None)).await?;
                self.begin(request).await
            }
            ("off", "") => {
                self.act("mode", Action::SetPlanning(false)).await?;
                Ok("Planning is off. The selection stays as it was.".into())
            }
            ("show", "") => self.show(self.selected("")?.plan).await,
            ("show", id) => self.show(parse_id(id)?).await,
            ("use", id) => {
                let id = parse_id(id)?;
                self.act("select", Action::SelectPlan(Some(id))).await?;
                Ok(format!("Plan {id} is selected."))
            }
            ("approve", revision) => {
                let seen = self.selected(revision)?;
                self.act("approve", Action::ApprovePlan(seen)).await?;
                Ok(format!("Plan {} is approved. {HOW_TO_RUN}", seen.plan))
            }
            ("discard", revision) => {
                let seen = self.selected(revision)?;
                self.act("discard", Action::DiscardPlan(seen)).await?;
                Ok(format!("Plan {} is discarded.", seen.plan))
            }
            ("execute", how) => self.execute(how).await,
            ("off" | "help", _) => Err(Refusal::invalid(USAGE)),
            _ => self.begin(words).await,
        }
    }

    async fn begin(&self, request: &str) -> Result<String, Refusal> {
        self.act("mode", Action::SetPlanning(true)).await?;
        if request.is_empty() {
            return Ok("Planning is on. Say what to plan, or end it with `/plan off`.".into());
        }
        self.start_turn(request).await
    }

    async fn start_turn(&self, prompt: &str) -> Result<String, Refusal> {
        let task = Id::derive(format_args!("{}/plan turn", self.post.id));
        self.act("turn", Action::StartTurn { task, prompt: prompt.into(), refines: None }).await?;
        Ok("Working on the plan.".into())
    }

    async fn execute(&self, how: &str) -> Result<String, Refusal> {
        let seen = self.selected("")?;
        let execution = match first_word(how) {
            ("", _) => return Ok(HOW_TO_RUN.into()),
            ("direct", "") => Execution::Direct,
            ("goal", "") => Execution::Goal { turns: Execution::DEFAULT_TURNS },
            ("goal", turns) => Execution::Goal { turns: turns.parse().map_err(|_| Refusal::invalid(HOW_TO_RUN))? },
            _ => return Err(Refusal::invalid(HOW_TO_RUN)),
        };
        let task = execute(self.node, self.session, seen, execution, None, self.origin("execute")).await?;
        Ok(format!("Plan {} is running as task {task}.", seen.plan))
    }

    async fn show(&self, id: Id) -> Result<String, Refusal> {
        let plan = notebook::get::<PlanView>(self.node.views(), self.session, id).await?;
        let plan = plan.ok_or_else(|| Refusal::not_found(format!("This session has no plan {id}.")))?;
        Ok(shorten(&format!("{}\n\n{}", heading(&plan), plan.text.document()), MAX_TEXT_CHARACTERS - 1))
    }

    async fn list(&self) -> Result<String, Refusal> {
        let plans = notebook::list(self.node.views(), self.session, None::<PlanStatus>, None, PLANS_LISTED).await?;
        let selected = self.notebook()?.selected().map(|(id, _)| id);
        let line = |(_, plan): &(u64, PlanView)| {
            let mark = if selected == Some(plan.id) { " (selected)" } else { "" };
            format!("- {}: {}{mark}", heading(plan), plan.text.title)
        };
        let lines: Vec<_> = plans.iter().map(line).collect();
        Ok(if lines.is_empty() {
            "There are no plans yet. Start one with `/plan new`.".into()
        } else {
            lines.join("\n")
        })
    }

    /// Takes the id of a task, or of the plan that it runs.
    async fn resume(&self, id: &str) -> Result<String, Refusal> {
        let id = parse_id(id)?;
        let id = self.notebook()?.closed_plan(id).and_then(|plan| plan.task).unwrap_or(id);
        let stream = StreamId::task(&self.session.project, id);
        if self.node.views().state::<Task>(&stream)?.spec.session != *self.session {
            return Err(Refusal::not_found(format!("This session has no task or executed plan {id}.")));
        }
        let task = desk::control(self.node, &stream, Control::Resume, self.origin("resume")).await?;
        let left =
            task.spec.max_turns.map(|most| format!(", with {} turn(s) left", most.saturating_sub(task.counts.turns)));
        Ok(format!("Task {id} goes on{}.", left.unwrap_or_default()))
    }

    /// The selected plan, at the revision typed or else at its present one.
    fn selected(&self, revision: &str) -> Result<Seen, Refusal> {
        let notebook = self.notebook()?;
        let none = || Refusal::new(Code::NoPlanSelected, "No plan is selected. Use `/plan use ID` or `/plan new`.");
        let (id, plan) = notebook.selected().ok_or_else(none)?;
        let revision = if revision.is_empty() { Ok(plan.revision) } else { revision.parse() };
        Ok(Seen { plan: id, revision: revision.map_err(|_| Refusal::invalid(USAGE))? })
    }

    fn notebook(&self) -> Result<Committed<Notebook>, Refusal> {
        Ok(self.node.views().state(&self.session.notebook())?)
    }

    async fn act(&self, part: &str, action: Action) -> Result<(), Refusal> {
        act(self.node, self.session, action, self.origin(part)).await.map(drop)
    }

    /// A message that is delivered twice carries out each of its parts once.
    fn origin(&self, part: &str) -> Origin {
        Origin::person(&self.post.runner).once(CommandId::derive(format_args!("{}/{part}", self.post.id)))
    }
}

fn heading(plan: &PlanView) -> String {
    format!("Plan {}, revision {}, {}", plan.id, plan.revision, plan.status.as_str())
}
