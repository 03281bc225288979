//! Single sign-on against `oidc-provider`, and the limits on rates. The console's tests have the rest, in a browser.

use std::collections::BTreeMap;

use deskhand_tests::*;

use crate::{
    mcp::{free_port, listening},
    notices::advance,
    tools::{has, installed, lacks},
};

pub struct Issuer {
    url: String,
    process: tokio::process::Child,
}

impl Issuer {
    pub async fn start() -> Self {
        let (port, mut node) = (free_port(), std::process::Command::new("node"));
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/clients/oidc_provider.mjs"));
        node.arg(installed("node/node_modules/oidc-provider")).arg(&port);
        Self { url: format!("http://127.0.0.1:{port}"), process: listening(node, &port).await }
    }

    pub fn add_to(&self, setup: Setup) -> Setup {
        let config = format!(
            "[sso]\nissuer = '{}'\nclient_id = 'deskhand'\nclient_secret_env = 'SSO_SECRET'\nparameters = {{ prompt = 'consent' }}\n\
             groups = {{ research = {{ default = 'editor' }}, readers = {{ default = 'viewer' }} }}",
            self.url
        );
        setup.config(config).env("SSO_SECRET", "sample-client-secret")
    }

    pub async fn set(&self, change: Value) {
        assert_eq!(Answer::to(client().put(format!("{}/control", self.url)).json(&change)).await.status, 200);
    }

    /// Follows every redirect, as a browser would, and gives the session.
    pub async fn sign_in(&self, server: &Server, name: &str) -> Api {
        let accounts = json!({"1": {"preferred_username": name, "groups": ["readers", "research"]}});
        self.set(json!({"redirect": format!("{}/sso/callback", server.url()), "accounts": accounts})).await;
        let (mut place, mut cookies) = (format!("{}/sso", server.url()), BTreeMap::<String, String>::new());
        while !cookies.contains_key("deskhand_session") {
            let sent = Vec::from_iter(cookies.iter().map(|(name, value)| format!("{name}={value}"))).join("; ");
            let answer = Answer::to(client().get(&place).header("cookie", sent)).await;
            let set = answer
                .headers
                .get_all("set-cookie")
                .iter()
                .filter_map(|it| it.to_str().ok()?.split(';').next()?.split_once('='));
            cookies.extend(set.map(|(name, value)| (name.into(), value.into())));
            place = match answer
                .headers
                .get("location")
                .unwrap_or_else(|| panic!("{place}: {}", answer.text))
                .to_str()
                .unwrap()
            {
                page if page.starts_with("/interaction") => format!("{}{page}?account=1", self.url),
                page if page.starts_with("/?") => panic!("sent to {page}"),
                page => page.into(),
            };
        }
        server.with_token(&cookies["deskhand_session"])
    }
}

async fn loses_access(server: &Server, person: &Api, minutes: &str) {
    eventually("access to end", async || {
        advance(server, minutes).await;
        (person.get("/v1/me").await.status == 401).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_taken_name_is_never_handed_over_and_access_outlasts_a_silent_provider_by_an_hour() {
    let mut issuer = Issuer::start().await;
    let server = issuer.add_to(Setup::default()).flags(&["--test-clock"]).start().await;
    let session = issuer.sign_in(&server, "Owner@example.com").await;
    let me = session.get("/v1/me").await.ok();
    assert_eq!(
        (&me["name"], &me["owner"], &me["projects"][0]["role"]),
        (&json!("owner-2"), &json!(false), &json!("editor"))
    );
    server.put("members/owner-2", json!({"role": "admin"})).await.refused(403, "forbidden");
    has(&server.cli(&["doctor"]).await.stdout, "the provider answers");
    lacks(&server.get("/v1/backup").await.text, "sample-client-secret");

    let lasting = server.post("/v1/people/owner-2/tokens", json!({})).await.ok();
    let lasting = server.with_token(lasting["token"].as_str().unwrap());
    issuer.process.kill().await.unwrap();
    advance(&server, "6m").await;
    until("a renewal to fail", || server.output().contains("a session was not renewed")).await;
    lasting.get("/v1/me").await.ok();
    loses_access(&server, &lasting, "20m").await;
    assert_eq!(session.get("/v1/me").await.status, 401);
}

#[tokio::test]
async fn taking_single_sign_on_out_of_the_configuration_ends_its_access() {
    let issuer = Issuer::start().await;
    let plain = Setup::default().flags(&["--test-clock"]);
    let mut server = issuer.add_to(plain.clone().sqlite()).start().await;
    let session = issuer.sign_in(&server, "analyst").await;
    server.setup = plain.sqlite().config("");
    server.restart().await;
    loses_access(&server, &server.with_token(&session.token), "1s").await;
}

#[tokio::test]
async fn a_token_and_an_address_each_have_a_rate_and_stop_has_none() {
    let model = Provider::script([stall()]);
    let server =
        Server::with(&model).config("[server]\nrequests_per_second = 1\nsign_ins_per_minute = 1").start().await;
    let editor = server.person("editor", "editor").await;
    server.agent("analyst", json!({})).await;
    let task = editor.give("agents/analyst", json!({"goal": "Wait."})).await;
    eventually("the token to be refused", async || (editor.get("/v1/me").await.status == 429).then_some(())).await;
    assert_eq!(task.press("stop").await.ok()["state"], "stopped");
    server.get("/v1/me").await.ok();

    let guess = async |from: &str| {
        Answer::to(client().get(format!("{}/sign-in/guess", server.url())).header("x-forwarded-for", from)).await.status
    };
    assert_eq!(
        [guess("192.0.2.1").await, guess("192.0.2.9, 192.0.2.1").await, guess("192.0.2.2").await],
        [401, 429, 401]
    );
}
