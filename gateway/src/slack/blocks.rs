//! Bars, cards and messages as Slack's blocks. All outside text is escaped here.

use deskhand_actors::{notebook, workflow};
use deskhand_events::{
    Id, Name,
    automation::Span,
    shorten,
    task::{Action, Answer, AnsweredCard, CardDecision, CardKind, ReceiptItem, State},
};
use deskhand_projections::{
    sessions::{Message, MessageKind},
    spending,
    tasks::{Bar, BarCard},
};
use serde_json::{Value, json};

use super::{
    ledger::ShownCard,
    press::{Button, Press},
    text::{escape, from_markdown, pieces, with_links},
};

/// Of one text. The console has the rest.
const MAX_SECTIONS: usize = 4;
/// With every character escaped, this many still fit a section.
const LINE_CHARACTERS: usize = 500;
const LABEL_CHARACTERS: usize = 36;
/// A button's value holds 2,000 characters.
const MAX_CARDS_AT_ONCE: usize = 40;
/// Slack takes 300 in the text of a dialog.
const DIALOG_CHARACTERS: usize = 290;
const MAX_OPTIONS: usize = 20;
const MAX_OPTION_BYTES: usize = 300;
/// The console names the same ones in `parts/cards.js`.
const DENYING_OPTIONS: [&str; 3] = [notebook::REVISE, workflow::REQUEST_CHANGES, workflow::REJECT];

/// One Slack message.
pub(super) struct Content {
    /// What a notification shows.
    pub text: String,
    pub blocks: Vec<Value>,
}

impl Content {
    fn new(text: &str) -> Self {
        Self { text: escape(&shorten(text, LINE_CHARACTERS)), blocks: Vec::new() }
    }

    /// Differs if anything that people see does.
    pub fn digest(&self) -> Id {
        Id::derive(json!(self.blocks))
    }

    fn line(&mut self, text: &str) {
        self.blocks.push(section(with_links(&escape(&shorten(text, LINE_CHARACTERS)))));
    }

    fn aside(&mut self, text: &str) {
        let words = mrkdwn(escape(&shorten(text, LINE_CHARACTERS)));
        self.blocks.push(json!({ "type": "context", "elements": [words] }));
    }

    /// Says whether the whole text fitted.
    fn passage(&mut self, text: &str, mark_up: fn(&str) -> String) -> bool {
        let mut pieces = pieces(text);
        self.blocks.extend(pieces.by_ref().take(MAX_SECTIONS).map(|piece| section(mark_up(&piece))));
        let is_whole = pieces.next().is_none();
        if !is_whole {
            self.aside("The rest is in the console.");
        }
        is_whole
    }

    fn buttons(&mut self, mut buttons: Vec<Value>) {
        for (number, button) in buttons.iter_mut().enumerate() {
            // A button that takes another's place in an edit must not pass for it.
            button["action_id"] = json!(format!("button-{number}-{}", Id::derive(&*button)));
        }
        self.blocks.extend((!buttons.is_empty()).then(|| json!({ "type": "actions", "elements": buttons })));
    }
}

/// Unless it is verbatim, Slack turns a bare `@channel` into a mention.
fn mrkdwn(escaped: String) -> Value {
    json!({ "type": "mrkdwn", "text": escaped, "verbatim": true })
}

fn section(escaped: String) -> Value {
    json!({ "type": "section", "text": mrkdwn(escaped) })
}

fn fenced(escaped: &str) -> String {
    format!("```{escaped}```")
}

fn plain(text: &str) -> Value {
    json!({ "type": "plain_text", "text": text.replace('<', "‹").replace('>', "›") })
}

fn label(text: &str) -> Value {
    plain(&shorten(text, LABEL_CHARACTERS))
}

/// Makes the button ask before it acts.
fn asking(question: &str, detail: &str, [yes, no]: [&str; 2], mut button: Value) -> Value {
    button["confirm"] = json!({
        "title": label(question), "text": plain(detail), "confirm": label(yes), "deny": label(no),
        "style": button["style"],
    });
    button
}

fn button(words: &str, task: Id, press: Press) -> Value {
    json!({ "type": "button", "text": label(words), "value": json!(Button { task, press }).to_string() })
}

fn link(words: &str, url: &str) -> Value {
    json!({ "type": "button", "text": label(words), "url": url })
}

fn styled(style: &str, mut button: Value) -> Value {
    button["style"] = json!(style);
    button
}

fn answer(cards: Vec<Id>, decision: CardDecision, option: Option<String>) -> Press {
    Press::Answer { cards, answer: Answer { decision, reason: None, option } }
}

pub(super) fn task_page(url: &str, project: &Name, task: Id) -> String {
    format!("{url}/#/{project}/tasks/{task}")
}

