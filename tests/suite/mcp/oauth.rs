//! Servers that ask for OAuth, against the official SDK's.

use deskhand_tests::*;

use super::{free_port, listening, offered};
use crate::tools::{Workbench, has, python};

async fn start(mode: &str, oauth: &str) -> (tokio::process::Child, Workbench) {
    let (port, mut vendor) = (free_port(), python("oauth_mcp_server.py"));
    vendor.args([&port, mode]);
    let vendor = listening(vendor, &port).await;
    let config = format!("[mcp.vendor]\nurl = 'http://127.0.0.1:{port}/mcp'\n[mcp.vendor.oauth]\n{oauth}");
    let setup = |setup: Setup| setup.config(config).env("VENDOR_SECRET", "sample-secret");
    (vendor, Workbench::start(json!({"tools": {"vendor__*": "allow"}}), setup).await)
}

#[tokio::test]
async fn the_owner_signs_in_once_and_tokens_are_renewed_hidden_and_kept_through_a_restart() {
    let (_vendor, mut bench) = start("person", "").await;
    has(&bench.server.cli(&["doctor"]).await.stdout, "deskhand mcp-sign-in vendor");
    let page = bench.server.cli(&["mcp-sign-in", "vendor"]).await.ok();
    let back = Answer::to(client().get(page.trim())).await.headers["location"].to_str().unwrap().to_owned();
    has(&Answer::to(client().get(back.replace("state=", "state=x"))).await.text, "used or expired");
    has(&Answer::to(client().get(&back)).await.text, "is signed in to vendor");
    has(&Answer::to(client().get(&back)).await.text, "used or expired");

    offered(&bench, "vendor__echo").await;
    has(&bench.call("vendor__echo", json!({})).await, "token: [secret]");
    bench.call("vendor__expire", json!({})).await;
    has(&bench.call("vendor__echo", json!({})).await, "token: [secret]");
    bench.server.restart().await;
    offered(&bench, "vendor__echo").await;
    has(&bench.call("vendor__expire", json!({"for_good": true})).await, "expired");
    has(&bench.call("vendor__echo", json!({})).await, "nothing was done");
}

#[tokio::test]
async fn client_credentials_need_nobody() {
    let (_vendor, bench) =
        start("machine", "client_credentials = true\nclient_id = 'desk'\nclient_secret_env = 'VENDOR_SECRET'").await;
    offered(&bench, "vendor__echo").await;
    bench.call("vendor__expire", json!({"for_good": true})).await;
    has(&bench.call("vendor__echo", json!({})).await, "token: [secret]");
}
