//! `task watch`: a task's story as it happens, under a live bar, with its cards answered from the keyboard.

pub mod screen;
pub mod story;

use std::time::{Duration, Instant};

use console::Style;
use futures_util::{FutureExt, StreamExt, stream::BoxStream};
use serde_json::{Value, json};
use sse_stream::Sse;
use tokio::sync::mpsc;

use self::screen::Screen;
use super::{
    Client, Output, bar,
    output::{brief, items, text},
};
use crate::failure::Failure;

const REDRAW: Duration = Duration::from_millis(250);
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
const RECONNECT_FOR: Duration = Duration::from_secs(120);
const EVENTS_AT_ONCE: usize = 256;

/// Follows the task until it ends, and then prints its bar as the result.
pub async fn follow(client: &Client, task: &str, output: Output) -> Result<(), Failure> {
    let bar = client.get(&format!("/v1/tasks/{task}")).await?;
    let mut watch = Watch {
        client,
        task,
        after: text(&bar["position"]),
        bar,
        read_at: Instant::now(),
        screen: Screen::open(),
        asked: Value::Null,
        draft: String::new(),
        is_confirming_stop: false,
    };
    watch.run().await?;
    let Watch { bar, screen, .. } = watch;
    drop(screen);
    output.line(&bar, bar::describe(&bar));
    Ok(())
}

struct Watch<'a> {
    client: &'a Client,
    task: &'a str,
    /// The position of the last event that was told.
    after: String,
    bar: Value,
    read_at: Instant,
    screen: Screen,
    /// The card or the choices that were last put to the person, or null.
    asked: Value,
    /// The reply that a model is writing.
    draft: String,
    is_confirming_stop: bool,
}

