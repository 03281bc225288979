//! A reader gets the whole note, and only the notes that they asked for.

use deskhand_tests::slack::{CHANNEL, Slack};

use super::*;
use crate::{notices::email::MailServer, slack::sdk::check_all, tools::certificate};

const CHART: &str = r#"{{ chart("ACME", "revenue", "FY2023, FY2024") }}"#;

#[tokio::test]
async fn mail_goes_through_starttls_and_a_login_as_text_and_as_html() {
    let (folder, edgar) = (certificate().await, acme());
    let (mut mail, config) = MailServer::guarded(folder.path()).await;
    let setup = press(&edgar, Setup::default()).config(config).env("SMTP_PASSWORD", "a-password");
    let server = setup.env("SSL_CERT_FILE", folder.path().join("cert.pem").to_str().unwrap()).start().await;
    let subscribe = "notice subscribe --email reader@example.com --topics note_published --for-project";
    server.cli(&Vec::from_iter(subscribe.split(' '))).await.ok();
    let long = "A long paragraph. ".repeat(200);
    publish(&server, "Größe <b>\r\nBcc: other@example.com", &format!("{long}\n\n{CHART}\n\n{DRAFT}")).await;

    let message = mail.next().await;
    assert_eq!(message["headers"]["subject"], "Größe <b> Bcc: other@example.com");
    assert_eq!(message["recipients"], json!(["reader@example.com"]));
    for part in [text(&message["body"]), text(&message["html"])] {
        [long.trim(), "$1,250 million", "Revenue, FY2024", NEW].iter().for_each(|words| has(part, words));
        lacks(part, "Open it in Deskhand");
    }
    has(text(&message["html"]), "Größe &lt;b&gt;");
}

#[tokio::test]
async fn slack_gets_all_of_a_long_note_within_its_limits_and_pings_nobody() {
    let (slack, edgar, model) = (Slack::start().await, acme(), Provider::script([]));
    let server = press(&edgar, slack.setup(&model, "http")).start().await;
    server.cli(&["notice", "subscribe", "--slack-channel", CHANNEL, "--for-project"]).await.ok();
    let paragraphs = String::from_iter((0..120).map(|number| format!("Part {number}. {}\n\n", "Words. ".repeat(60))));
    publish(&server, "Anvils @channel", &format!("{DRAFT}\n\n{CHART}\n\n{paragraphs}")).await;
    slack.shows("none was typed").await;
    assert!((0..120).all(|number| slack.showing(&format!("Part {number}.")).len() == 1));
    assert_eq!(slack.top_level().len(), 1);
    check_all(&slack);
}

#[tokio::test]
async fn a_subscription_is_narrowed_to_a_watchlist_or_an_automation_and_a_quiet_task_disturbs_nobody() {
    let model = Provider::script([finish("Nothing changed."), draft_and_publish("Ore is dear."), finish("Published.")]);
    let (edgar, sink) = (acme(), Sink::start());
    let server = press(&edgar, Server::with(&model)).allow(&sink).start().await;
    server.agent("analyst", json!({})).await;
    server.put("watchlists/anvils", json!({ "tickers": ["ACME"] })).await.ok();
    let daily = json!({ "agent": "analyst", "goal": "Look.", "schedule": { "every": "24h" } });
    server.put("automations/daily", daily).await.ok();
    for (field, name) in [("watchlist", "anvils"), ("automation", "daily")] {
        subscribe(
            &server,
            json!({ "to": hook(&sink, &format!("/{name}")), "topics": ["note_published"], field: name }),
        )
        .await;
    }
    for _ in 0..2 {
        server.task(&server.post("automations/daily/run", json!({})).await.ok()["task"]).reaches("done").await;
    }
    publish(&server, "Anvils", DRAFT).await;
    sink.request(1).await;
    let texts = |path| Vec::from_iter(heard(&sink, path).iter().map(|notice| notice["data"]["text"].clone()));
    assert_eq!([texts("/anvils"), texts("/daily")], [[PRINTED], ["Ore is dear."]]);
}
