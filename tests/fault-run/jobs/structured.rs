//! Plans and workflows.

use deskhand_tests::*;

use super::AMPLE;
use crate::{client::Client, facts::Fact, front::Outcome};

impl Client<'_> {
    pub async fn plan_and_run(&mut self) -> Outcome {
        let agent = format!("planner-{}", self.job);
        self.hire(&agent).await?;
        let session = self.path(&format!("/agents/{agent}"));
        let turn = self.post(&format!("{session}/plan-turns"), json!({"prompt": self.mark()})).await?;
        self.logged_once("plan_turn_started", self.mark());
        self.adopt(&turn["id"])?;
        let turn = format!("{session}/plan-turns/{}", turn["id"].as_str().unwrap());
        let outcome =
            self.front.find(&turn, |turn| turn["outcome"].is_object().then(|| turn["outcome"].clone())).await?;
        let plan = outcome["saved"]["plan"].as_str().ok_or_else(|| format!("no plan was saved: {outcome}"))?;

        self.post(&format!("{session}/plans/{plan}/approve"), json!({"revision": 1})).await?;
        let terms = json!({"revision": 2, "as": "goal", "turns": 5});
        let task = self.adopt(&self.post(&format!("{session}/plans/{plan}/execute"), terms).await?["task"])?;
        self.logged_once("plan_executed", plan.into());
        self.rely_on(Fact::Lists { path: format!("{session}/plans"), text: self.mark(), items: 1 });
        self.attend(&task, &["done"]).await.map(drop)
    }

    pub async fn review_a_workflow(&mut self) -> Outcome {
        let (run, task) = self.start_workflow().await?;
        let card = self.front.find(&run, |run| run["steps"][1]["card"].as_str().map(String::from)).await?;
        self.post(&format!("{run}/reviews"), json!({"step": "check", "verdict": "approve"})).await?;
        self.logged_once("card_answered", card);
        self.attend(&task, &["done"]).await?;
        self.front.find(&run, |run| (run["status"] == "succeeded").then_some(())).await?;
        for step in ["Draft", "Send"] {
            self.logged_once("task_started", format!("{step} {}", self.mark()));
        }
        Ok(())
    }

    pub async fn stop_a_workflow(&mut self) -> Outcome {
        let (run, task) = self.start_workflow().await?;
        self.dawdle().await;
        self.stop(&task).await?;
        self.front.find(&run, |run| (run["status"] == "cancelled").then_some(())).await
    }

    /// Gives the paths of the run and of its task.
    async fn start_workflow(&self) -> Outcome<(String, String)> {
        let mark = self.mark();
        let source = json!({"version": 1, "name": "faults", "limits": {"budget": AMPLE}, "steps": {
            "a_draft": {"agent": "first", "prompt": format!("Draft {mark}")},
            "check": {"needs": ["a_draft"], "human_review": {"title": "Fine?", "summary": "It is drafted."}},
            "send": {"needs": ["check"], "agent": "second", "prompt": format!("Send {mark}")},
        }});
        let planned = self.post("/workflows", json!({"source": source.to_string()})).await?;
        let run = self.path(&format!("/workflows/{}", planned["hash"].as_str().unwrap()));
        self.post(&format!("{run}/approve"), json!({})).await?;
        let task = self.adopt(&self.post(&format!("{run}/run"), json!({})).await?["task"])?;
        Ok((run, task))
    }
}
