//! `task watch`: a task's story as it happens, under a live bar, with its cards answered from the keyboard.

pub mod screen;
pub mod story;

use std::time::{Duration, Instant};

use console::Style;
use deskhand_events::{
    Id, Position,
    task::{Action, Card, CardDecision, Choice, Event, State},
};
use deskhand_io::text::brief;
use deskhand_projections::tasks::{Bar, LiveText};
use futures_util::{FutureExt, StreamExt, stream::BoxStream};
use serde::{Serialize, de::IgnoredAny};
use sse_stream::Sse;
use tokio::sync::mpsc;

use self::screen::Screen;
use super::{Output, bar, output::text};
use crate::{
    Answer, Client, Failure,
    api::{
        Empty,
        sessions::NewMessage,
        tasks::{CardsAnswer, Pick},
    },
};

const REDRAW: Duration = Duration::from_millis(250);
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
const RECONNECT_FOR: Duration = Duration::from_secs(120);
const EVENTS_AT_ONCE: usize = 256;

/// Follows the task until it ends, and then prints its bar as the result.
pub async fn follow(client: &Client, task: Id, output: Output) -> Result<(), Failure> {
    let answer = client.get(&format!("/v1/tasks/{task}")).await?;
    let bar: Bar = answer.read()?;
    let mut watch = Watch {
        client,
        after: bar.position,
        bar,
        answer,
        read_at: Instant::now(),
        screen: Screen::open(),
        asked: None,
        draft: String::new(),
        is_confirming_stop: false,
    };
    watch.run().await?;
    let Watch { answer, screen, .. } = watch;
    drop(screen);
    output.show(&answer, bar::describe)
}

struct Watch<'a> {
    client: &'a Client,
    /// The position of the last event that was told.
    after: Position,
    bar: Bar,
    /// The bar as it was sent.
    answer: Answer<Bar>,
    read_at: Instant,
    screen: Screen,
    /// What was last put to the person.
    asked: Option<Question>,
    /// The reply that a model is writing.
    draft: String,
    is_confirming_stop: bool,
}

#[derive(PartialEq)]
enum Question {
    Card(Box<Card>),
    Choices(Vec<Choice>),
}

