//! Live feeds, against loopback servers that play replies and faults.

mod made_up;
mod recorded;
pub mod stand_ins;

use deskhand_tests::*;
use stand_ins::Outlet;
use tokio::net::TcpListener;

const KEY: &str = "key-for-tests-0123456789";

/// Starts the clock at `now`, and has the last feed in `config` wait only a moment between rounds.
fn with_feed(setup: Setup, now: &str, config: String) -> Setup {
    let setup = setup.flags(&["--test-clock", now]).config(config + "\nevery = \"60ms\"");
    setup.env("MASSIVE_API_KEY", KEY).env("APCA_API_KEY_ID", "key-id").env("APCA_API_SECRET_KEY", KEY)
}

fn polled(vendor: &str, outlet: &Outlet, data: &[&str]) -> String {
    format!("[feeds.{vendor}]\nbase_url = \"{}\"\ndata = {data:?}\nrequests_per_minute = 60000", outlet.stub.url(""))
}

async fn streamed(vendor: &str, outlet: &Outlet, data: &str) -> (String, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    (format!("{}\nsocket_url = \"ws://{}\"", polled(vendor, outlet, &[data]), listener.local_addr().unwrap()), listener)
}

fn edgar(outlet: &Outlet) -> String {
    format!("[feeds.edgar]\nuser_agent = \"Desk owner@example.com\"\nbase_url = \"{}\"", outlet.stub.url(""))
}

fn rss(outlet: &Outlet, ticker: &str, name: &str) -> String {
    format!("[feeds.names]\n{ticker} = [{name:?}]\n[feeds.rss.finance]\nurl = \"{}\"", outlet.stub.url("/finance"))
}

async fn listed(server: &Server, path: &str, count: usize) -> Vec<Value> {
    let list = server.get_when(path, |list| list["items"].as_array().is_some_and(|items| items.len() >= count)).await;
    assert_eq!(list["items"].as_array().unwrap().len(), count, "{list}");
    list["items"].as_array().unwrap().clone()
}

/// Waits for exactly `count` events of this type, and gives them newest first.
async fn events(server: &Server, kind: &str, count: usize) -> Vec<Value> {
    let items = listed(server, &format!("/v1/market/events?type={kind}"), count).await;
    items.iter().map(|item| item["event"].clone()).collect()
}

#[track_caller]
fn assert_has(event: &Value, fields: Value) {
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(&event[name], value, "{name} of {event}");
    }
}

#[tokio::test]
async fn a_feed_that_cannot_work_stops_the_start_with_the_remedy() {
    let outlet = Outlet::start();
    let base = format!("base_url = \"{}\"", outlet.stub.url(""));
    for (config, remedy) in [
        (format!("[feeds.edgar]\n{base}\nuser_agent = \"Desk\""), "e-mail address"),
        (format!("[feeds.massive]\n{base}\napi_key_env = \"DESKHAND_TEST_UNSET\""), "needs its key"),
    ] {
        let failure = Setup::default().sqlite().config(config).fails().await;
        assert!(failure.stderr.contains(remedy), "{}", failure.stderr);
    }
}
