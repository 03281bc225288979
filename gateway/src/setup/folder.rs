//! The files of a set-up: writes them, and reads them with the place of each part.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fmt::Display,
    fs, io,
    path::{Path, PathBuf},
    rc::Rc,
};

use deskhand_documents::text::decode_strictly;
use deskhand_events::{
    Name,
    automation::AutomationDefinition,
    files::project_path,
    outbox::{Destination, Scope, Terms},
    project::Role,
};
use deskhand_io::settings::from_environment;
use deskhand_tools::{MAX_FILE_BYTES, Skill};
use serde::de::DeserializeOwned;
use serde_saphyr::{MessageFormatter, Spanned, UserMessageFormatter};

use super::part::{self, Caps, Key, Kind, LISTS, Part, Settings, yaml};

pub const ENTRIES: [&str; 10] = [
    "project.yaml",
    "instructions.md",
    "caps.yaml",
    "members.yaml",
    "subscriptions.yaml",
    "agents",
    "channels",
    "watchlists",
    "automations",
    "skills",
];
const MAX_DEPTH: usize = 8;

/// By their paths in the folder.
pub fn files(parts: &BTreeMap<Key, Part>) -> BTreeMap<String, Vec<u8>> {
    let (mut files, mut caps, mut members, mut subscriptions) =
        (BTreeMap::new(), Caps::default(), BTreeMap::new(), Vec::new());
    for ((kind, name), part) in parts {
        let list = LISTS.iter().find(|(listed, _)| listed == kind);
        match (part, list, name.parse()) {
            (Part::Settings(_), ..) => _ = files.insert("project.yaml".into(), part.text().into()),
            (Part::Text(_), ..) => _ = files.insert("instructions.md".into(), part.text().into()),
            (Part::File(bytes), ..) => _ = files.insert(format!("skills/{name}"), bytes.clone()),
            (Part::Cap(limit), _, Ok(automation)) => _ = caps.automations.insert(automation, *limit),
            (Part::Cap(limit), ..) => caps.project = Some(*limit),
            (Part::Role(role), ..) => _ = members.insert(name, role),
            (_, Some((_, list)), _) => _ = files.insert(format!("{list}/{name}.yaml"), part.text().into()),
            _ => subscriptions.push(part.without_secret()),
        }
    }
    let lists =
        [("caps.yaml", yaml(&caps)), ("members.yaml", yaml(&members)), ("subscriptions.yaml", yaml(&subscriptions))];
    files.extend(lists.map(|(name, text)| (name.into(), text.into())));
    files
}

/// Where a part is written.
#[derive(Clone)]
pub struct Place {
    file: PathBuf,
    text: Rc<str>,
    line: usize,
}

impl Place {
    /// Points at the line, from the part's own on, that has most of the words of the cause's first sentence.
    pub fn fault(&self, cause: impl Display) -> String {
        let (cause, is_gap) =
            (cause.to_string(), |character: char| !character.is_alphanumeric() && !"_-".contains(character));
        let words =
            Vec::from_iter(cause.split(". ").next().unwrap_or_default().split(is_gap).filter(|word| word.len() > 2));
        let weight = |line: &str| {
            let (key, value) = line.trim_start_matches([' ', '-']).split_once(':').unwrap_or(("", line));
            let is_short = value.split_whitespace().count() <= 3 || value.trim_start().starts_with(['[', '{']);
            usize::from(words.contains(&key))
                + usize::from(is_short && value.split(is_gap).any(|word| words.contains(&word)))
        };
        let lines = (1..).zip(self.text.lines()).skip(self.line.saturating_sub(1));
        let best = lines
            .filter(|(_, line)| weight(line) > 0)
            .min_by_key(|(_, line)| Reverse((weight(line), line.starts_with(' '))));
        format!("{}:{}: {cause}", self.file.display(), best.map_or(self.line, |(number, _)| number))
    }
}

/// What a folder asks for.
#[derive(Default)]
pub struct Wanted {
    pub parts: BTreeMap<Key, (Part, Place)>,
    pub faults: Vec<String>,
}

/// Leaves out what is hidden, such as `.git`, and editors' copies.
fn list(folder: &Path, depth: usize) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let (name, path) = entry.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))?;
        match path.is_dir() {
            _ if name.starts_with('.') || name.ends_with('~') => {}
            true if depth == MAX_DEPTH => return Err(io::Error::other(format!("{} lies too deep", path.display()))),
            true => found.extend(list(&path, depth + 1)?),
            false => found.push(path),
        }
    }
    found.sort();
    Ok(found)
}

/// An empty file is an empty list.
fn parse<T: DeserializeOwned>(place: &Place) -> Result<Option<T>, String> {
    let options = serde_saphyr::options! { strict_booleans: true, reject_unsupported_tags: true, with_snippet: false };
    serde_saphyr::from_str_with_options(&place.text, options).map_err(|error| {
        let line = error.location().map_or(1, |at| at.line().max(1));
        format!("{}:{line}: {}", place.file.display(), UserMessageFormatter.format_message(error.original_error()))
    })
}

fn whole<T: DeserializeOwned>(place: &Place) -> Result<T, String> {
    parse(place)?.ok_or_else(|| place.fault("It is empty. Fill it in, or delete it."))
}

impl Wanted {
    /// `present` gives what the folder leaves open: settings that it does not name, and the addresses of webhooks.
    pub fn read(folder: &Path, present: &BTreeMap<Key, Part>) -> io::Result<Self> {
        let mut wanted = Self::default();
        for file in list(folder, 0)? {
            let name = file.strip_prefix(folder).unwrap_or(&file).to_string_lossy().into_owned();
            let outcome = wanted.read_file(&name, Place { file, text: "".into(), line: 1 }, present);
            wanted.faults.extend(outcome.err());
        }
        Ok(wanted)
    }

