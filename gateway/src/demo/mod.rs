//! `deskhand demo`: a trigger fires, a team publishes a note, and its reader learns when it stops being true.

mod cast;
mod display;
mod drafts;
mod prices;
mod reader;
mod sample;
mod script;
mod stand_in;
mod team;
mod trigger;

use std::{io::IsTerminal, path::PathBuf, time::Duration};

use chrono::NaiveDate;
use deskhand_client::{
    Client, Failure, OrFail,
    api::{Empty, notes::NoteView, people::SignInLink},
    cli::{Context, output::text},
};
use deskhand_events::{Name, market::Ticker, task::State};
use deskhand_projections::{automation::ReceiptView, sessions::SessionView};
use futures_util::StreamExt;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use self::{display::Display, prices::Prices, stand_in::StandIn};
use crate::{
    config::Config,
    data::Sources,
    serve::{self, Server, Signals},
};

/// How long the stand-in takes over a reply when someone is watching.
const PACE: Duration = Duration::from_millis(900);

#[derive(clap::Args)]
pub struct Options {
    /// Write about this company, from its real filings. It needs DESKHAND_SEC_CONTACT
    #[arg(long)]
    ticker: Option<Ticker>,
    /// Take its last annual report by this day [default: the one before its newest]
    #[arg(long, value_name = "DAY", requires = "ticker", conflicts_with = "prices")]
    as_of: Option<NaiveDate>,
    /// Write about a move in this price file instead
    #[arg(long, value_name = "FILE", requires = "ticker")]
    prices: Option<PathBuf>,
    /// Import this file first, such as daily bars with the official closes
    #[arg(long, value_name = "FILE", requires = "prices")]
    history: Option<PathBuf>,
    /// The address to serve the API and the console on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: String,
    #[command(flatten)]
    sources: Sources,
    /// Exit after the team's task, as it does when the output is not a terminal
    #[arg(long, conflicts_with = "stay")]
    exit: bool,
    /// Stay up until Ctrl-C, as it does on a terminal
    #[arg(long)]
    stay: bool,
}

/// The running server, as the demo uses it: through the API, in one project.
struct Stage {
    client: Client,
    project: Name,
    display: Display,
}

pub async fn run(options: Options, context: &Context) -> Result<(), Failure> {
    crate::logging::start("warn");
    let mut signals = Signals::listen()?;
    let display = Display::new(context.output);
    let ticker = options.ticker.map_or_else(|| sample::TICKER.parse().or_fail("No ticker"), Ok)?;
    let prices =
        options.prices.as_deref().map(|file| Prices::read(ticker, file, options.history.as_deref())).transpose()?;
    let stand_in = StandIn::start(if display.is_live() { PACE } else { Duration::ZERO })?;

    // The configured feeds, chat links and mail stay off, so that sample work reaches nobody.
    let Config { models, log, .. } = Config::load(options.sources.config.as_deref())?;
    let mut config = Config { models, log, ..Config::default() };
    let model = config.models.get("default").map(|model| model.model.clone());
    config.models.insert(Name::fixed(stand_in::MODEL), stand_in.config());
    config.http.allow_private.push(stand_in.address.clone());
    if options.ticker.is_none() {
        config.feeds = stand_in.feeds()?;
    }

    let folder = tempfile::Builder::new().prefix("deskhand-demo-").tempdir().or_fail("No temporary folder")?;
    let (listen, sources) = (options.listen.clone(), options.sources.clone());
    let serve = serve::Options { listen, sources, esdb_listen: None, test_clock: None };
    let server = Server::start(&serve, folder.path(), config).await?;
    let show = async {
        let stage = Stage::set(&server, display).await?;
        introduce(&stage.display, &server, &options, model.as_deref());
        cast::hire_team(&stage, if model.is_some() { "default" } else { stand_in::MODEL }).await?;
        reader::subscribe(&stage, &stand_in).await?;
        let receipt = match &prices {
            Some(prices) => prices.replay_until_fired(&stage, &server.desk.node).await?,
            None => trigger::replay_report(&stage, &server.desk.node, ticker, options.as_of).await?,
        };
        let mut result = perform(&stage, &stand_in, &receipt, options.ticker.is_none()).await?;
        result["scripted"] = model.is_none().into();
        cast::leave_work_open(&stage, ticker.as_str(), &stand_in.url("outbox")).await?;
        let stays = options.stay || (!options.exit && std::io::stdout().is_terminal());
        if stays {
            let link: SignInLink = stage.client.post("/v1/sign-in-links", &Empty {}).await?.read()?;
            result["sign_in"] = link.url.into();
            result["data"] = json!(folder.path());
        }
        conclude(&stage, &result);
        if context.output.json {
            context.output.line(&result, "");
        }
        if stays { std::future::pending().await } else { Ok(()) }
    };
    let outcome = tokio::select! {
        outcome = show => outcome,
        () = signals.next() => Ok(()),
    };
    server.stop().await;
    stand_in.stop().await;
    outcome
}

