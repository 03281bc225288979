//! Keeps the log off a NATS server that would lose acknowledged records in a power cut.
//!
//! NATS tells its clients nothing of its sync setting. Only its HTTP monitor shows it.

use std::time::Duration;

use deskhand_client::Failure;
use deskhand_io::{Reach, http_client};
use deskhand_log::{Nats, OpenError};
use futures_util::future::join_all;
use serde::Deserialize;
use url::Url;

use super::{LogConfig, Sources, waiting::unopened};
use crate::check::CheckStatus;

/// As in `deploy/nats.conf`.
const MONITOR_PORT: u16 = 8222;
const MONITOR_TIMEOUT: Duration = Duration::from_secs(5);
const TURN_SYNC_ON: &str =
    "Set `sync_interval: always` in its jetstream block, as deploy/nats.conf does, and restart it";

enum Setting {
    EveryWrite,
    Delayed,
    /// With the reason.
    Unseen(String),
}

/// The part of the monitor's `/varz` that matters here.
#[derive(Deserialize)]
struct Varz {
    server_id: String,
    #[serde(default)]
    cluster: VarzCluster,
    jetstream: VarzJetStream,
}

#[derive(Default, Deserialize)]
struct VarzCluster {
    name: Option<String>,
}

#[derive(Deserialize)]
struct VarzJetStream {
    config: Option<VarzStore>,
}

#[derive(Deserialize)]
struct VarzStore {
    #[serde(default)]
    sync_always: bool,
}

/// To be passed before the log is opened or restored, so that a refusal leaves nothing behind in NATS.
pub async fn require(config: &LogConfig, sources: &Sources) -> Result<(), Failure> {
    let Some(options) = config.nats(sources)? else { return Ok(()) };
    let nats = Nats::connect(&options).await.map_err(unopened)?;
    if nats.copies().await.map_err(unopened)? > 1 {
        return Ok(());
    }
    match check_only_copy(&nats, config).await {
        (CheckStatus::Failed, detail) => Err(unopened(OpenError::Lasting(format!("{detail}.")))),
        _ => Ok(()),
    }
}

/// For `doctor`. It fails where a start would.
pub async fn check(nats: &Nats, config: &LogConfig) -> (CheckStatus, String) {
    if nats.replicas == 1 {
        return check_only_copy(nats, config).await;
    }
    let risk = "a power cut of most of its servers at once can lose records";
    match read_setting(nats, config).await {
        Setting::EveryWrite => (CheckStatus::Ok, "the NATS server that was asked syncs every write".into()),
        Setting::Delayed => (CheckStatus::Warning, format!("NATS syncs late, so {risk}. {TURN_SYNC_ON}")),
        Setting::Unseen(_) if config.vouch_for_sync => vouched(),
        Setting::Unseen(why) => (CheckStatus::Warning, format!("unless NATS syncs every write, {risk}, and {why}")),
    }
}

async fn check_only_copy(nats: &Nats, config: &LogConfig) -> (CheckStatus, String) {
    let is_cluster = nats.client.server_info().cluster.is_some();
    let unproven = match read_setting(nats, config).await {
        Setting::EveryWrite if !is_cluster => return (CheckStatus::Ok, "NATS syncs every write".into()),
        Setting::Delayed => {
            let cause = "NATS keeps one copy and acknowledges before it syncs, so a power cut would lose work";
            return (CheckStatus::Failed, format!("{cause}. {TURN_SYNC_ON}"));
        }
        _ if config.vouch_for_sync => return vouched(),
        Setting::Unseen(why) if !is_cluster => format!("{why}. Set monitor_url under [log] to its `http` address"),
        _ => "any server of the cluster may hold that copy. Give its streams 3 replicas".into(),
    };
    let detail = format!(
        "NATS keeps one copy, so it must sync every write, and that cannot be checked: {unproven}. \
         Or make sure that it has `sync_interval: always`, and set `vouch_for_sync = true` under [log]"
    );
    (CheckStatus::Failed, detail)
}

fn vouched() -> (CheckStatus, String) {
    (CheckStatus::Ok, "not checked: log.vouch_for_sync says that NATS syncs every write".into())
}

/// Of several answers the worst counts, and any answer counts for more than none.
async fn read_setting(nats: &Nats, config: &LogConfig) -> Setting {
    let monitors = match &config.monitor_url {
        Some(url) => vec![url.clone()],
        None => nats.hosts.iter().filter_map(|host| usual_monitor(host)).collect(),
    };
    let answers = join_all(monitors.iter().map(|monitor| ask(monitor, nats))).await;
    let weight = |setting: &Setting| match setting {
        Setting::Unseen(_) => 0,
        Setting::EveryWrite => 1,
        Setting::Delayed => 2,
    };
    answers.into_iter().max_by_key(weight).unwrap_or_else(|| Setting::Unseen("it has no known monitor".into()))
}

fn usual_monitor(host: &str) -> Option<Url> {
    let host = if host.contains(':') && !host.starts_with('[') { format!("[{host}]") } else { host.into() };
    format!("http://{host}:{MONITOR_PORT}").parse().ok()
}

async fn ask(monitor: &Url, nats: &Nats) -> Setting {
    // The rest of the address may hold a password.
    let unseen = |what: &str| Setting::Unseen(format!("{} {what}", monitor.origin().ascii_serialization()));
    let varz = async {
        let client = http_client(Reach::of(monitor)).timeout(MONITOR_TIMEOUT).no_proxy().build()?;
        let url = format!("{}/varz", monitor.as_str().trim_end_matches('/'));
        client.get(url).send().await?.error_for_status()?.json::<Varz>().await
    };
    let varz = match varz.await {
        Ok(varz) => varz,
        Err(error) if error.is_decode() || error.is_status() => return unseen("does not answer as a NATS monitor"),
        Err(_) => return unseen("does not answer"),
    };
    let server = nats.client.server_info();
    let is_in_use =
        varz.server_id == server.server_id || server.cluster.is_some() && varz.cluster.name == server.cluster;
    match varz.jetstream.config {
        _ if !is_in_use => unseen("is the monitor of another NATS server"),
        Some(VarzStore { sync_always: true }) => Setting::EveryWrite,
        Some(VarzStore { sync_always: false }) => Setting::Delayed,
        None => unseen("is the monitor of a server without JetStream"),
    }
}
