//! Starts and stops the server, and is the one place where its parts meet.

pub mod bootstrap;
mod research;

use std::{
    io::ErrorKind,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::Path,
    sync::Arc,
    time::Duration,
};

use actix_web::dev::ServerHandle;
use deskhand_actors::{Node, Parts, ViewedFiles, desk::TaskStart, notebook};
use deskhand_client::{
    Failure, OrFail,
    cli::Context,
    local::{DEFAULT_ADDRESS, URL_FILE},
};
use deskhand_events::Time;
use deskhand_io::Clock;
use deskhand_market::Market;
use deskhand_models::Models;
use deskhand_projections::Views;
use deskhand_research::search::Search;
use deskhand_tools::{Files, Toolbox};
use serde_json::json;
use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    sync::Semaphore,
};
use tokio_util::sync::CancellationToken;

use self::research::Research;
use crate::{
    access::{Desk, Shared},
    audit, backups,
    check::Patients,
    config::Config,
    console,
    data::{Data, Sources},
    doctor, erasure, esdb,
    folder::Folder,
    http, logging, market, notes, notices,
    routing::{self, Api, Rates, Router},
    slack, sso, traces,
};

const VIEWS_FILE: &str = "views.sqlite";

#[derive(Clone, clap::Args)]
pub struct Options {
    /// The address to serve HTTP on. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    pub listen: String,
    #[command(flatten)]
    pub sources: Sources,
    /// Also serve EventStoreDB's gRPC protocol, read-only, on this address
    #[arg(long, value_name = "ADDR")]
    pub esdb_listen: Option<SocketAddr>,
    /// For tests: let the owner move the server's clock with POST /v1/clock, and start it at this RFC 3339 time
    #[arg(long, value_name = "START")]
    pub test_clock: Option<Option<Time>>,
}

/// A server that is taking requests.
pub struct Server {
    pub desk: Desk,
    /// Where this machine reaches it.
    pub local_url: String,
    pub owner_token: String,
    folder: Folder,
    grace: Duration,
    http: ServerHandle,
}

/// `deskhand serve`
pub async fn run(options: Options, context: &Context) -> Result<(), Failure> {
    logging::start("info");
    let mut signals = Signals::listen()?;
    let config = Config::load(options.sources.config.as_deref())?;
    let server = tokio::select! {
        server = Server::start(&options, &context.data, config) => server?,
        () = signals.next() => return Ok(()),
    };
    let url = &server.local_url;
    if url.strip_prefix("http://") == Some(DEFAULT_ADDRESS)
        && let Err(error) = server.folder.link_as_default()
    {
        tracing::info!("commands run in other folders will need --data: {error}");
    }
    context.output.line(&json!({ "url": url }), format_args!("Deskhand is listening on {url}"));
    signals.next().await;
    tokio::select! {
        () = server.stop() => Ok(()),
        () = signals.next() => Err(Failure::new("Stopped at once. The next start settles what was in flight.")),
    }
}

impl Server {
    pub async fn start(options: &Options, data_folder: &Path, config: Config) -> Result<Self, Failure> {
        if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
            tracing::warn!("the limit on open files stays as it is: {error}");
        }
        let models = Models::new(config.models.clone()).or_fail("The configuration cannot be used")?;
        if config.models.is_empty() {
            tracing::warn!("no model is configured: set ANTHROPIC_API_KEY or OPENAI_API_KEY, or pass --config");
        }
        let folder = Folder::lock(data_folder)?;
        let (listener, local_url) = bind(&options.listen)?;
        let clock = Clock::default();
        if let Some(Some(start)) = options.test_clock {
            clock.set(start);
        }

        let url = config.server.public_url.clone().unwrap_or_else(|| local_url.clone());
        let data = Data::open(&folder, &options.sources, &config.log, &config.cluster, &url, config.variables_in_use())
            .await?;
        let views = Views::open(folder.path().join(VIEWS_FILE), data.log()).await?;
        data.once_available(async || views.caught_up().await).await?;
        let market = data.once_available(async || Market::open(folder.path(), data.nats()).await).await;
        let market = market.or_fail("The market data cannot be opened")?;
        let market = market.on(data.log().disk().clone());
        let toolbox = open_toolbox(&folder, &data, &views, &config, &models).await?;
        let node =
            Node::start(Parts { log: data.log(), views, market, clock, models, toolbox, placement: data.placement() });
        let research = research::open(&node, &folder, &config)?;
        node.toolbox().add(notebook::kit(&node).with::<TaskStart>(node.clone()));

