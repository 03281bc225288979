//! Routes that keep automations, run them and list their receipts.

mod rehearsals;
mod uses;
mod why_not;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use deskhand_actors::automation::health;
use deskhand_client::api::automations::{AutomationView, ReceiptQuery, Switch};
use deskhand_events::{
    Code, Folded, Kind, Name, Refusal, StreamId, Version,
    automation::{Automation, AutomationDefinition, Command, Outcome, Place, Trigger},
    market::Ticker,
    session::Session,
};
use deskhand_market::edgar::Edgar;
use deskhand_projections::automation::{self, ReceiptFilter, ReceiptView};

use crate::{
    access::Desk,
    routing::{
        Api, Editor, Empty, Given, Json, NoContent, Page, Paging, Path, Problem, Query, Reply, Tagged, TaggedReply,
        Viewer,
    },
};

const ONE: &str = "/v1/projects/{project}/automations/{name}";
const NEXT_TIMES: usize = 5;
const RUN_WAIT: Duration = Duration::from_secs(30);

pub fn routes(api: &mut Api) {
    api.get("/v1/projects/{project}/automations", "List the automations", list);
    api.put(ONE, "Create or replace an automation", save).conditional();
    api.get(ONE, "Get an automation", show);
    api.patch(ONE, "Turn an automation on or off", switch).conditional();
    api.delete(ONE, "Remove an automation and its receipts", remove).conditional();
    api.post(&format!("{ONE}/run"), "Run an automation now", run_now);
    api.get(&format!("{ONE}/receipts"), "List what an automation decided", receipts);
    api.post(&format!("{ONE}/rehearse"), "Rehearse a saved automation", rehearsals::rehearse_saved);
    api.get(&format!("{ONE}/why-not"), "Ask why an automation did not fire", why_not::explain);
    api.post("/v1/projects/{project}/rehearsals", "Rehearse a draft", rehearsals::rehearse_draft);
    api.post("/v1/projects/{project}/next-times", "Give a draft schedule's next times", rehearsals::next_times);
    uses::routes(api);
}

fn stream_of(project: &Name, path: &Path) -> Result<StreamId, Refusal> {
    Ok(StreamId::new(project, Kind::Automation, path.name()?))
}

fn definition_of<'a>(stream: &StreamId, automation: &'a Automation) -> Result<&'a AutomationDefinition, Refusal> {
    let missing = || Refusal::not_found(format!("There is no automation named {}.", stream.key));
    automation.definition.as_ref().ok_or_else(missing)
}

fn load(desk: &Desk, stream: &StreamId) -> Result<Arc<Folded<Automation>>, Refusal> {
    Ok(desk.node.views().state(stream)?)
}

/// Those that the trigger follows now. It refuses a watchlist that does not exist.
fn tickers(desk: &Desk, project: &Name, trigger: &Trigger) -> Result<BTreeSet<Ticker>, Refusal> {
    let Some(name) = &trigger.watchlist else { return Ok(trigger.ticker.into_iter().collect()) };
    let missing = || Refusal::not_found(format!("There is no watchlist named {name}. Create it first."));
    let project = desk.project(project)?;
    Ok(project.watchlists.get(name).ok_or_else(missing)?.iter().filter_map(|ticker| ticker.parse().ok()).collect())
}

async fn view(
    desk: &Desk,
    edgar: &Edgar,
    stream: &StreamId,
    automation: &Automation,
) -> Result<AutomationView, Refusal> {
    let (definition, now) = (definition_of(stream, automation)?, desk.node.clock().now());
    let anchor = if definition.enabled { automation.since } else { now };
    let next_times = definition.schedule.iter().flat_map(|schedule| schedule.times(anchor, now));
    let problems = health::problems(&desk.node, &stream.project, automation, edgar.has_contact()).await?;
    Ok(AutomationView {
        name: stream.key.clone(),
        label: format!("Task · {}", stream.key),
        starts: definition.describe(),
        runner: automation.runner.clone(),
        next_times: next_times.take(NEXT_TIMES).collect(),
        fired_today: automation.live_caps.total(definition.day_of(now, None)),
        queued: automation.pending.iter().filter(|firing| firing.queued).count(),
        last_task: automation.last_task,
        health: problems.first().map(|(health, _)| *health).unwrap_or_default(),
        problems: problems.into_iter().map(|(_, detail)| detail).collect(),
        definition: definition.clone(),
    })
}

fn tagged(view: AutomationView) -> Tagged<AutomationView> {
    Tagged(Version::of(&view.definition), view)
}

async fn send(editor: &Editor, stream: &StreamId, command: Command) -> Result<Arc<Folded<Automation>>, Refusal> {
    editor.desk.node.send::<Automation>(stream, command, editor.origin()).await
}

async fn market_end(desk: &Desk) -> Result<Place, Refusal> {
    let market = desk.node.market();
    Ok(Place::end_of(market.identity(), market.last_sequence().await?))
}

