//! What the world outside has seen: the provider's bill, the effects, the notices, and what clients were told.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use chrono::{DateTime, Utc};
use deskhand_tests::Value;
use parking_lot::Mutex;

use crate::{facts::Fact, jobs::Kind};

pub type Ledger = Arc<Mutex<Books>>;

/// For sums of credits.
pub const ROUNDING: f64 = 1e-6;

/// One piece of work that a client asked for.
pub struct Job {
    pub kind: Kind,
    /// The tasks whose bars must show the bill between them.
    pub tasks: Vec<String>,
    pub credits_billed: f64,
    pub calls: usize,
    pub effects: BTreeSet<String>,
    /// The addresses whose cards a client has tried to approve.
    pub approved: Vec<String>,
    /// Set when Stop is acknowledged.
    pub receipt: Option<Value>,
    pub calls_after_stop: usize,
    pub effects_after_stop: Vec<String>,
    pub cap: Option<Cap>,
    /// While a Pause is acknowledged: how many calls and effects the step in flight may still make.
    pub left_after_pause: Option<usize>,
    /// The ids of the notices about it, by their type.
    pub notices: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Copy)]
pub struct Cap {
    pub limit: f64,
    /// A call that was reserved before the cap was acknowledged may still be on its way.
    pub excuses_next_call: bool,
}

/// What stands for a job in goals, briefs, notes and headlines.
pub fn mark(job: usize) -> String {
    format!("job#{job}#")
}

/// An earlier job of the same project may be quoted too, so the newest counts.
pub fn marked(text: &str) -> Option<usize> {
    text.split("job#").skip(1).filter_map(|rest| rest.split_once('#')?.0.parse().ok()).max()
}

#[derive(Default)]
pub struct Books {
    pub jobs: Vec<Job>,
    /// For the tasks that the schedule starts.
    pub other_credits_billed: f64,
    /// In the order of their acknowledgement.
    pub facts: Vec<Fact>,
    /// Text that must be on no disk and in no later backup.
    pub erased: Vec<String>,
    pub first_far_jump: Option<DateTime<Utc>>,
    pub breaches: Vec<String>,
    faults: BTreeMap<String, usize>,
    faults_on_ready_hosts: usize,
    /// Figures that show how much work there was, and how much the faults disturbed.
    seen: BTreeMap<&'static str, usize>,
}

impl Books {
    pub fn open(&mut self, kind: Kind) -> usize {
        self.jobs.push(Job {
            kind,
            tasks: Vec::new(),
            credits_billed: 0.0,
            calls: 0,
            effects: BTreeSet::new(),
            approved: Vec::new(),
            receipt: None,
            calls_after_stop: 0,
            effects_after_stop: Vec::new(),
            cap: None,
            left_after_pause: None,
            notices: BTreeMap::new(),
        });
        self.jobs.len() - 1
    }

    pub fn call(&mut self, number: Option<usize>, credits: f64) {
        self.count("model calls", 1);
        let Some(number) = number else { return self.other_credits_billed += credits };
        let job = &mut self.jobs[number];
        (job.calls, job.credits_billed) = (job.calls + 1, job.credits_billed + credits);
        job.calls_after_stop += usize::from(job.receipt.is_some());
        let billed = job.credits_billed;
        if let Some(cap) = &mut job.cap
            && !std::mem::take(&mut cap.excuses_next_call)
            && billed > cap.limit + ROUNDING
        {
            let what = format!("a bill of {billed} passed the cap of {}", cap.limit);
            self.fail(number, what);
        }
        self.check_pause(number);
    }

    pub fn effect(&mut self, number: usize, path: &str) {
        self.count("effects", 1);
        let job = &mut self.jobs[number];
        job.effects_after_stop.extend(job.receipt.is_some().then(|| path.into()));
        let is_allowed = job.kind != Kind::Carded || job.approved.iter().any(|url| url.ends_with(path));
        if !job.effects.insert(path.into()) {
            self.fail(number, format!("the effect {path} happened twice"));
        }
        if !is_allowed {
            self.fail(number, format!("the effect {path} was not approved"));
        }
        self.check_pause(number);
    }

    fn check_pause(&mut self, number: usize) {
        match &mut self.jobs[number].left_after_pause {
            Some(0) => self.fail(number, "it went on while it was paused"),
            Some(left) => *left -= 1,
            None => {}
        }
    }

    pub fn bill(&self) -> f64 {
        self.other_credits_billed + self.jobs.iter().map(|job| job.credits_billed).sum::<f64>()
    }

    pub fn count(&mut self, what: &'static str, more: usize) {
        *self.seen.entry(what).or_default() += more;
    }

    pub fn fault(&mut self, name: String, is_on_ready_host: bool) {
        *self.faults.entry(name).or_default() += 1;
        self.faults_on_ready_hosts += usize::from(is_on_ready_host);
    }

    pub fn fault_count(&self) -> usize {
        self.faults.values().sum()
    }

    pub fn faults(&self) -> String {
        format!(
            "{} faults {:?}, {} of them on a ready host",
            self.fault_count(),
            self.faults,
            self.faults_on_ready_hosts
        )
    }

    pub fn progress(&self) -> String {
        format!("{} faults, {} jobs, {} breaches", self.fault_count(), self.jobs.len(), self.breaches.len())
    }

    pub fn fail(&mut self, number: usize, what: impl fmt::Display) {
        let job = &self.jobs[number];
        self.breach(format!("job {number} ({:?}, tasks {:?}): {what}", job.kind, job.tasks));
    }

    pub fn breach(&mut self, what: String) {
        println!("BREACH at {}: {what:.3000}", crate::clock::now().format("%T%.3f"));
        self.breaches.push(what);
    }
}

impl fmt::Display for Books {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = Kind::ALL.map(|kind| (kind, self.jobs.iter().filter(|job| job.kind == kind).count()));
        writeln!(formatter, "{} jobs {:?}", self.jobs.len(), BTreeMap::from(kinds))?;
        let late = self.jobs.iter().map(|job| job.calls_after_stop + job.effects_after_stop.len()).sum::<usize>();
        writeln!(formatter, "{late} calls and effects arrived after Stop")?;
        self.seen.iter().try_for_each(|(what, count)| writeln!(formatter, "{count} {what}"))?;
        write!(formatter, "{} breaches", self.breaches.len())
    }
}