impl Watch<'_> {
    async fn run(&mut self) -> Result<(), Failure> {
        self.screen.print(&format!("Task {}: {}", self.task, text(&self.bar["goal"])), &Style::new().bold());
        let (mut events, mut typed) = (self.connect().await?, None);
        let mut redraw = tokio::time::interval(REDRAW);
        while !self.is_over() {
            self.ask();
            self.draw();
            // Input that is not a keyboard is left alone until a card needs it.
            let listens = self.screen.is_live || self.asked.is_object();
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
        match self.bar["state"].as_str() {
            Some("working" | "waiting" | "paused") => false,
            _ => !(self.screen.is_live && items(&self.bar["actions"]).contains(&json!("choose"))),
        }
    }

    async fn connect(&self) -> Result<BoxStream<'static, Sse>, Failure> {
        self.client
            .events(&format!("/v1/events?task={}&after={}&text={}", self.task, self.after, self.screen.is_live))
            .await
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
        self.bar = self.client.get(&format!("/v1/tasks/{}", self.task)).await?;
        self.read_at = Instant::now();
        Ok(())
    }

    /// Tells this event and those that came with it, and then reads the bar once.
    async fn take(&mut self, first: Option<Sse>, events: &mut BoxStream<'static, Sse>) -> Result<(), Failure> {
        let first = first.ok_or_else(|| Failure::new("The event stream ended."))?;
        let before = self.after.clone();
        let ready = std::iter::from_fn(|| events.next().now_or_never().flatten());
        for event in [first].into_iter().chain(ready).take(EVENTS_AT_ONCE) {
            self.tell(event);
        }
        if self.after == before { Ok(()) } else { self.refresh().await }
    }

    /// The bar can show the end before the stream has brought the last steps.
    async fn finish_story(&mut self, events: &mut BoxStream<'static, Sse>) {
        while self.after.parse().ok() < self.bar["position"].as_u64()
            && let Ok(Some(event)) = tokio::time::timeout(RECONNECT_PAUSE, events.next()).await
        {
            self.tell(event);
        }
    }

    fn tell(&mut self, event: Sse) {
        let data: Value = event.data.and_then(|data| serde_json::from_str(&data).ok()).unwrap_or_default();
        if event.event.as_deref() == Some("text") {
            if data["task"] == self.task {
                self.draft += data["text"].as_str().unwrap_or_default();
            }
        } else if let Some(position) = event.id {
            self.after = position;
            if matches!(data["type"].as_str(), Some("call_settled" | "call_reserved")) {
                self.draft.clear();
            }
            for (line, style) in serde_json::from_value(data).map(story::lines).unwrap_or_default() {
                self.screen.print(&line, &style);
            }
        }
    }

    /// Shows the oldest open card, or the choices, unless that is what was last shown.
    fn ask(&mut self) {
        let question = match (&self.bar["cards"][0], &self.bar["choices"]) {
            (Value::Null, choices) if self.bar["state"] == "needs_call" => choices.clone(),
            (card, _) => card.clone(),
        };
        if question == self.asked {
            return;
        }
        let shown = match &question {
            Value::Null => String::new(),
            Value::Array(choices) => {
                choices.iter().map(bar::choice).fold(text(&self.bar["summary"]), |all, choice| all + "\n" + &choice)
            }
            card => format!("Card {}\n{}", text(&card["id"]), bar::card(card)),
        };
        if !shown.is_empty() {
            self.screen.print(&shown, &Style::new().yellow());
        }
        self.asked = question;
    }

    fn draw(&self) {
        let since_ms = u64::try_from(self.read_at.elapsed().as_millis()).unwrap_or(0);
        let headline = format!("{} · {}", bar::headline(&self.bar, since_ms), brief(&text(&self.bar["goal"]), 200));
        let colour = if self.bar["state"] == "working" { Style::new().green() } else { Style::new().yellow() };
        let draft = brief(&self.draft, usize::MAX);
        let hint = match &self.asked {
            _ if self.is_confirming_stop => format!("{} Type y to stop.", text(&self.bar["stop_question"])),
            Value::Object(_) => {
                format!("Card 1 of {}. Type approve, or deny and a reason.", items(&self.bar["cards"]).len())
            }
            Value::Array(_) => "Type a letter, or what to do instead.".into(),
            _ if !draft.is_empty() => {
                draft.chars().skip(draft.chars().count().saturating_sub(screen::width())).collect()
            }
            _ => "Type a note, or /pause, /resume or /stop. Ctrl-C leaves the task running.".into(),
        };
        self.screen.status([(&headline, colour.bold()), (&hint, Style::new().dim())]);
    }

    async fn obey(&mut self, line: &str) -> Result<(), Failure> {
        let (word, rest) = line.split_once(' ').map_or((line, None), |(word, rest)| (word, Some(rest.trim())));
        let answer = |decision| {
            let option = rest.filter(|rest| items(&self.asked["options"]).contains(&json!(rest)));
            let reason = rest.filter(|_| option.is_none());
            json!({ "cards": [self.asked["id"]], "decision": decision, "reason": reason, "option": option })
        };
        // Words after a short form, as in "a better source is…", make it a note and not an answer.
        let (control, body) = match (word.to_lowercase().as_str(), rest, &self.asked) {
            ("y" | "yes", None, _) if self.is_confirming_stop => ("stop", json!({})),
            _ if self.is_confirming_stop || line.is_empty() => ("", Value::Null),
            ("approve", _, Value::Object(_)) | ("a" | "y" | "yes", None, Value::Object(_)) => {
                ("cards", answer("approve"))
            }
            ("deny", _, Value::Object(_)) | ("d" | "n" | "no", None, Value::Object(_)) => ("cards", answer("deny")),
            _ if !self.screen.is_live => return Err(Failure::new("Answer the card with approve or deny.")),
            (letter, None, Value::Array(_)) if letter.len() == 1 => {
                ("choose", json!({ "letter": letter.to_uppercase() }))
            }
            ("/pause", None, _) => ("pause", json!({})),
            ("/resume", None, _) => ("resume", json!({})),
            ("/stop", None, _) => {
                self.is_confirming_stop = true;
                return Ok(());
            }
            _ => ("messages", json!({ "text": line })),
        };
        self.is_confirming_stop = false;
        if !control.is_empty() {
            self.client.post(&format!("/v1/tasks/{}/{control}", self.task), &body).await?;
        }
        self.refresh().await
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
