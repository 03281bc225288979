//! Costs at one size and at ten times that size.

use deskhand_tests::json;

use crate::{
    desk::{Desk, in_turns},
    model::{goal, team_goal},
};

/// A step stores a reservation, a reply, an intent and an outcome.
const EVENTS_IN_STEP: usize = 4;

pub async fn stored() {
    const SIZES: [usize; 2] = [100_000, 1_000_000];

    let [small, large] = [Desk::with_agents(64).await, Desk::with_agents(64).await];
    for (desk, size) in [&small, &large].into_iter().zip(SIZES) {
        let mut events = 0;
        while events < size {
            events += desk.waves(64, 20, 0).await.count * EVENTS_IN_STEP;
        }
    }
    let costs = in_turns(async || small.waves(64, 20, 1).await, async || large.waves(64, 20, 1).await).await;
    for (size, cost) in SIZES.iter().zip(costs) {
        println!("from {size} events stored: {:.0} steps a second, {} a step", cost.per_second(), cost.cpu_each());
    }
}

pub async fn length() {
    let desk = Desk::with_agents(16).await;
    let costs = in_turns(async || desk.waves(16, 20, 1).await, async || desk.waves(16, 200, 1).await).await;
    for (steps, cost) in [20, 200].iter().zip(costs) {
        println!("tasks of {steps} steps: {} a step", cost.cpu_each());
    }
}

pub async fn team() {
    const ASSIGNMENTS: usize = 3000;

    let desk = Desk::with_agents(51).await;
    for members in [5, 50] {
        let names: Vec<_> = (0..members).map(|member| format!("m{member}")).collect();
        desk.server.put("channels/team", json!({"lead": "m50", "members": names})).await.ok();
        let rounds = async {
            for _ in 0..ASSIGNMENTS / members {
                desk.work("channels/team", team_goal(desk.next_job(), members), "done").await;
            }
            ASSIGNMENTS
        };
        println!("{members} members: {} for each", desk.measure(rounds).await.cpu_each());
    }
}

pub async fn workflow() {
    let desk = Desk::with_agents(1).await;
    for count in [100, 1000] {
        let step = |at: usize| {
            let last = at.checked_sub(1).map(|last| format!("s{last}"));
            let quote = last.as_ref().map_or(String::new(), |last| format!("${{{{ steps.{last}.summary }}}}"));
            format!(
                "  s{at}: {{ agent: m0, needs: [{}], prompt: '{} {quote}' }}\n",
                last.unwrap_or_default(),
                goal(0, 1)
            )
        };
        let source = format!("version: 1\nname: chain\nsteps:\n{}", (0..count).map(step).collect::<String>());
        let plan = desk.server.post("workflows", json!({"source": source})).await.ok();
        let path = format!("workflows/{}", plan["hash"].as_str().unwrap());
        desk.server.post(&format!("{path}/approve"), json!({})).await.ok();
        let run = async {
            desk.server.post(&format!("{path}/run"), json!({})).await.ok();
            let progress = format!("{path}/changes?after={}", u64::MAX);
            while desk.server.get(&progress).await.ok()["status"] == "running" {
                tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            }
            assert_eq!(desk.server.get(&progress).await.ok()["steps_succeeded"], count);
            count
        };
        println!("a chain of {count} steps: {} a step", desk.measure(run).await.cpu_each());
    }
}