async fn list(viewer: Viewer, Given(edgar): Given<Edgar>, paging: Paging) -> Reply<Page<AutomationView>> {
    let (project, after, limit) = (viewer.project.clone(), paging.cursor.clone().unwrap_or_default(), paging.limit + 1);
    let names = viewer.desk.node.views().read(move |db| automation::names(db, &project, &after, limit)).await?;
    let Page { items: names, next } = paging.page(names, Name::clone);
    let mut items = Vec::new();
    for stream in names.into_iter().map(|name| StreamId::new(&viewer.project, Kind::Automation, name)) {
        // One that was removed since the names were read is left out.
        let automation = load(&viewer.desk, &stream)?;
        if automation.definition.is_some() {
            items.push(view(&viewer.desk, &edgar, &stream, &automation).await?);
        }
    }
    Ok(Json(Page { items, next }))
}

async fn save(
    editor: Editor,
    Given(edgar): Given<Edgar>,
    path: Path,
    Json(definition): Json<AutomationDefinition>,
) -> TaggedReply<AutomationView> {
    let (desk, stream) = (&editor.desk, stream_of(&editor.project, &path)?);
    definition.check()?;
    if let Some(target) = definition.target(&editor.project)
        && desk.node.views().state::<Session>(&target)?.definition.is_none()
    {
        let (kind, name) = (target.kind.as_str(), target.key);
        return Err(Refusal::not_found(format!("There is no {kind} named {name}. Create it first.")).into());
    }
    if let Some(trigger) = &definition.trigger {
        tickers(desk, &editor.project, trigger)?;
    }
    let command = Command::Save { definition: Box::new(definition), market_end: market_end(desk).await? };
    let automation = send(&editor, &stream, command).await?;
    Ok(tagged(view(desk, &edgar, &stream, &automation).await?))
}

async fn show(viewer: Viewer, Given(edgar): Given<Edgar>, path: Path) -> TaggedReply<AutomationView> {
    let stream = stream_of(&viewer.project, &path)?;
    Ok(tagged(view(&viewer.desk, &edgar, &stream, &load(&viewer.desk, &stream)?.state).await?))
}

async fn switch(
    editor: Editor,
    Given(edgar): Given<Edgar>,
    path: Path,
    Json(Switch { enabled }): Json<Switch>,
) -> TaggedReply<AutomationView> {
    let stream = stream_of(&editor.project, &path)?;
    let command =
        if enabled { Command::TurnOn { market_end: market_end(&editor.desk).await? } } else { Command::TurnOff };
    let automation = send(&editor, &stream, command).await?;
    Ok(tagged(view(&editor.desk, &edgar, &stream, &automation).await?))
}

async fn remove(editor: Editor, path: Path) -> Result<NoContent, Problem> {
    send(&editor, &stream_of(&editor.project, &path)?, Command::Remove).await?;
    Ok(NoContent)
}

/// Gives the receipt if the firing started or was queued, and otherwise refuses with its outcome as the code.
async fn run_now(editor: Editor, path: Path, _: Json<Empty>) -> Reply<ReceiptView> {
    let (views, stream, firing) = (editor.desk.node.views(), stream_of(&editor.project, &path)?, editor.new_id());
    send(&editor, &stream, Command::RunNow { firing }).await?;
    let decided = views.watch::<Automation>(&stream, |automation| automation.firing(firing).is_none_or(|it| it.queued));
    let slow = |_| Refusal::unavailable("The target has not answered yet. The receipts will show what it says.");
    tokio::time::timeout(RUN_WAIT, decided).await.map_err(slow)??;
    let filter = ReceiptFilter { firing: Some(firing), newest_first: true, limit: 1, ..ReceiptFilter::default() };
    let receipt = views.read(move |db| automation::receipts(db, &stream, &filter)).await?.pop();
    let receipt = receipt.ok_or_else(|| Refusal::not_found("The automation was removed meanwhile."))?;
    let code = match receipt.outcome {
        Outcome::Fired | Outcome::Queued => return Ok(Json(receipt)),
        Outcome::Busy => Code::Busy,
        Outcome::DailyCap => Code::DailyCap,
        Outcome::Off => Code::Off,
        Outcome::Duplicate => Code::Duplicate,
        Outcome::Late => Code::Late,
        Outcome::AccessLost => Code::AccessLost,
        Outcome::TargetGone => Code::TargetGone,
    };
    Err(Refusal::new(code, format!("No task was started. {}", receipt.detail.unwrap_or_default())).into())
}

async fn receipts(
    viewer: Viewer,
    path: Path,
    paging: Paging,
    Query(ReceiptQuery { outcome, ticker, newest_first }): Query<ReceiptQuery>,
) -> Reply<Page<ReceiptView>> {
    let stream = stream_of(&viewer.project, &path)?;
    definition_of(&stream, &load(&viewer.desk, &stream)?.state)?;
    let (cursor, limit) = (paging.cursor()?, paging.limit + 1);
    let filter = ReceiptFilter { outcome, ticker, newest_first, cursor, limit, ..ReceiptFilter::default() };
    let receipts = viewer.desk.node.views().read(move |db| automation::receipts(db, &stream, &filter)).await?;
    Ok(Json(paging.page(receipts, |receipt| receipt.position)))
}