fn introduce(display: &Display, server: &Server, options: &Options, model: Option<&str>) {
    display.heading("Deskhand demo");
    let log =
        if server.desk.data.nats().is_some() { "NATS JetStream" } else { "an embedded log in a temporary folder" };
    display.field("Server", &format!("{}, on {log}", server.local_url));
    match model {
        Some(model) => display.field("Model", &format!("{model}, as configured. Its calls are real.")),
        None => display.caveat(
            "Model",
            "A scripted stand-in, not a model. It is served over HTTP, and works from the tools' real results. \
             Set ANTHROPIC_API_KEY or OPENAI_API_KEY to use a real one.",
        ),
    }
    match (&options.prices, options.ticker) {
        (Some(file), _) => display.field("Prices", &file.display().to_string()),
        (None, Some(ticker)) => display.field("Filings", &format!("Those of {ticker}, from EDGAR.")),
        (None, None) => display.caveat(
            "Filings",
            "Made up, for a company that does not exist, and served by a stand-in for EDGAR. --ticker T takes real ones.",
        ),
    }
}

/// The main job. Gives the firing's receipt, the task's last bar, and the note as it was published and as it stands.
async fn perform(stage: &Stage, stand_in: &StandIn, receipt: &ReceiptView, is_sample: bool) -> Result<Value, Failure> {
    let bar = team::follow(stage, receipt.task.unwrap_or_default()).await?;
    if bar.state != State::Done {
        let why = bar.pause_detail.or(bar.summary).unwrap_or_default();
        return Err(Failure::new(format!("The team's task did not finish: {}. {why}", bar.label)));
    }
    let note = reader::receives(stage, stand_in).await?;
    // A real model's note may not rest on what is restated.
    if is_sample && note.figures.iter().any(|figure| figure.formula.contains("fact(")) {
        reader::is_told_of_restatement(stage, stand_in).await?;
    } else {
        reader::learns_what_has_changed(stage, stand_in, note.id).await?;
    }
    let standing: NoteView = stage.client.read(&stage.path(&format!("notes/{}", note.id))).await?;
    Ok(json!({"project": stage.project, "receipt": receipt, "task": bar, "note": note.text, "published": standing}))
}

fn conclude(Stage { display, project, .. }: &Stage, result: &Value) {
    let Some(link) = result["sign_in"].as_str() else {
        return display.heading("Done. With --stay, the demo stays up and links to the console.");
    };
    display.heading("Your turn");
    display.field("Notes", "Open the note, and click a figure to see its place in the filing.");
    display.field("Waiting", "A card to approve, a choice to make, a plan and a workflow's review, all scripted.");
    display.literal("Console", link);
    display.literal("Commands", &format!("deskhand --data {} -p {project} task list", text(&result["data"])));
    display.field("Ctrl-C", "Stops the demo and deletes its folder.");
}

impl Stage {
    /// Takes the first project without agents, because a log on NATS outlives the demo that filled it.
    async fn set(server: &Server, display: Display) -> Result<Self, Failure> {
        let client = Client::new(&server.local_url, &server.owner_token)?;
        let mut stage = Self { client, project: Name::fixed(deskhand_events::project::DEFAULT), display };
        for number in 2.. {
            if stage.client.list::<SessionView>(&stage.path("agents"), Some(1)).await?.is_empty() {
                break;
            }
            stage.project = format!("demo-{number}").parse().or_fail("No name for a project")?;
            stage.client.put::<IgnoredAny>(&format!("/v1/projects/{}", stage.project), &Empty {}).await?;
        }
        Ok(stage)
    }

    fn path(&self, rest: &str) -> String {
        format!("/v1/projects/{}/{rest}", self.project)
    }

    async fn put(&self, rest: &str, body: Value) -> Result<(), Failure> {
        self.client.put::<IgnoredAny>(&self.path(rest), &body).await.map(drop)
    }

    async fn post<T: DeserializeOwned>(&self, rest: &str, body: Value) -> Result<T, Failure> {
        self.client.post(&self.path(rest), &body).await?.read()
    }

    /// Reads `path` after each event of the project, until it satisfies `holds`.
    async fn when<T: DeserializeOwned>(&self, path: &str, holds: impl Fn(T) -> bool) -> Result<(), Failure> {
        let events = self.client.events(&format!("/v1/events?project={}&text=false", self.project)).await?;
        let mut events = events.ready_chunks(usize::from(u8::MAX));
        while !holds(self.client.read(path).await?) {
            events.next().await.ok_or_else(|| Failure::new("The event stream ended."))?;
        }
        Ok(())
    }
}
