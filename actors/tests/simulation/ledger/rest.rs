//! What must be so once the faults have stopped and all is quiet.

use deskhand_events::{
    Aggregate, Credits, Folded, Time,
    allowance::PoolId,
    task::{Outcome, Report, Task, Verdict},
};
use deskhand_projections::Views;

use super::Ledger;
use crate::people;

impl Ledger {
    pub fn unfinished(&self) -> impl Iterator<Item = String> {
        let tasks = self.tasks.values().filter(|task| task.is_live());
        let tasks = tasks.map(|task| format!("{} is {:?} and owes {:?}", task.spec.id, task.state(), task.owed()));
        self.owing.iter().map(|stream| format!("{stream} owes work")).chain(tasks)
    }

    pub fn check_at_rest(&self, now: Time) {
        for (id, task) in &self.tasks {
            assert!(self.limits.bill_of(*id) <= task.spent, "the provider billed what the log does not show");
            self.check_reports(task);
            if task.spec.budget.is_some() {
                self.check_returned(&PoolId::budget(task.spec.stream()));
                let spent: Credits = self.tree(*id).map(|task| task.spent).sum();
                assert_eq!(task.spent + Credits(task.pool.used), spent, "a budget's accounts differ from its spend");
            }
        }
        people::caps().iter().for_each(|cap| self.check_cap(&cap.pool(now)));
        for (note, readings) in &self.readings {
            let unread = self.tasks.values().flat_map(|task| &task.notes).filter(|unread| unread.id == *note);
            assert_eq!(readings + unread.count(), 1, "a note was lost or read twice");
        }
    }

    fn check_reports(&self, task: &Task) {
        let gist = |report: &Option<Report>| report.as_ref().map(|report| (report.dispatch, report.outcome));
        for (id, child) in &task.children.all {
            let report = gist(&self.tasks[id].report());
            assert_eq!(gist(&child.report), report, "a report was lost");
            assert!(child.verdict != Some(Verdict::Accept) || report.unwrap().1 == Outcome::Done);
        }
    }

    /// The owner may still show a grant that never reached its spender. That is recalled when another needs it.
    fn check_returned(&self, pool: &PoolId) {
        let kept = self.tasks.values().filter_map(|task| task.allowance(pool)).find(|held| !held.is_blank());
        assert_eq!(kept, None, "an allowance never came back");
    }

    fn check_cap(&self, pool: &PoolId) {
        self.check_returned(pool);
        let Some(meter) = self.meters.get(&pool.owner).filter(|meter| meter.limit.is_some()) else { return };
        let used = meter.pool(&pool.period).map_or(0, |pool| pool.used);
        let charged = |task: &Folded<Task>| if pool.counts_requests() { task.counts.calls } else { task.spent.0 };
        let (least, most) = (self.limits.billed_to(pool), self.tasks.values().map(charged).sum());
        assert!((least..=most).contains(&used), "a cap's accounts differ from its spend: {used}, not {least}..={most}");
    }

    /// A node's views went through snapshots and restarts, and must agree with the stored events alone.
    pub fn check_views(&self, views: &Views) {
        for task in self.tasks.values() {
            let shown = views.state::<Task>(&task.spec.stream()).unwrap();
            assert_eq!(serde_json::json!(*shown), serde_json::json!(task), "the views differ from the log");
        }
    }
}