        let watchers = Arc::new(Semaphore::new(config.server.max_watchers.get() as usize));
        let desk = Desk::new(Shared { node, url, stopping: CancellationToken::new(), watchers, data });
        desk.data.start(&desk.node, desk.stopping.clone()).await?;
        let owner_token = desk.data.once_available(async || bootstrap::run(&desk, &folder).await).await?;
        let (grace, max_requests) = (config.server.grace, config.server.max_requests.get() as usize);
        let api = start_faces(&desk, options, &folder, config, research).await?;
        folder.save(URL_FILE, &local_url)?;
        let http =
            routing::listen(Router::new(desk.clone(), api, max_requests), listener).or_fail("HTTP cannot be served")?;
        Ok(Self { desk, local_url, owner_token, folder, grace, http })
    }

    /// Starts no more steps, lets those in flight settle, and hands this node's projects over.
    pub async fn stop(self) {
        let Self { desk, grace, http, folder: _locked, .. } = self;
        tracing::info!("shutting down");
        desk.stopping.cancel();
        desk.node.drain(grace).await;
        http.stop(true).await;
        desk.data.stop(&desk.node).await;
        desk.node.views().close().await;
    }
}

/// Starts what each face runs in the background, and gives their routes.
async fn start_faces(
    desk: &Desk,
    options: &Options,
    folder: &Folder,
    config: Config,
    research: Research,
) -> Result<Api, Failure> {
    market::start(desk, &config.market, &config.feeds, research.sources.edgar(), &config.automations).await?;
    research.press.start(desk, config.feeds.filings_every());
    let slack = config.slack.map(|config| slack::start(desk, &config)).transpose()?;
    let notices = notices::start(desk, config.notices, slack.clone().map(|slack| slack as _))?;
    if let Some(address) = options.esdb_listen {
        esdb::start(address, desk, &config.esdb).await?;
    }

    let core = doctor::Core { desk: desk.clone(), log: config.log };
    let automations = market::Automations { desk: desk.clone(), edgar: research.sources.edgar().clone() };
    let mut patients = Patients(vec![Arc::new(core), Arc::new(desk.node.market().clone()), Arc::new(automations)]);
    let mut api = routes();
    patients.0.extend(slack.clone().map(|slack| slack as _));
    api.give::<Option<Arc<slack::Slack>>>(slack);
    patients.0.push(notices.clone());
    api.give::<notices::Notices>(notices);
    let search = Arc::new(research.search);
    let eraser = erasure::start(desk, folder, search.clone(), options.test_clock.is_some());
    patients.0.push(eraser.clone());
    api.give::<erasure::Eraser>(eraser);
    let sso = sso::start(desk, config.sso)?;
    patients.0.extend(sso.clone().map(|sso| sso as _));
    api.give::<Option<Arc<sso::Sso>>>(sso);
    patients.0.extend(config.backups.map(|config| backups::start(desk, config)).transpose()?.map(|it| it as _));
    patients.0.extend(config.traces.map(|collector| traces::start(desk, collector)).transpose()?.map(|it| it as _));
    api.give(patients);
    api.give(Rates::new(config.server.requests_per_second, config.server.sign_ins_per_minute));
    api.give::<deskhand_market::edgar::Edgar>(research.sources.edgar().clone());
    api.give(research.sources);
    api.give::<Search>(search);
    api.give(research.figures);
    api.give(research.press);
    api.give(http::Settings { has_test_clock: options.test_clock.is_some(), posters: config.market.posters });
    Ok(api)
}

pub fn routes() -> Api {
    let mut api = Api::default();
    http::routes(&mut api);
    api.area("Notes", notes::routes);
    api.area("People", sso::routes);
    api.area("Erasure", erasure::routes);
    api.area("Audit", audit::routes);
    api.area("Notices", notices::routes);
    api.area("Slack", slack::routes);
    api.area("Console", console::routes);
    api
}

async fn open_toolbox(
    folder: &Folder,
    data: &Data,
    views: &Views,
    config: &Config,
    models: &Models,
) -> Result<Toolbox, Failure> {
    let files = Files::open(folder.path(), views.log().clone(), ViewedFiles(views.clone()))
        .or_fail("The data folder cannot be opened")?;
    let secrets =
        models.secrets().map(str::to_owned).chain(config.secrets()).chain(deskhand_client::local::given_owner_token()?);
    let secrets = secrets.map(Into::into).collect();
    Toolbox::start(&config.tools(&data.store), files, secrets).await.or_fail("The configuration cannot be used")
}

fn bind(address: &str) -> Result<(TcpListener, String), Failure> {
    let listener = TcpListener::bind(address).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => format!("The address {address} is already in use. Choose another port with --listen."),
        _ => format!("Cannot listen on {address}: {error}. Give --listen an address such as {DEFAULT_ADDRESS}."),
    });
    let listener = listener.map_err(Failure::Failed)?;
    let mut local = listener.local_addr().or_fail("The listener has no address")?;
    if local.ip().is_unspecified() {
        local.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    Ok((listener, format!("http://{local}")))
}

/// SIGTERM and Ctrl-C.
pub struct Signals([Signal; 2]);

impl Signals {
    pub fn listen() -> Result<Self, Failure> {
        let listen = |kind| signal(kind).or_fail("Signals cannot be handled");
        Ok(Self([listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?]))
    }

    pub async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}
