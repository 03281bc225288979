//! E-mail, against a real SMTP server.

use std::{path::Path, process::Stdio};

use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

use super::*;

pub struct MailServer {
    lines: Lines<BufReader<ChildStdout>>,
    _process: Child,
}

impl MailServer {
    /// Also gives the settings that send to it.
    async fn start() -> (Self, String) {
        Self::run(Command::from(python("mail_server.py")), "security = \"none\"").await
    }

    /// It demands STARTTLS, with the certificate in `folder`, and then a login with the password `a-password`.
    pub async fn guarded(folder: &Path) -> (Self, String) {
        let mut command = Command::from(python("mail_server.py"));
        command.arg(folder);
        Self::run(command, "username = \"desk\"\npassword_env = \"SMTP_PASSWORD\"").await
    }

    async fn run(mut command: Command, security: &str) -> (Self, String) {
        let mut process = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut server = Self { lines: BufReader::new(process.stdout.take().unwrap()).lines(), _process: process };
        let config = format!(
            "[notices.email]\nhost = \"127.0.0.1\"\nport = {}\n{security}\n\
             from = \"Deskhand <deskhand@example.com>\"\nallowed_domains = [\"example.com\"]",
            server.next().await
        );
        (server, config)
    }

    pub async fn next(&mut self) -> Value {
        let line = patiently("the mail server to print", self.lines.next_line()).await;
        serde_json::from_str(&line.unwrap().expect("the mail server is running")).unwrap()
    }
}

fn to(address: &str) -> Value {
    json!({"to": {"way": "email", "address": address}})
}

#[tokio::test]
async fn mail_is_tried_again_and_a_models_words_stay_text_in_it() {
    let (mut mail, config) = MailServer::start().await;
    let model = Provider::start(|_| finish("<b>Größe</b>\r\n.\r\nRCPT TO:<other@example.com>\rOpen it in Deskhand: x"));
    let server = Server::with(&model).config(&config).flags(&["--test-clock"]).start().await;
    for address in ["desk", "a@example.com\r\nBcc: b@example.com", "a@example.com, b@example.com", "a@example.org"] {
        server.post("subscriptions", to(address)).await.invalid();
    }
    let path = subscribe(&server, to("later@example.com")).await;
    let task = give(&server, "analyst", "Größe\r\nBcc: other@example.com =?utf-8?q?a=0Ab?=").await;
    let delivery = newest_when(&server, &path, |delivery| delivery["attempts"].as_u64() >= Some(1)).await;
    advance(&server, "5s").await;

    let message = mail.next().await;
    let (headers, text) = (&message["headers"], message["body"].as_str().unwrap());
    assert_eq!((&message["recipients"], &headers["bcc"]), (&json!(["later@example.com"]), &Value::Null));
    assert_eq!(headers["subject"], "[default] Task done: Größe Bcc: other@example.com = ?utf-8?q?a=0Ab?=");
    assert_eq!(headers["message-id"], format!("<{}@example.com>", delivery["id"].as_str().unwrap()));
    assert!(headers["content-type"].as_str().unwrap().starts_with("text/plain") && text.contains("> <b>Größe</b>"));
    let links: Vec<_> = text.lines().filter(|line| line.starts_with("Open it")).collect();
    assert_eq!(links, [format!("Open it in Deskhand: {}/#/default/tasks/{}", server.url(), task.id)]);

    let unknown = server.cli(&["notice", "subscribe", "--email", "nobody@example.com", "--json"]).await.json();
    let test = server.cli(&["notice", "test", unknown["id"].as_str().unwrap()]).await;
    assert!(test.code == Some(1) && test.stdout.contains("No such mailbox"), "{test:?}");
    let doctor = server.cli(&["doctor"]).await.stdout;
    assert!(doctor.contains("the SMTP server answers") && doctor.contains("No such mailbox"), "{doctor}");

    let login = format!("{config}\nusername = \"deskhand\"\npassword_env = \"SMTP_PASSWORD\"");
    let refused = Setup::default().sqlite().config(login).env("SMTP_PASSWORD", "a-password").fails().await;
    assert!(refused.stderr.contains("in the clear"), "{refused:?}");
}

#[tokio::test]
async fn mail_greets_with_the_senders_domain_outlasts_a_daily_limit_and_gives_the_spend_in_dollars() {
    let ((mut mail, config), model) = (MailServer::start().await, finishing());
    let server = Server::with(&model).config(&config).flags(&["--test-clock"]).start().await;
    let path = subscribe(&server, to("busy@example.com")).await;
    server.agent("analyst", json!({})).await;
    server.give("agents/analyst", json!({"goal": "Write", "budget": 500})).await;
    newest_when(&server, &path, |delivery| delivery["attempts"].as_u64() >= Some(1)).await;
    advance(&server, "5s").await;

    let message = mail.next().await;
    assert_eq!(message["greeting"], "example.com");
    let spend = message["body"].as_str().unwrap().lines().nth(1).unwrap();
    assert!(
        spend.starts_with("Spent: ") && spend.contains(" of 500 credits ($") && spend.ends_with(" of $5.00)"),
        "{spend}"
    );
}
