//! What a notebook owes: plan turns, plan cards and runs, each of which is an ordinary task.

use deskhand_events::{
    Id, Name, Origin, Principal, Refusal, StreamId, ToolSpec, fill,
    notebook::{Action, Command, Execution, Notebook, Offer, Plan, PlanChoice, PlanText, Work},
    session::{Post, Session},
    task::{self, Answer, Author, Card, CardDecision, CardKind, Ending, Outcome, Purpose, Source, Spec, Task},
    templates,
};
use futures_util::FutureExt;
use serde_json::json;

use crate::{Actor, Behaviour, Committed, Job, Node, desk, workflow::ask};

pub const REVISE: &str = "revise_in_chat";
const RUN_ONCE: &str = "run_once";
const RUN_AS_GOAL: &str = "run_as_goal";

impl Behaviour for Notebook {
    type Local = ();

    fn facts(_: &mut Actor<'_, Self>) -> Result<(), Refusal> {
        Ok(())
    }

    fn perform(actor: &mut Actor<'_, Self>, work: &Work) -> Job<Self> {
        let (node, notebook, origin, work) = (actor.node.clone(), actor.state.clone(), actor.origin(), work.clone());
        async move {
            let Some(session) = notebook.session().cloned() else { return Ok(None) };
            let errand = Errand { node, notebook, session, origin };
            let action = match work {
                Work::Turn(_) => errand.turn().await?,
                Work::StartRun { plan, .. } => errand.start_run(plan).await?,
                Work::OfferCard(id) => errand.offer_card(id).await?,
                Work::CloseCard(id) => errand.close_card(id).await?,
                Work::Post(_) => errand.post().await?,
            };
            Ok(action.map(|action| Command { session: errand.session, action }))
        }
        .boxed_local()
    }
}

struct Errand {
    node: Node,
    notebook: Committed<Notebook>,
    session: StreamId,
    origin: Origin,
}

impl Errand {
    async fn turn(&self) -> Result<Option<Action>, Refusal> {
        let Some(turn) = self.notebook.turn() else { return Ok(None) };
        let draft = turn.refines.and_then(|seen| self.notebook.open_plan(seen.plan));
        let draft = draft.map(|plan| describe(templates::DRAFT, plan, 0)).unwrap_or_default();
        let save = ToolSpec {
            name: "save_plan".into(),
            description: "Save the plan and end the turn. It works once. `steps` are short, and in order.".into(),
            parameters: PlanText::schema(),
        };
        let spec = Spec {
            purpose: Purpose::Query { answer: Box::new(save), may_look: true },
            briefing: Some(fill(templates::PLAN_TURN, &[("draft", &draft)])),
            ..self.spec(turn.task, &turn.runner, &turn.prompt)?
        };
        let stream = spec.stream();
        let answer = match Refusal::lasting(desk::give(&self.node, spec, self.origin.clone()).await)? {
            Some(refusal) => Err(refusal.detail),
            None => saved(&*self.node.views().watch(&stream, |task: &Task| task.ending().is_some()).await?),
        };
        Ok(Some(Action::EndTurn { task: turn.task, answer }))
    }

    async fn start_run(&self, id: Id) -> Result<Option<Action>, Refusal> {
        let Some((plan, run)) = self.notebook.open_plan(id).and_then(|plan| Some((plan, plan.run.as_ref()?))) else {
            return Ok(None);
        };
        let turns = run.execution.turns();
        let feedback =
            run.feedback.as_ref().map(|words| format!("\n\n{} started this run, and added:\n{words}", run.runner));
        let spec = Spec {
            budget: Some(desk::budget_or_default(&self.node, &self.session.project, run.budget)?),
            max_turns: Some(turns),
            source: Source::Plan(id),
            briefing: Some(describe(templates::RUN_PLAN, plan, turns) + feedback.as_deref().unwrap_or_default()),
            ..self.spec(run.task, &run.runner, &format!("Carry out the plan: {}", plan.text.title))?
        };
        let origin = Origin { by: Principal::Person(run.runner.clone()), ..self.origin.clone() };
        let refusal = Refusal::lasting(desk::give(&self.node, spec, origin).await)?;
        Ok(Some(Action::SettleRun { plan: id, task: run.task, refusal }))
    }

