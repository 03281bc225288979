//! Stop, Pause and caps, on tasks that would never end.

use deskhand_tests::*;

use crate::{client::Client, front::Outcome, ledger::Cap};

/// About three calls.
const HEADROOM: f64 = 60.0;

impl Client<'_> {
    pub async fn note_and_stop(&mut self, session: &str) -> Outcome {
        let (task, note) = (self.give(session).await?, format!("A note on {}", self.mark()));
        self.post(&format!("{task}/messages"), json!({"text": note})).await?;
        self.logged_once("note_queued", note);
        self.dawdle().await;
        self.stop(&task).await
    }

    pub async fn stop(&mut self, task: &str) -> Outcome {
        let bar = self.press(task, "stop", json!({})).await?;
        self.entry().receipt = Some(bar["receipt"].clone());
        self.attend(task, &["stopped"]).await.map(drop)
    }

    pub async fn pause_and_resume(&mut self) -> Outcome {
        let task = self.give("agents/solo").await?;
        self.dawdle().await;
        self.press(&task, "pause", json!({})).await?;
        // The step in flight may make its call and its effect.
        self.entry().left_after_pause = Some(2);
        self.attend(&task, &["paused"]).await?;
        self.entry().left_after_pause = Some(0);
        self.dawdle().await;
        self.entry().left_after_pause = None;
        self.resume(&task).await?;
        self.stop(&task).await
    }

    /// The project has no other task, so its cap bounds this job's bill.
    pub async fn move_the_cap(&mut self) -> Outcome {
        let task = self.give("agents/solo").await?;
        self.dawdle().await;
        self.tighten_cap(&task).await?;

        self.raise_cap(super::AMPLE as f64).await?;
        self.resume(&task).await?;
        let spent = self.tighten_cap(&task).await?;

        self.raise_cap(spent + 2.0 * HEADROOM).await?;
        self.press(&task, "resume", json!({})).await?;
        self.reach_cap(&task).await?;
        self.stop(&task).await
    }

    /// While the task works, and at times to less than it has used. Gives the spend at which it pauses.
    async fn tighten_cap(&mut self, task: &str) -> Outcome<f64> {
        let limit = (self.entry().credits_billed + HEADROOM * (2.0 * self.random.f64() - 1.0)).max(1.0).ceil();
        self.set_cap(limit).await?;
        self.entry().cap = Some(Cap { limit, excuses_next_call: true });
        Ok(self.reach_cap(task).await?.max(limit))
    }

    async fn raise_cap(&self, limit: f64) -> Outcome {
        self.entry().cap = Some(Cap { limit: limit.ceil(), excuses_next_call: false });
        self.set_cap(limit.ceil()).await
    }

    async fn set_cap(&self, limit: f64) -> Outcome {
        self.front.command(Method::PATCH, &self.project, json!({"monthly_cap": limit as u64})).await.map(drop)
    }

    async fn reach_cap(&mut self, task: &str) -> Outcome<f64> {
        let bar = self.attend(task, &["paused"]).await?;
        let spent = bar["credits"]["spent"].as_f64().filter(|_| bar["pause_reason"] == "monthly_cap");
        spent.ok_or_else(|| format!("it paused for another reason than the cap: {bar}"))
    }

    /// Returns once the task has called the model again.
    async fn resume(&mut self, task: &str) -> Outcome {
        let calls = self.entry().calls;
        self.press(task, "resume", json!({})).await?;
        self.front
            .until(async || Ok((self.entry().calls > calls).then_some(()).ok_or("no call follows Resume".into())))
            .await
    }
}
