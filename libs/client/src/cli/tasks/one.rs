//! Carries out the commands about one task.

use std::{io::IsTerminal, time::Duration};

use deskhand_events::task::{Capability, CardDecision, State};
use deskhand_projections::tasks::{Bar, Happening, TimelineEntry};
use serde::Serialize;
use serde_json::json;

use super::{
    Cards, OfOne,
    naming::{named, on_bar},
};
use crate::{
    Client, Failure,
    api::{
        Empty,
        people::IssuedToken,
        sessions::{NewMessage, PostedMessage},
        tasks::{
            CallPaging, CardsAnswer, Continuation, Edited, Moment, NewChild, NewTaskToken, Pick, Preview, TaskEdit,
        },
    },
    cli::{
        Context, bar, erasures,
        input::confirm,
        output::{self, Row, row, text},
        watch,
    },
    escape, query,
};

const ENDINGS: [State; 5] = [State::Done, State::NeedsCall, State::Stuck, State::BudgetUsed, State::Stopped];

pub(super) struct Tasks<'a> {
    pub client: Client,
    pub context: &'a Context,
}

impl Tasks<'_> {
    pub async fn run(&self, command: OfOne) -> Result<(), Failure> {
        let (client, output) = (&self.client, self.context.output);
        match command {
            OfOne::Show { task, at } => output
                .show(&client.get(&self.path(&task, &query(&Moment { at, until: None })).await?).await?, bar::describe),
            OfOne::Watch { task } => watch::follow(client, named(client, self.context, &task).await?, output).await,
            OfOne::Wait { task, state, timeout } => self.wait(&task, &state, timeout).await,
            OfOne::Edit { task, goal, budget, on_failure, preview } => {
                let path = self.path(&task, &query(&Preview { preview: Some(preview) })).await?;
                let edit = TaskEdit { goal, budget: budget.map(|limit| limit.0), on_failure };
                output.show(&client.patch(&path, &edit).await?, |edited| match edited {
                    Edited::Saved(bar) => bar::describe(*bar),
                    Edited::Previewed { sentence } => sentence,
                })
            }
            OfOne::Pause { task } => self.control(&task, "/pause", Empty {}).await,
            OfOne::Resume { task } => self.control(&task, "/resume", Empty {}).await,
            OfOne::Stop { task, yes } => {
                if !yes && !output.json && std::io::stdin().is_terminal() {
                    let bar: Bar = client.read(&self.path(&task, "").await?).await?;
                    confirm(&format!("{}\n{}", bar::headline(&bar, 0), bar.stop_question), "Nothing was stopped.")?;
                }
                self.control(&task, "/stop", Empty {}).await
            }
            OfOne::Erase { task, terms } => {
                // It cannot be undone, so a name reaches no further than the bar.
                let none = || {
                    Failure::new(format!(
                        "{task} has no task on its bar. `deskhand task list` gives the ids of past ones."
                    ))
                };
                let id = on_bar(client, self.context, &task).await?.ok_or_else(none)?;
                erasures::erase(client, output, &format!("/v1/tasks/{id}"), terms).await
            }
            OfOne::AbortTurn { task } => self.control(&task, "/abort-turn", Empty {}).await,
            OfOne::Clear { task } => self.control(&task, "/clear", Empty {}).await,
            OfOne::Continue { task, text } => self.control(&task, "/continue", Continuation { text }).await,
            OfOne::Choose { task, letter } => self.control(&task, "/choose", Pick { letter }).await,
            OfOne::AddBudget { task } => self.control(&task, "/add-budget", Empty {}).await,
            OfOne::Approve(cards) => self.answer(cards, CardDecision::Approve).await,
            OfOne::Deny(cards) => self.answer(cards, CardDecision::Deny).await,
            OfOne::Note { task, text } => {
                let (path, note) = (self.path(&task, "/messages").await?, NewMessage { text, ..NewMessage::default() });
                output.show(&client.post(&path, &note).await?, |_: PostedMessage| "Sent.".into())
            }
            OfOne::Children { task } => {
                output.table(client.list(&self.path(&task, "/children").await?, None).await?, |bar: Bar| {
                    row! {
                        "ID" => bar.id, "STATE" => bar.state, "AGENT" => bar.agent,
                        "SPENT" => bar.credits.spent, "GOAL" => bar.goal,
                    }
                })
            }
            OfOne::Delegate { task, agent, brief, budget } => {
                self.control(&task, "/children", NewChild { agent, brief, budget, capability: None }).await
            }
            OfOne::Token { task, commands, expires_in } => {
                let capability =
                    commands.map(|only| Capability { commands: only.into_iter().collect(), ..Capability::default() });
                let (path, token) =
                    (self.path(&task, "/tokens").await?, NewTaskToken { capability, label: None, expires_in });
                output.show(&client.post(&path, &token).await?, |issued: IssuedToken| issued.token)
            }
            OfOne::Timeline { task } => {
                output.table(client.list(&self.path(&task, "/timeline").await?, None).await?, timeline_row)
            }
            OfOne::Output { task, id } => {
                let whole = client.download(&self.path(&task, &format!("/outputs/{}", escape(&id))).await?).await?;
                match output.json {
                    true => output.line(&json!({ "id": id, "content": String::from_utf8_lossy(&whole) }), ""),
                    false => output::write_content(&whole),
                }
                Ok(())
            }
            OfOne::Why { task, cursor } => {
                let path = self.path(&task, "/why").await? + &query(&CallPaging { limit: None, at: None, cursor });
                output.show(&client.get(&path).await?, bar::explain)
            }
        }
    }

    async fn path(&self, task: &str, rest: &str) -> Result<String, Failure> {
        Ok(format!("/v1/tasks/{}{rest}", named(&self.client, self.context, task).await?))
    }

    async fn control(&self, task: &str, control: &str, body: impl Serialize) -> Result<(), Failure> {
        self.context.output.show(&self.client.post(&self.path(task, control).await?, &body).await?, bar::describe)
    }

    async fn answer(
        &self,
        Cards { task, cards, reason, option }: Cards,
        decision: CardDecision,
    ) -> Result<(), Failure> {
        self.control(&task, "/cards", CardsAnswer { cards, decision, reason, option }).await
    }

    async fn wait(&self, task: &str, states: &[State], timeout: Option<Duration>) -> Result<(), Failure> {
        let until = [states, &ENDINGS].concat();
        let path = self.path(task, &query(&Moment { at: None, until: Some(text(&until)) })).await? + "&wait=1m";
        let arrival = async {
            loop {
                let answer = self.client.get::<Bar>(&path).await?;
                match answer.read()? {
                    bar if states.contains(&bar.state) => return self.context.output.show(&answer, bar::describe),
                    Bar { state, summary, .. } if until.contains(&state) => {
                        return Err(Failure::new(format!("The task ended as {}. {}", text(&state), text(&summary))));
                    }
                    _ => {}
                }
            }
        };
        let patience = timeout.unwrap_or(Duration::MAX);
        tokio::time::timeout(patience, arrival).await.map_err(|_| Failure::new("The time ran out."))?
    }
}

fn timeline_row(TimelineEntry { position, at, what, .. }: TimelineEntry) -> Row {
    let detail = match &what {
        Happening::Started { goal, .. } => goal.clone(),
        Happening::Edited { goal, .. } => text(goal),
        Happening::ModelCall { agent, text: said, error, .. } => format!("{agent} {said} {}", text(error)),
        Happening::ToolCall { tool, status, .. } => format!("{tool} {}", text(status)),
        Happening::CardAnswered { decision, .. } => text(decision),
        Happening::Brief { agent, text, .. } | Happening::Report { agent, text, .. } => format!("{agent} {text}"),
        Happening::Verdict { agent, .. } => agent.to_string(),
        Happening::Note { text, .. } | Happening::Notice { text } => text.clone(),
        Happening::Summarised { summary } | Happening::Ended { summary, .. } => summary.clone(),
        Happening::Paused { detail, .. } => detail.clone(),
        _ => String::new(),
    };
    row! { "POSITION" => position, "AT" => at, "WHAT" => json!(what)["kind"], "DETAIL" => detail }
}
