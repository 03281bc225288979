//! `deskhand demo`: prices fire a trigger, and a team writes a note, on the real system.

mod cast;
mod display;
mod prices;
mod sample;
mod script;
mod stand_in;
mod team;

use std::{io::IsTerminal, path::PathBuf, time::Duration};

use deskhand_client::{
    Client, Failure, OrFail,
    api::{Empty, people::SignInLink},
    cli::{Context, output::text},
};
use deskhand_events::{Name, market::Ticker, task::State};
use deskhand_projections::sessions::SessionView;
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
    /// Replay this price file, in place of generated prices
    #[arg(long, value_name = "FILE", requires = "ticker")]
    prices: Option<PathBuf>,
    /// The ticker that the file is about
    #[arg(long, requires = "prices")]
    ticker: Option<Ticker>,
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
    let prices = Prices::read(&options)?;
    let stand_in = StandIn::start(if display.is_live() { PACE } else { Duration::ZERO })?;

    // Feeds, chat links and notices stay off, so that sample work reaches nobody.
    let Config { models, log, .. } = Config::load(options.sources.config.as_deref())?;
    let mut config = Config { models, log, ..Config::default() };
    let model = config.models.get("default").map(|model| model.model.clone());
    config.models.insert(Name::fixed(stand_in::MODEL), stand_in.config());
    config.http.allow_private.push(stand_in.address.clone());

    let folder = tempfile::Builder::new().prefix("deskhand-demo-").tempdir().or_fail("No temporary folder")?;
    let (listen, sources) = (options.listen.clone(), options.sources.clone());
    let serve = serve::Options { listen, sources, esdb_listen: None, test_clock: None };
    let server = Server::start(&serve, folder.path(), config).await?;
    let show = async {
        let stage = Stage::set(&server, display).await?;
        introduce(&stage.display, &server, &options, model.as_deref());
        let mut result = perform(&stage, &server, &prices, model.is_some()).await?;
        cast::leave_work_open(&stage, prices.ticker.as_str(), &format!("http://{}/outbox", stand_in.address)).await?;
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
            "A scripted stand-in, not a model. It is served over HTTP, and takes its figures from the tools' real \
             results. Set ANTHROPIC_API_KEY or OPENAI_API_KEY to use a real one.",
        ),
    }
    match &options.prices {
        Some(file) => display.field("Prices", &file.display().to_string()),
        None => display.caveat(
            "Prices",
            "Generated sample prices and news, for a company that does not exist. --prices FILE --ticker T takes real ones.",
        ),
    }
}

/// The main job. Gives the firing's receipt, the task's last bar and the note.
async fn perform(stage: &Stage, server: &Server, prices: &Prices, has_model: bool) -> Result<Value, Failure> {
    cast::hire_team(stage, if has_model { "default" } else { stand_in::MODEL }).await?;
    let receipt = prices.replay_until_fired(stage, &server.desk.node).await?;
    let bar = team::follow(stage, receipt.task.unwrap_or_default()).await?;
    if bar.state != State::Done {
        let why = bar.pause_detail.or(bar.summary).unwrap_or_default();
        return Err(Failure::new(format!("The team's task did not finish: {}. {why}", bar.label)));
    }
    let path = cast::note_path(prices.ticker.as_str());
    let note = match stage.client.download(&stage.path(&format!("files/{path}"))).await {
        Ok(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
        Err(failure) if failure.code() == "not_found" => None,
        Err(failure) => return Err(failure),
    };
    stage.display.heading(&path);
    stage.display.quote(note.as_deref().unwrap_or("The team finished without writing this file."));
    Ok(json!({"project": stage.project, "scripted": !has_model, "receipt": receipt, "task": bar, "note": note}))
}

fn conclude(Stage { display, project, .. }: &Stage, result: &Value) {
    let Some(link) = result["sign_in"].as_str() else {
        return display.heading("Done. With --stay, the demo stays up and links to the console.");
    };
    display.heading("Your turn");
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