impl Watch<'_> {
    async fn run(&mut self) -> Result<(), Failure> {
        self.screen.print(&format!("Task {}: {}", self.bar.id, self.bar.goal), &Style::new().bold());
        let (mut events, mut typed) = (self.connect().await?, None);
        let mut redraw = tokio::time::interval(REDRAW);
        while !self.is_over() {
            self.ask();
            self.draw();
            // Input that is not a keyboard is left alone until a card needs it.
            let listens = self.screen.is_live || matches!(self.asked, Some(Question::Card(_)));
            tokio::select! {
                event = events.next() => {
                    if self.take(event, &mut events).await.is_err() {
                        events = self.reconnect().await?;
                    }
                }
                Some(line) = async { typed.get_or_insert_with(typed_lines).recv().await }, if listens => {
                    self.screen.line_was_entered(&line);
                    if let Err(failure) = self.obey(line.trim()).await {
                        self.screen.print(&failure.to_string(), &Style::new().red());
                    }
                }
                _ = redraw.tick(), if self.screen.is_live => {}
            }
        }
        self.finish_story(&mut events).await;
        Ok(())
    }

    fn is_over(&self) -> bool {
        !(self.bar.state.is_live() || self.screen.is_live && self.bar.actions.contains(&Action::Choose))
    }

    async fn connect(&self) -> Result<BoxStream<'static, Sse>, Failure> {
        let (task, Position(after), text) = (self.bar.id, self.after, self.screen.is_live);
        self.client.events(&format!("/v1/events?task={task}&after={after}&text={text}")).await
    }

    async fn reconnect(&mut self) -> Result<BoxStream<'static, Sse>, Failure> {
        self.screen.print("The connection is lost. Trying again…", &Style::new().yellow());
        let since = Instant::now();
        loop {
            tokio::time::sleep(RECONNECT_PAUSE).await;
            match self.refresh().await.map(|()| self.connect()) {
                Ok(connecting) => return connecting.await,
                Err(failure)
                    if matches!(failure.code(), "failed" | "unavailable") && since.elapsed() < RECONNECT_FOR => {}
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn refresh(&mut self) -> Result<(), Failure> {
        self.answer = self.client.get(&format!("/v1/tasks/{}", self.bar.id)).await?;
        (self.bar, self.read_at) = (self.answer.read()?, Instant::now());
        Ok(())
    }

    /// Tells this event and those that came with it, and then reads the bar once.
    async fn take(&mut self, first: Option<Sse>, events: &mut BoxStream<'static, Sse>) -> Result<(), Failure> {
        let first = first.ok_or_else(|| Failure::new("The event stream ended."))?;
        let before = self.after;
        let ready = std::iter::from_fn(|| events.next().now_or_never().flatten());
        for event in [first].into_iter().chain(ready).take(EVENTS_AT_ONCE) {
            self.tell(event);
        }
        if self.after == before { Ok(()) } else { self.refresh().await }
    }

    /// The bar can show the end before the stream has brought the last steps.
    async fn finish_story(&mut self, events: &mut BoxStream<'static, Sse>) {
        while self.after < self.bar.position
            && let Ok(Some(event)) = tokio::time::timeout(RECONNECT_PAUSE, events.next()).await
        {
            self.tell(event);
        }
    }

    fn tell(&mut self, event: Sse) {
        let data = event.data.unwrap_or_default();
        if event.event.as_deref() == Some("text") {
            let piece = serde_json::from_str::<LiveText>(&data).ok();
            self.draft.extend(piece.filter(|piece| piece.task == self.bar.id).map(|piece| piece.text));
        } else if let Some(position) = event.id.and_then(|id| id.parse().ok()) {
            self.after = Position(position);
            let Ok(event) = serde_json::from_str(&data) else { return };
            if matches!(event, Event::CallSettled(_) | Event::CallReserved { .. }) {
                self.draft.clear();
            }
            story::lines(event).iter().for_each(|(line, style)| self.screen.print(line, style));
        }
    }

    /// Shows the oldest open card, or the choices, unless that is what was last shown.
    fn ask(&mut self) {
        let card = self.bar.cards.first().map(|open| Question::Card(open.card.clone().into()));
        let choices = || (self.bar.state == State::NeedsCall).then(|| Question::Choices(self.bar.choices.clone()));
        let question = card.or_else(choices);
        let shown = question.as_ref().filter(|_| question != self.asked).map(|question| match question {
            Question::Card(card) => format!("Card {}\n{}", card.id, bar::card(card)),
            Question::Choices(choices) => {
                choices.iter().map(bar::choice).fold(text(&self.bar.summary), |all, choice| all + "\n" + &choice)
            }
        });
        if let Some(shown) = shown {
            self.screen.print(&shown, &Style::new().yellow());
        }
        self.asked = question;
    }

    fn draw(&self) {
        let since_ms = u64::try_from(self.read_at.elapsed().as_millis()).unwrap_or(0);
        let headline = format!("{} · {}", bar::headline(&self.bar, since_ms), brief(&self.bar.goal, 200));
        let colour = if self.bar.state == State::Working { Style::new().green() } else { Style::new().yellow() };
        let draft = brief(&self.draft, usize::MAX);
        let hint = match &self.asked {
            _ if self.is_confirming_stop => format!("{} Type y to stop.", self.bar.stop_question),
            Some(Question::Card(_)) => {
                format!("Card 1 of {}. Type approve, or deny and a reason.", self.bar.cards.len())
            }
            Some(Question::Choices(_)) => "Type a letter, or what to do instead.".into(),
            _ if !draft.is_empty() => {
                draft.chars().skip(draft.chars().count().saturating_sub(screen::width())).collect()
            }
            _ => "Type a note, or /pause, /resume or /stop. Ctrl-C leaves the task running.".into(),
        };
        self.screen.status([(&headline, colour.bold()), (&hint, Style::new().dim())]);
    }

    async fn obey(&mut self, line: &str) -> Result<(), Failure> {
        let (word, rest) = line.split_once(' ').map_or((line, None), |(word, rest)| (word, Some(rest.trim())));
        let answer = |card: &Card, decision| {
            let option = card.options.iter().find(|option| Some(option.as_str()) == rest).cloned();
            let reason = rest.filter(|_| option.is_none()).map(str::to_owned);
            CardsAnswer { cards: vec![card.id], decision, reason, option }
        };
        let was_confirming_stop = std::mem::take(&mut self.is_confirming_stop);
        // Words after a short form, as in "a better source is…", make it a note and not an answer.
        match (word.to_lowercase().as_str(), rest, &self.asked) {
            ("y" | "yes", None, _) if was_confirming_stop => self.send("stop", Empty {}).await?,
            _ if was_confirming_stop || line.is_empty() => {}
            ("approve", _, Some(Question::Card(card))) | ("a" | "y" | "yes", None, Some(Question::Card(card))) => {
                self.send("cards", answer(card, CardDecision::Approve)).await?;
            }
            ("deny", _, Some(Question::Card(card))) | ("d" | "n" | "no", None, Some(Question::Card(card))) => {
                self.send("cards", answer(card, CardDecision::Deny)).await?;
            }
            _ if !self.screen.is_live => return Err(Failure::new("Answer the card with approve or deny.")),
            (letter, None, Some(Question::Choices(_))) if letter.len() == 1 => {
                self.send("choose", Pick { letter: letter.to_uppercase() }).await?;
            }
            ("/pause", None, _) => self.send("pause", Empty {}).await?,
            ("/resume", None, _) => self.send("resume", Empty {}).await?,
            ("/stop", None, _) => self.is_confirming_stop = true,
            _ => self.send("messages", NewMessage { text: line.into(), ..NewMessage::default() }).await?,
        }
        self.refresh().await
    }

    async fn send(&self, control: &str, body: impl Serialize) -> Result<(), Failure> {
        self.client.post::<IgnoredAny>(&format!("/v1/tasks/{}/{control}", self.bar.id), &body).await.map(drop)
    }
}

/// A thread of its own reads, because a read from stdin cannot be cancelled and must not hold up the exit.
fn typed_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.blocking_send(line))
    });
    lines
}
