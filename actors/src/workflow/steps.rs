//! Steps that prompt an agent: a new child task, or a task that exists already.

use deskhand_events::{
    Id, Refusal, StreamId,
    task::{self, Author, ChildRequest, Control, Delivery, Note, Outcome, Role, Task},
    workflow::{Command, MAX_PROMPT, Report, StepAction, Template, Ticket},
};
use deskhand_tools::Schema;
use serde_json::Value;

use super::{
    errand::{Errand, failed},
    once, review_card,
};
use crate::{Committed, desk};

/// How often a task whose `finish` does not check the step's schema is asked, before the step fails.
const MAX_TRIES: u32 = 3;

impl Errand {
    pub async fn prompt(&self, ticket: Ticket) -> Result<Command, Refusal> {
        let report = match &self.graph.plan.steps[ticket.step].action {
            StepAction::Agent { agent, prompt, schema } => {
                let id = self.child(ticket).ok_or_else(|| failed("it has no task."))?;
                let request = ChildRequest::new(id, agent.clone(), self.brief(prompt, false).await?, Role::Step);
                let request = ChildRequest { output_schema: schema.clone(), ..request };
                desk::spawn(&self.node, &self.holder, request, self.origin.clone()).await?;
                self.report_of(id).await?
            }
            StepAction::Task { task, prompt, schema } => {
                let task = self.task_of(*task).await?;
                let brief = self.brief(prompt, self.state_of(task)?.spec.parent() != Some(self.task)).await?;
                self.converse(ticket, task, brief, schema.as_ref()).await?
            }
            StepAction::Review { .. } => return Err(failed("a review has no prompt.")),
        };
        Ok(Command::EndStep { ticket, outcome: Ok(report) })
    }

    pub async fn abandon(&self, ticket: Ticket) -> Result<Command, Refusal> {
        let step = &self.graph.plan.steps[ticket.step];
        let borrowed = match step.action.target() {
            Some(target) => self.task_of(target).await.ok(),
            None => None,
        };
        if let StepAction::Review { .. } = step.action {
            Refusal::lasting(
                self.tell_holder(task::Command::WithdrawCard { card: review_card(self.task, ticket) }).await,
            )?;
        }
        // A task from outside the run is no child of the holder, and is left to go on.
        if let Some(child) = self.child(ticket).or(borrowed.filter(|child| self.is_running_child(*child))) {
            Refusal::lasting(self.tell_holder(task::Command::CancelChild { child }).await)?;
        }
        Err(failed("it timed out."))
    }

    /// Gives a task more to do, and sends its report back until that fits the schema.
    pub async fn converse(
        &self,
        ticket: Ticket,
        task: Id,
        mut text: String,
        schema: Option<&Value>,
    ) -> Result<Report, Refusal> {
        let checker = schema.map(Schema::compile).transpose().map_err(failed)?;
        let own_schema = self.state_of(task)?.spec.lineage().and_then(|lineage| lineage.output_schema.clone());
        let format = schema.filter(|schema| own_schema.as_ref() != Some(schema)).map(|schema| {
            format!("\n\nCall `finish` with a summary that is nothing but JSON which fits this schema: {schema}")
        });
        let mut mismatch = String::new();
        for attempt in 0..MAX_TRIES {
            text.extend(format.as_deref());
            let key = Id::derive(format_args!("{}/{ticket}/message/{attempt}", self.task));
            self.deliver(task, key, text).await?;
            let mut report = self.report_of(task).await?;
            let Some(checker) = checker.as_ref().filter(|_| format.is_some()) else { return Ok(report) };
            let output = serde_json::from_str(&report.summary).ok().filter(|it| !deskhand_events::is_too_deep(it));
            report.output = output.unwrap_or(report.output);
            match checker.check(&report.output) {
                Ok(()) => return Ok(report),
                Err(problems) => mismatch = problems,
            }
            text = format!("Your report does not fit the schema: {mismatch}.");
        }
        Err(failed(format!("after {MAX_TRIES} tries its output still does not fit the schema: {mismatch}.")))
    }

    /// Returns once the task's own stream holds the text, so that its next ending is the answer to it.
    async fn deliver(&self, task: Id, key: Id, text: String) -> Result<(), Refusal> {
        let (stream, views) = (StreamId::task(&self.stream.project, task), self.node.views());
        let state = self.state_of(task)?;
        if !state.exists() {
            return Err(failed(format!("this project has no task {task}.")));
        } else if state.spec.parent() != Some(self.task) {
            views.watch(&self.holder, |holder: &Task| holder.pause().is_none()).await?;
            let text = format!("From the workflow {}: {text}", self.graph.plan.name);
            let note = Note::new(key, Author::Runtime, text);
            let message = Control::Message { note, delivery: Delivery::WhenReady };
            return desk::control(&self.node, &stream, message, once(&self.as_runner(), key)).await.map(drop);
        }
        let child = |holder: &Task| holder.children.all.get(&task).cloned();
        let at_rest = views.watch(&self.holder, |holder: &Task| child(holder).is_none_or(|child| !child.is_running()));
        let dispatch = child(&*at_rest.await?).map_or(0, |child| child.dispatch);
        let send_back = task::Command::SendBack { child: task, dispatch, feedback: text };
        self.node.send::<Task>(&self.holder, send_back, once(&self.origin, key)).await?;
        views.watch(&self.holder, |holder: &Task| child(holder).is_none_or(|child| !child.needs_directing())).await?;
        Ok(())
    }

    async fn report_of(&self, id: Id) -> Result<Report, Refusal> {
        let stream = StreamId::task(&self.stream.project, id);
        let task = self.node.views().watch(&stream, |task: &Task| task.ending().is_some()).await?;
        match task.ending() {
            Some(ending) if ending.outcome == Outcome::Done => {
                let output = ending.output.clone().unwrap_or_else(|| ending.summary.clone().into());
                Ok(Report { task: Some(id), summary: ending.summary.clone(), output })
            }
            ending => {
                let summary = ending.map_or("", |ending| &ending.summary);
                Err(failed(format!("its task ended as {}. {summary}", task.state().label())))
            }
        }
    }

    /// A child gets its whole brief marked as data. Any other task gets it as the runtime's words.
    async fn brief(&self, prompt: &Template, is_for_outsider: bool) -> Result<String, Refusal> {
        let too_long = || failed(format!("its prompt is over {MAX_PROMPT} characters. Pass long text in a file."));
        self.render(prompt, MAX_PROMPT, is_for_outsider).await?.ok_or_else(too_long)
    }

    fn child(&self, ticket: Ticket) -> Option<Id> {
        self.run.active.get(&ticket.step)?.task
    }

    fn is_running_child(&self, id: Id) -> bool {
        let holder = self.node.views().state::<Task>(&self.holder);
        holder.is_ok_and(|holder| holder.children.all.get(&id).is_some_and(|child| child.is_running()))
    }

    fn state_of(&self, task: Id) -> Result<Committed<Task>, Refusal> {
        Ok(self.node.views().state(&StreamId::task(&self.stream.project, task))?)
    }
}
