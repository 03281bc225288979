//! What the world outside has seen: the provider's bill, the effects, and what clients were told.

use std::{collections::BTreeMap, fmt, sync::Arc};

use deskhand_tests::Value;
use parking_lot::Mutex;

pub type Ledger = Arc<Mutex<Books>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// An agent sends a few requests.
    Solo,
    /// Each request waits for a card.
    Carded,
    Team,
    /// A news event starts the task.
    Triggered,
    /// It would never finish, so its budget must end it.
    Spendthrift,
    SpendthriftTeam,
    /// It would never finish, and gets a note and then Stop.
    Stopped,
    StoppedTeam,
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Solo,
        Self::Carded,
        Self::Team,
        Self::Triggered,
        Self::Spendthrift,
        Self::SpendthriftTeam,
        Self::Stopped,
        Self::StoppedTeam,
    ];

    pub fn finishes(self) -> bool {
        matches!(self, Self::Solo | Self::Carded | Self::Team | Self::Triggered)
    }

    pub fn budget(self) -> u64 {
        match self {
            Self::Spendthrift => 70,
            Self::SpendthriftTeam => 150,
            _ => 20_000,
        }
    }

    /// The states in which such a task may end.
    pub fn endings(self) -> &'static [&'static str] {
        match self {
            Self::Solo | Self::Carded | Self::Team | Self::Triggered => &["done"],
            Self::Spendthrift => &["budget_used"],
            Self::SpendthriftTeam => &["budget_used", "stuck"],
            Self::Stopped | Self::StoppedTeam => &["stopped"],
        }
    }
}

/// One piece of work that a client asked for.
pub struct Job {
    pub kind: Kind,
    pub project: String,
    pub task: Option<String>,
    pub credits_billed: f64,
    /// How often the sink got each path.
    pub effects: BTreeMap<String, usize>,
    /// The addresses whose cards a client has tried to approve.
    pub approved: Vec<String>,
    /// The cards whose answers were acknowledged.
    pub cards: Vec<Value>,
    pub has_note: bool,
    /// Set when Stop is acknowledged.
    pub receipt: Option<Value>,
    pub calls_after_stop: usize,
    pub effects_after_stop: Vec<String>,
}

/// What stands for a job in goals, briefs, notes and headlines.
pub fn mark(job: usize) -> String {
    format!("job#{job}#")
}

/// An earlier job of the same session may be quoted too, so the newest counts.
pub fn marked(text: &str) -> Option<usize> {
    text.split("job#").skip(1).filter_map(|rest| rest.split_once('#')?.0.parse().ok()).max()
}

#[derive(Default)]
pub struct Books {
    pub jobs: Vec<Job>,
    /// For the tasks that the schedule starts.
    pub other_credits_billed: f64,
    pub calls: usize,
    pub acknowledged: usize,
    pub repeated: usize,
    /// Figures that show how much the faults disturbed.
    pub seen: BTreeMap<&'static str, usize>,
    pub breaches: Vec<String>,
}

impl Books {
    pub fn open(&mut self, kind: Kind, project: &str) -> usize {
        self.jobs.push(Job {
            kind,
            project: project.into(),
            task: None,
            credits_billed: 0.0,
            effects: BTreeMap::new(),
            approved: Vec::new(),
            cards: Vec::new(),
            has_note: false,
            receipt: None,
            calls_after_stop: 0,
            effects_after_stop: Vec::new(),
        });
        self.jobs.len() - 1
    }

    pub fn call(&mut self, job: Option<usize>, credits: f64) {
        self.calls += 1;
        let Some(job) = job.map(|job| &mut self.jobs[job]) else { return self.other_credits_billed += credits };
        job.credits_billed += credits;
        job.calls_after_stop += usize::from(job.receipt.is_some());
    }

    pub fn effect(&mut self, job: usize, path: &str) {
        let job = &mut self.jobs[job];
        *job.effects.entry(path.into()).or_default() += 1;
        job.effects_after_stop.extend(job.receipt.is_some().then(|| path.into()));
    }

    pub fn bill(&self) -> f64 {
        self.other_credits_billed + self.jobs.iter().map(|job| job.credits_billed).sum::<f64>()
    }

    pub fn count(&mut self, what: &'static str, more: usize) {
        *self.seen.entry(what).or_default() += more;
    }

    pub fn breach(&mut self, what: String) {
        println!("BREACH at {}: {what}", chrono::Utc::now().format("%T%.3f"));
        self.breaches.push(what);
    }
}

impl fmt::Display for Books {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = Kind::ALL.map(|kind| (kind, self.jobs.iter().filter(|job| job.kind == kind).count()));
        let sum = |of: fn(&Job) -> usize| self.jobs.iter().map(of).sum::<usize>();
        writeln!(formatter, "{} jobs {:?}", self.jobs.len(), BTreeMap::from(kinds))?;
        writeln!(formatter, "{} commands acknowledged, {} of them after a repeat", self.acknowledged, self.repeated)?;
        writeln!(formatter, "{} model calls, {} effects", self.calls, sum(|job| job.effects.len()))?;
        writeln!(formatter, "{} cards answered", sum(|job| job.cards.len()))?;
        let late = sum(|job| job.calls_after_stop + job.effects_after_stop.len());
        writeln!(formatter, "{late} calls and effects arrived after Stop")?;
        self.seen.iter().try_for_each(|(what, count)| writeln!(formatter, "{count} {what}"))?;
        write!(formatter, "{} breaches", self.breaches.len())
    }
}