/// `approvable` are the open cards that people can read in full in the thread.
pub(super) fn bar(bar: &Bar, approvable: &[&ShownCard], url: &str) -> Content {
    let mut content = Content::new(&format!("{}: {}", bar.label, bar.goal));
    content.line(&format!("*{}*{}\n{}", bar.label, if bar.pausing { " (pausing)" } else { "" }, bar.goal));
    content.aside(&figures(bar));
    if let Some(progress) = bar.progress.as_ref().filter(|_| bar.state == State::Working) {
        content.aside(&format!("{}: {}", progress.name, progress.summary));
    }
    if let Some(round) = bar.rounds.last().filter(|_| bar.state.is_live()) {
        let reported = round.assignments.iter().filter(|assignment| assignment.report.is_some()).count();
        content.aside(&format!("Round {}: {reported} of {} reported", round.number, round.assignments.len()));
    }
    if !bar.spend_by_member.is_empty() {
        let each =
            bar.spend_by_member.iter().map(|spend| format!("{} {}", spend.member, spending::amount(spend.credits)));
        content.aside(&each.collect::<Vec<_>>().join(" · "));
    }
    let outcome = [&bar.pause_detail, &bar.summary].into_iter().flatten().map(|words| from_markdown(words));
    outcome.filter(|words| !words.is_empty()).for_each(|words| content.line(&words));
    for choice in bar.choices.iter().filter(|_| bar.actions.contains(&Action::Choose)) {
        let advice = if choice.recommended { " (Recommended)" } else { "" };
        content.line(&format!("*{}.*{advice} {}", choice.letter, choice.text));
    }
    if let Some(receipt) = bar.receipt.as_ref().map(|receipt| &receipt.found) {
        let lists = [
            ("Cancelled", &receipt.cancelled),
            ("Completed", &receipt.completed),
            ("Outcome unknown", &receipt.unknown),
        ];
        for (label, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
            let counted = |item: &ReceiptItem| format!("{} × {}", item.count, item.name);
            content.aside(&format!("{label}: {}", items.iter().map(counted).collect::<Vec<_>>().join(", ")));
        }
    }
    if bar.actions.contains(&Action::Continue) {
        content.aside("Reply in the thread to continue.");
    }
    let page = task_page(url, &bar.project, bar.id);
    content.buttons(bar.actions.iter().flat_map(|action| bar_buttons(bar, *action, approvable, &page)).collect());
    content
}

/// A running clock is left out, since each tick would cost an edit.
fn figures(bar: &Bar) -> String {
    let mut figures = vec![format!("For {}", bar.runner), spending::against(bar.credits.spent, bar.credits.budget)];
    if !matches!(bar.state, State::Working | State::Waiting) {
        figures.push(Span::seconds(bar.elapsed_ms / 1000).into());
    }
    match bar.cards.len() {
        0 => {}
        1 => figures.push("1 card to answer".into()),
        count => figures.push(format!("{count} cards to answer")),
    }
    figures.join(" · ")
}

fn bar_buttons(bar: &Bar, action: Action, approvable: &[&ShownCard], page: &str) -> Vec<Value> {
    let ended_at = bar.changed_at;
    vec![match action {
        Action::Edit => link("Edit", page),
        Action::Summary => link("Summary", page),
        Action::Pause => button("Pause", bar.id, Press::Pause),
        Action::Resume => button("Resume", bar.id, Press::Resume),
        Action::Clear => button("Clear", bar.id, Press::Clear),
        Action::Stop => {
            let stop = styled("danger", button("Stop", bar.id, Press::Stop));
            asking(&bar.stop_question, "It cannot be resumed.", ["Stop", "Keep going"], stop)
        }
        Action::AddBudget => {
            let amount = bar.credits.add.map_or("budget".into(), |credits| spending::amount(credits as f64));
            button(&format!("Add {amount}"), bar.id, Press::AddBudget { ended_at })
        }
        Action::Choose => {
            let pick = |letter: &str| button(letter, bar.id, Press::Choose { letter: letter.into(), ended_at });
            return bar.choices.iter().map(|choice| pick(&choice.letter)).collect();
        }
        Action::ApproveAll if approvable.len() >= 2 => approve_all(bar, approvable),
        Action::ApproveAll | Action::Continue => return Vec::new(),
    }]
}

/// An edit can change its cards under the pointer, so it asks first, and covers only those that the question names.
fn approve_all(bar: &Bar, approvable: &[&ShownCard]) -> Value {
    let (mut cards, mut titles) = (Vec::new(), String::new());
    for card in approvable.iter().take(MAX_CARDS_AT_ONCE) {
        let longer = format!("{titles}• {}\n", shorten(&card.title, 60));
        if longer.encode_utf16().count() > DIALOG_CHARACTERS {
            break;
        }
        titles = longer;
        cards.push(card.id);
    }
    let (named, open) = (cards.len(), bar.cards.len());
    let words = if named == open { "Approve all".into() } else { format!("Approve {named} of {open}") };
    let approve = styled("primary", button(&words, bar.id, answer(cards, CardDecision::Approve, None)));
    asking(&format!("Approve these {named} cards?"), titles.trim_end(), ["Approve", "Go back"], approve)
}

