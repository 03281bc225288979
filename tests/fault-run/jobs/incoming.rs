//! Work that starts from a message, a market event, a feed or Slack.

use deskhand_tests::{slack::SECRET, *};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{AMPLE, Kind};
use crate::{
    client::{Client, SLACK_USER},
    clock,
    facts::Fact,
    front::Outcome,
    script,
};

impl Client<'_> {
    pub async fn chat(&mut self) -> Outcome {
        let agent = format!("talker-{}", self.job);
        self.hire(&agent).await?;
        let (messages, answer) = (self.path(&format!("/agents/{agent}/messages")), script::answer(self.job));
        self.post(&messages, json!({"text": self.mark()})).await?;
        self.logged_once("message_posted", self.mark());
        self.front.find(&messages, |page| page.to_string().contains(&answer).then_some(())).await?;
        self.rely_on(Fact::Lists { path: messages, text: self.mark(), items: 2 });
        Ok(())
    }

    pub async fn break_news(&mut self, kind: Kind) -> Outcome {
        let headline = format!("${} in {}", self.ticker, self.mark());
        if kind == Kind::Fed {
            self.outside.put_on_the_wire(&headline);
        } else {
            let news = json!({"type": "news", "tickers": [self.ticker], "at": clock::now(), "headline": headline});
            self.post("/v1/market/events", news).await?;
        }
        let fired = self.path("/automations/watch/receipts?outcome=fired&newest_first=true&limit=5");
        let is_ours = |receipt: &&Value| receipt.to_string().contains(&headline);
        let id = self
            .front
            .find(&fired, |page| Some(page["items"].as_array()?.iter().find(is_ours)?["task"].clone()))
            .await?;
        self.logged_once("task_started", headline);
        let task = self.adopt(&id)?;
        self.attend(&task, &["done"]).await.map(drop)
    }

    pub async fn give_in_slack(&mut self) -> Outcome {
        let mut command = slack::command(SLACK_USER, &format!("--budget {AMPLE} {}", self.mark()));
        command["channel_id"] = json!(self.slack_channel);
        let body = slack::body(&command);
        let request = |node: &Api| {
            let at = clock::now().timestamp();
            let signed =
                Hmac::<Sha256>::new_from_slice(SECRET.as_bytes()).unwrap().chain_update(format!("v0:{at}:{body}"));
            let signature = format!("v0={}", hex::encode(signed.finalize().into_bytes()));
            let request = node.with_token("").request(Method::POST, "/v1/slack").body(body.clone());
            request.header("X-Slack-Request-Timestamp", at).header("X-Slack-Signature", signature)
        };
        // Slack does not repeat a command, so a failure is whispered to the person, who types it again.
        let bar = self.path("/channels/desk/bar");
        let given = self.front.until(async || {
            self.front.send("/v1/slack", request).await?;
            let bar = self.front.get(&bar).await?;
            Ok(if bar["goal"] == self.mark() { Ok(bar["id"].clone()) } else { Err(format!("the bar is {bar}")) })
        });
        let task = self.adopt(&given.await?)?;
        self.logged_once("task_started", format!(r#""goal":"{}""#, self.mark()));
        self.attend(&task, &["done"]).await?;

        let is_done = |bar: &Value| bar["thread_ts"].is_null() && bar["blocks"].to_string().contains("Task done");
        let shows_it = async || {
            let shown = self.outside.slack.showing(&self.mark());
            Ok(shown.iter().any(is_done).then_some(()).ok_or_else(|| format!("Slack shows {shown:?}")))
        };
        self.front.until(shows_it).await
    }
}