    fn add(&mut self, kind: Kind, name: &str, part: Part, place: &Place) -> Result<(), String> {
        match self.parts.insert((kind, name.into()), (part, place.clone())) {
            Some((_, other)) => {
                Err(place.fault(format_args!("{} says the same. Keep one of the two.", other.file.display())))
            }
            None => Ok(()),
        }
    }

    fn read_file(&mut self, name: &str, mut place: Place, present: &BTreeMap<Key, Part>) -> Result<(), String> {
        let stem = name.strip_suffix(".yaml").or(name.strip_suffix(".yml"));
        let (top, rest) = stem.unwrap_or(name).split_once('/').unwrap_or((stem.unwrap_or(name), ""));
        let list = LISTS.iter().find(|(_, list)| *list == top).map(|(kind, _)| *kind);
        if stem.is_none() && list.is_none() && !["skills", "instructions.md"].contains(&top) {
            return Ok(());
        } else if place.file.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES as u64) {
            return Err(place.fault(format_args!("It has more than {} MiB. Leave it out.", MAX_FILE_BYTES >> 20)));
        }
        let bytes = fs::read(&place.file).map_err(|error| place.fault(error))?;
        if let Some(within) = name.strip_prefix("skills/") {
            project_path(name).map_err(|refusal| place.fault(refusal.detail))?;
            Skill::check(name, &decode_strictly(&bytes).unwrap_or_default()).map_err(|problem| place.fault(problem))?;
            return self.add(Kind::Skill, within, Part::File(bytes), &place);
        }
        place.text = decode_strictly(&bytes).map_err(|cause| place.fault(cause))?.into();
        match (top, list.filter(|_| stem.is_some())) {
            (_, Some(kind)) => {
                let name: Name =
                    rest.parse().map_err(|error| place.fault(format_args!("Rename the file: {error}.")))?;
                self.add(kind, &name, read_listed(kind, &place)?, &place)
            }
            _ if !rest.is_empty() => Err(unknown(&place)),
            ("instructions.md", _) => {
                part::instructions(&place.text).map_or(Ok(()), |text| self.add(Kind::Instructions, "", text, &place))
            }
            ("project", _) => {
                let mut settings: Settings = parse(&place)?.unwrap_or_default();
                if let Some(Part::Settings(now)) = present.get(&(Kind::Settings, String::new())) {
                    settings.default_budget = settings.default_budget.or(now.default_budget);
                    settings.delegation = settings.delegation.or(now.delegation);
                    settings.second_approver = settings.second_approver.or(now.second_approver);
                }
                self.add(Kind::Settings, "", Part::Settings(settings), &place)
            }
            ("caps", _) => {
                let Caps { project, automations } = parse(&place)?.unwrap_or_default();
                project.map_or(Ok(()), |limit| self.add(Kind::Cap, "", Part::Cap(limit), &place))?;
                automations
                    .into_iter()
                    .try_for_each(|(name, limit)| self.add(Kind::AutomationCap, &name, Part::Cap(limit), &place))
            }
            ("members", _) => {
                let members: BTreeMap<Name, Role> = parse(&place)?.unwrap_or_default();
                members.into_iter().try_for_each(|(name, role)| self.add(Kind::Member, &name, Part::Role(role), &place))
            }
            ("subscriptions", _) => {
                for Spanned { value, referenced, .. } in parse::<Vec<Spanned<Terms>>>(&place)?.unwrap_or_default() {
                    let place = Place { line: referenced.line() as usize, ..place.clone() };
                    let terms = with_address(value, present).map_err(|cause| place.fault(cause))?;
                    self.parts.insert(part::subscription_key(&terms, &self.parts), (Part::Subscription(terms), place));
                }
                Ok(())
            }
            _ => Err(unknown(&place)),
        }
    }
}

/// With `--prune`, a misspelt name would otherwise remove all that it was meant to hold.
fn unknown(place: &Place) -> String {
    format!(
        "{}:1: It is no part of a set-up, which has {}. Rename or move it.",
        place.file.display(),
        ENTRIES.join(", ")
    )
}

fn read_listed(kind: Kind, place: &Place) -> Result<Part, String> {
    Ok(match kind {
        Kind::Watchlist => Part::Watchlist(whole(place)?),
        Kind::Agent => Part::Agent(whole(place)?),
        Kind::Channel => Part::Channel(whole(place)?),
        _ => {
            let automation: AutomationDefinition = whole(place)?;
            Part::Automation(AutomationDefinition { when_busy: Some(automation.when_busy()), ..automation }.into())
        }
    })
}

/// A webhook's `${NAME}` is a variable, or else the address that the server has and that it stands for.
fn with_address(mut terms: Terms, present: &BTreeMap<Key, Part>) -> Result<Terms, String> {
    terms.scope = Scope::Project;
    if let Destination::Webhook { url } = &mut terms.to
        && let Some(variable) = url.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'))
    {
        let known = present.values().find_map(|part| match part {
            Part::Subscription(Terms { to: Destination::Webhook { url: known }, .. })
                if part::placeholder(known) == *url =>
            {
                Some(known.clone())
            }
            _ => None,
        });
        *url = from_environment(variable)
            .or(known)
            .ok_or(format!("Set the variable {variable} to this webhook's url."))?;
    }
    Ok(terms)
}
