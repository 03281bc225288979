//! Reads a workflow file strictly, and turns it into a plan or into faults that each have a place and a cause.

mod inputs;
mod order;
mod references;
mod steps;
mod syntax;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_saphyr::{Location, Spanned};
use utoipa::ToSchema;

pub use self::inputs::{DeclaredInput, declared_inputs};
use self::syntax::File;
use super::{Limits, MAX_CONCURRENCY, Plan, StepAction, step_set::StepSet};
use crate::{Code, Credits, Name, Refusal};

pub const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_STEPS: usize = 2000;
const MAX_FAULTS: usize = 50;
const MAX_DESCRIPTION: usize = 2000;
const MAX_TASKS: u64 = 100_000;
const DEFAULT_CONCURRENCY: usize = 4;
const MAX_TIMEOUT_DAYS: u64 = 366;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Fault {
    /// From 1.
    pub line: u64,
    /// From 1, in characters.
    pub column: u64,
    pub cause: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}, column {}: {}", self.line, self.column, self.cause)
    }
}

/// In the order of the file, and never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Faults(pub Vec<Fault>);

impl From<Faults> for Refusal {
    fn from(Faults(faults): Faults) -> Self {
        let lines: Vec<_> = faults.iter().map(Fault::to_string).collect();
        Self::new(Code::InvalidWorkflow, lines.join("\n"))
    }
}

/// What a file cannot say about itself.
pub struct Surroundings<'a> {
    /// Without them the file is only checked, and the plan is not fit to run.
    pub inputs: Option<&'a BTreeMap<Name, Value>>,
    pub has_agent: &'a dyn Fn(&Name) -> bool,
    /// Says why a JSON Schema cannot be used.
    pub check_schema: &'a dyn Fn(&Value) -> Result<(), String>,
}