    async fn offer_card(&self, id: Id) -> Result<Option<Action>, Refusal> {
        let Some(offer) = self.notebook.offer(id) else { return Ok(None) };
        let Some(plan) = self.notebook.open_plan(offer.seen.plan) else { return Ok(None) };
        let card = Card {
            title: Some(plan.text.title.clone()),
            summary: Some(plan.text.document()),
            arguments: Some(json!(offer.seen)),
            options: [REVISE, RUN_ONCE, RUN_AS_GOAL].map(String::from).into(),
            ..Card::new(id, CardKind::Plan, self.node.clock().now())
        };
        let holder = self.start_holder(offer).await?;
        let Some(answered) = ask(&self.node, &holder, card, self.origin.clone()).await? else {
            return Ok(Some(Action::CloseCard { id }));
        };
        let by = Principal::Person(answered.by.unwrap_or_else(|| offer.runner.clone()));
        let action = Action::AnswerCard { id, choice: choice(answered.answer) };
        let command = Command { session: self.session.clone(), action };
        self.node.send::<Notebook>(&self.session.notebook(), command, Origin { by, ..self.origin.clone() }).await?;
        Ok(None)
    }

    async fn close_card(&self, id: Id) -> Result<Option<Action>, Refusal> {
        let Some(offer) = self.notebook.offer(id) else { return Ok(None) };
        // Starting it first means that a start which is still on its way cannot come after the end.
        let holder = self.start_holder(offer).await?;
        let ending = Ending::new(Outcome::Done, format!("Revision {} of the plan is dealt with.", offer.seen.revision));
        Refusal::lasting(
            self.node.send::<Task>(&holder, task::Command::Conclude(ending.into()), self.origin.clone()).await,
        )?;
        Ok(Some(Action::CloseCard { id }))
    }

    async fn start_holder(&self, offer: &Offer) -> Result<StreamId, Refusal> {
        let goal = self.notebook.goal_of(offer);
        let source = Source::Plan(offer.seen.plan);
        let spec = Spec { purpose: Purpose::Container, source, ..self.spec(offer.id, &offer.runner, &goal)? };
        let stream = spec.stream();
        Refusal::lasting(desk::give(&self.node, spec, self.origin.clone()).await)?;
        Ok(stream)
    }

    async fn post(&self) -> Result<Option<Action>, Refusal> {
        let Some(remark) = self.notebook.next_remark() else { return Ok(None) };
        let post = Post { author: Author::Runtime, ..Post::new(remark.id, &remark.runner, &remark.text) };
        Refusal::lasting(desk::show(&self.node, &self.session, post, self.origin.clone()).await)?;
        Ok(Some(Action::MarkPosted { id: remark.id }))
    }

    fn spec(&self, id: Id, runner: &Name, goal: &str) -> Result<Spec, Refusal> {
        let host = self.node.views().state::<Session>(&self.session)?.host(&self.session);
        Ok(Spec { session: self.session.clone(), ..Spec::new(id, host, runner.clone(), goal) })
    }
}

fn describe(template: &str, plan: &Plan, turns: u32) -> String {
    fill(template, &[("prompt", &plan.prompt), ("document", &plan.text.document()), ("turns", &turns)])
}

fn saved(turn: &Task) -> Result<PlanText, String> {
    let ending = turn.ending().ok_or("The turn has not ended.")?;
    let output = ending.output.clone().ok_or_else(|| ending.summary.clone())?;
    serde_json::from_value(output).map_err(|error| format!("What the agent saved is not a plan: {error}."))
}

fn choice(Answer { decision, reason, option }: Answer) -> PlanChoice {
    let words = reason.filter(|text| !text.trim().is_empty());
    match (decision, option.as_deref()) {
        (CardDecision::Deny, _) | (_, Some(REVISE)) => PlanChoice::Revise(words),
        (_, Some(RUN_ONCE)) => PlanChoice::Run(Execution::Direct, words),
        (_, Some(RUN_AS_GOAL)) => PlanChoice::Run(Execution::Goal { turns: Execution::DEFAULT_TURNS }, words),
        _ => PlanChoice::Approve,
    }
}