pub(super) fn card_title(BarCard { card, agent, .. }: &BarCard) -> String {
    let agent = agent.as_ref().map_or("The task", Name::as_str);
    let title = match (&card.title, card.kind) {
        (None, CardKind::Tool) => format!("{agent} wants to run {}", card.tool.as_deref().unwrap_or("a tool")),
        (Some(title), _) => title.clone(),
        (None, CardKind::SignOff) => format!("{agent} asks for your sign-off"),
        (None, CardKind::Question) => format!("{agent} has a question"),
        (None, CardKind::Plan) => format!("{agent} has a plan"),
        (None, CardKind::Review) => format!("{agent} asks for a review"),
    };
    shorten(&title, 150)
}

/// Also says whether a plain approval fits. It covers exactly what the card holds, so all of that must be shown.
pub(super) fn card(open: &BarCard, page: &str) -> (Content, bool) {
    let (card, title) = (&open.card, card_title(open));
    let mut content = Content::new(&title);
    content.line(&format!("*{title}*"));
    let mut is_whole = content.passage(&from_markdown(card.summary.as_deref().unwrap_or_default()), with_links);
    if let Some(arguments) = card.arguments.as_ref().filter(|_| card.kind == CardKind::Tool || card.summary.is_none()) {
        // It is the same JSON, and cannot close the fence.
        is_whole &= content.passage(&format!("{arguments:#}").replace('`', "\\u0060"), fenced);
    }
    if !card.paths.is_empty() {
        is_whole &= content.passage(&format!("Files: {}", card.paths.join(", ")), str::to_owned);
    }
    if let Some(price) = card.price {
        content.aside(&format!("The price was {price}. An approval lapses if it has moved too far."));
    }
    if card.kind == CardKind::Question {
        content.aside("Reply in the thread to answer.");
    }

    let options = card.options.iter().filter(|option| (1..=MAX_OPTION_BYTES).contains(&option.len()));
    let options: Vec<_> = options.take(MAX_OPTIONS).collect();
    // Two options that are cut to fit their buttons may look alike, so they are numbered and spelt out.
    let are_cut = options.iter().any(|option| option.chars().count() > LABEL_CHARACTERS);
    let mut answers = Vec::new();
    for (number, option) in (1..).zip(options) {
        let mut words = option.replace('_', " ");
        if are_cut {
            words = format!("{number}. {words}");
            content.line(&words);
        }
        let decision =
            if DENYING_OPTIONS.contains(&option.as_str()) { CardDecision::Deny } else { CardDecision::Approve };
        answers.push((words, decision, Some(option.clone())));
    }
    if card.options.is_empty() {
        answers.extend([("Approve".into(), CardDecision::Approve, None), ("Deny".into(), CardDecision::Deny, None)]);
    }
    answers.retain(|(_, decision, _)| is_whole || *decision == CardDecision::Deny);
    let buttons = answers
        .into_iter()
        .map(|(label, decision, option)| button(&label, open.task, answer(vec![card.id], decision, option)));
    content.buttons(buttons.chain([link("Open", page)]).collect());
    (content, is_whole && card.options.is_empty())
}

pub(super) fn closed_card(title: &str, answered: Option<&AnsweredCard>) -> Content {
    let outcome = answered.map_or("Closed".into(), |AnsweredCard { answer, by, .. }| {
        let decision = match (&answer.option, answer.decision) {
            (Some(option), _) => format!("Answered “{}”", option.replace('_', " ")),
            (None, CardDecision::Approve) => "Approved".into(),
            (None, CardDecision::Deny) => "Denied".into(),
        };
        by.iter().fold(decision, |decision, person| format!("{decision} by {person}"))
    });
    let mut content = Content::new(&format!("{outcome}: {title}"));
    content.line(title);
    content.aside(&outcome);
    content
}

pub(super) fn message(message: &Message) -> Content {
    let (author, to) = (&message.from.author, message.to.as_ref().map_or("the team", Name::as_str));
    let heading = match message.kind {
        MessageKind::Brief => format!("*{author}* briefs {to}"),
        MessageKind::Report => format!("*{author}* reports"),
        MessageKind::Verdict => format!("*{author}* reviews {to}"),
        MessageKind::Summary => format!("*{author}* sums up"),
        _ => format!("*{author}*"),
    };
    let mut content = Content::new(&format!("{author}: {}", message.text));
    content.aside(&heading);
    content.passage(&from_markdown(&message.text), with_links);
    content
}

pub(super) fn notice(text: &str, url: &str) -> Content {
    let mut content = Content::new(text);
    content.passage(text, with_links);
    content.buttons((!url.is_empty()).then(|| link("Open", url)).into_iter().collect());
    content
}