fn normalised(source: &str) -> Result<String, Faults> {
    if source.len() > MAX_FILE_BYTES {
        let cause = format!("the file has {} bytes, and the most is {MAX_FILE_BYTES}. Split it up", source.len());
        return Err(Faults(vec![Fault { line: 1, column: 1, cause }]));
    }
    Ok(source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

pub fn read(source: &str, surroundings: &Surroundings<'_>) -> Result<Plan, Faults> {
    let source = normalised(source)?;
    let file = File::parse(&source).map_err(|fault| Faults(vec![fault]))?;
    let mut reader = Reader {
        source: &source,
        file: &file,
        surroundings,
        faults: Vec::new(),
        places: HashMap::new(),
        ancestors: None,
        inputs: BTreeMap::new(),
        filled_bytes: 0,
    };
    let plan = reader.plan();
    reader.faults.sort();
    plan.filter(|_| reader.faults.is_empty()).ok_or(Faults(reader.faults))
}

/// Each of its methods that gives `None` has recorded a fault.
struct Reader<'a> {
    source: &'a str,
    file: &'a File,
    surroundings: &'a Surroundings<'a>,
    faults: Vec<Fault>,
    places: HashMap<&'a str, usize>,
    /// For each step, all that end before it starts. Unknown if there is a cycle.
    ancestors: Option<Vec<StepSet>>,
    inputs: BTreeMap<Name, Value>,
    filled_bytes: usize,
}

impl Reader<'_> {
    fn plan(&mut self) -> Option<Plan> {
        let file = self.file;
        if file.version.value != 1 {
            return self.fault(file.version.referenced, "this program reads only `version: 1`");
        }
        let count = file.steps.value.0.len();
        if !(1..=MAX_STEPS).contains(&count) {
            let place = file.steps.value.0.get(MAX_STEPS).map_or(file.steps.referenced, |(key, _)| key.referenced);
            return self.fault(place, format!("a workflow has 1 to {MAX_STEPS} steps, and this one has {count}"));
        }
        let name = self.name(&file.name);
        let description = file.description.as_ref().map(|text| text.value.clone());
        if let Some(text) = file.description.as_ref().filter(|text| text.value.chars().count() > MAX_DESCRIPTION) {
            self.note(text.referenced, format!("shorten the description to {MAX_DESCRIPTION} characters"));
        }
        self.resolve_inputs();
        let limits = self.limits(file.limits.as_ref().unwrap_or(&syntax::Limits::default()));
        let needs = self.order()?;
        let steps: Vec<_> = needs.into_iter().enumerate().map(|(index, needs)| self.step(index, needs)).collect();
        let tasks = steps.iter().flatten().filter(|step| matches!(step.action, StepAction::Agent { .. })).count();
        if let Some(most) = file.limits.as_ref().and_then(|limits| limits.max_tasks.as_ref())
            && (1..tasks as u64).contains(&most.value)
        {
            self.note(most.referenced, format!("the agent steps need {tasks} tasks, so max_tasks cannot be less"));
        }
        let (inputs, steps) = (std::mem::take(&mut self.inputs), steps.into_iter().collect::<Option<_>>()?);
        Some(Plan { name: name?, description, label: None, root_task: None, inputs, limits, steps })
    }

    fn limits(&mut self, limits: &syntax::Limits) -> Limits {
        let concurrency = self.count("max_concurrency", limits.max_concurrency.as_ref(), MAX_CONCURRENCY as u64);
        Limits {
            budget: self.count("budget", limits.budget.as_ref(), Credits::MAX_WHOLE),
            timeout_ms: self.duration(limits.timeout.as_ref()),
            max_tasks: self.count("max_tasks", limits.max_tasks.as_ref(), MAX_TASKS).map(|most| most as usize),
            max_concurrency: concurrency.map_or(DEFAULT_CONCURRENCY, |most| most as usize),
        }
    }

    fn count(&mut self, key: &str, count: Option<&Spanned<u64>>, most: u64) -> Option<u64> {
        match count? {
            count if (1..=most).contains(&count.value) => Some(count.value),
            count => self.fault(count.referenced, format!("{key} must be from 1 to {most}, or be left out")),
        }
    }

    fn duration(&mut self, text: Option<&Spanned<String>>) -> Option<u64> {
        let text = text?;
        match crate::parse_duration(&text.value).map(|duration| duration.as_secs()) {
            Ok(seconds) if (1..=MAX_TIMEOUT_DAYS * 86_400).contains(&seconds) => Some(seconds * 1000),
            _ => self.fault(
                text.referenced,
                format!("a timeout is from 1s to {MAX_TIMEOUT_DAYS}d and has a unit, as in 90s, 45m or 1h30m"),
            ),
        }
    }

    fn name(&mut self, text: &Spanned<String>) -> Option<Name> {
        text.value.parse::<Name>().map_or_else(|error| self.fault(text.referenced, error.to_string()), Some)
    }

    fn fault<T>(&mut self, place: Location, cause: impl Into<String>) -> Option<T> {
        self.note(place, cause);
        None
    }

    fn note(&mut self, place: Location, cause: impl Into<String>) {
        if self.faults.len() < MAX_FAULTS {
            self.faults.push(Fault { line: place.line(), column: place.column(), cause: cause.into() });
        }
    }

    /// Points at `written` inside the scalar, or at the scalar if it is spelled otherwise there.
    fn note_within(&mut self, scalar: &Spanned<String>, written: &str, cause: String) {
        if self.faults.len() == MAX_FAULTS {
            return;
        }
        let (line, column) = (scalar.defined.line(), scalar.defined.column());
        let lines = (line..).zip(self.source.split('\n').skip(line.saturating_sub(1) as usize));
        let found = lines.take(scalar.value.len()).find_map(|(number, text)| {
            let skipped = if number == line { column.saturating_sub(1) as usize } else { 0 };
            let from = text.char_indices().nth(skipped)?.0;
            Some((number, text[..from + text[from..].find(written)?].chars().count() as u64 + 1))
        });
        let (line, column) = found.unwrap_or((line, column));
        self.faults.push(Fault { line, column, cause });
    }
}

/// Text from the file, cut short enough to stand in a message.
fn quote(text: &str) -> String {
    format!("{:?}", crate::shorten(text, 80))
}
