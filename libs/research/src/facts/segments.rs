//! Segments, products, regions and share classes, by the names that people use for them.

use std::collections::{BTreeMap, HashMap};

use super::{Member, Report, lines::MAPPING, words_of};

/// Stands between the names of a fact that has several, as in `Upstream / United States`.
pub(super) const AND: &str = " / ";
const FILLERS: [&str; 7] = ["and", "common", "member", "segment", "stock", "the", "total"];

/// The row labels that stand for each member in one filing, as `China` does for `country:CN`.
#[derive(Debug, Default)]
pub(super) struct Labels(HashMap<String, Vec<String>>);

impl Labels {
    /// A label stands for a member if all facts in rows of that label have it, and share no other.
    pub fn of(report: &Report) -> Self {
        let mut shared = BTreeMap::<&str, Vec<&Member>>::new();
        for (_, fact) in report.all() {
            let Some(label) = fact.label() else { continue };
            let members = shared.entry(label).or_insert_with(|| named(&fact.members).collect());
            members.retain(|member| fact.members.iter().any(|other| other.name == member.name));
        }
        let mut labels = Self::default();
        for (label, members) in shared {
            if let [member] = members[..] {
                labels.0.entry(member.name.clone()).or_default().push(label.into());
            }
        }
        labels
    }

    fn get(&self, member: &Member) -> impl Iterator<Item = &String> {
        self.0.get(&member.name).into_iter().flatten()
    }

    /// What to call these members. It is a name that [`Self::fit`] takes.
    pub fn name(&self, members: &[Member]) -> String {
        let name = |member: &Member| {
            let words = plain_words(member);
            let is_alike = |label: &&String| strsim::sorensen_dice(&key(label), &key(&words)) > 0.85;
            let label = self.get(member).filter(is_alike).find(|label| !label.contains(AND));
            country(member)
                .first()
                .or(label)
                .cloned()
                .unwrap_or_else(|| words.replace(" Of ", " of ").replace(" And ", " and "))
        };
        let names: Vec<_> = named(members).map(name).collect();
        if names.is_empty() { exact_name(members) } else { names.join(AND) }
    }

    /// Every name of these members, for a search.
    pub fn all_names(&self, members: &[Member]) -> Vec<String> {
        let names =
            |member| self.get(member).chain(country(member)).cloned().chain([plain_words(member), initials(member)]);
        members.iter().flat_map(names).collect()
    }

    /// How well a name fits these members: the lower, the better.
    pub fn fit(&self, wanted: &str, members: &[Member]) -> Option<u8> {
        if wanted == exact_name(members) {
            return Some(0);
        }
        let (parts, members): (Vec<_>, Vec<_>) = (wanted.split(AND).collect(), named(members).collect());
        if parts.len() != members.len() {
            return None;
        }
        let best_for_part = |part: &&str| members.iter().filter_map(|member| self.fit_one(part, member)).min();
        let is_named = |member: &&Member| parts.iter().any(|part| self.fit_one(part, member).is_some());
        let worst = parts.iter().map(best_for_part).collect::<Option<Vec<_>>>()?.into_iter().max();
        worst.filter(|_| members.iter().all(is_named))
    }

    fn fit_one(&self, wanted: &str, member: &Member) -> Option<u8> {
        let wanted_key = key(wanted);
        let mut names = self.get(member).chain(country(member));
        if wanted == member.name {
            Some(1)
        } else if wanted_key.is_empty() {
            wanted.eq_ignore_ascii_case(&plain_words(member)).then_some(2)
        } else if key(&words_of(&member.name)) == wanted_key || names.any(|name| key(name) == wanted_key) {
            Some(2)
        } else {
            (wanted.len() > 2 && wanted == initials(member)).then_some(3)
        }
    }
}

/// The name that fits these members and no others.
pub(super) fn exact_name(members: &[Member]) -> String {
    Vec::from_iter(members.iter().map(|member| format!("{}={}", member.axis, member.name))).join(AND)
}

/// Leaves out the member that only says that a segment is one.
fn named(members: &[Member]) -> impl Iterator<Item = &Member> {
    members.iter().filter(|member| {
        !member.name.ends_with(":OperatingSegmentsMember") && !member.name.ends_with(":ReportableSegmentsMember")
    })
}

fn country(member: &Member) -> &'static [String] {
    member.name.strip_prefix("country:").and_then(|code| MAPPING.countries.get(code)).map_or(&[], Vec::as_slice)
}

fn plain_words(member: &Member) -> String {
    let words = words_of(&member.name);
    let words = words.trim_end_matches(" Member");
    words.strip_suffix(" Segment").filter(|rest| !rest.ends_with("Non")).unwrap_or(words).into()
}

fn initials(member: &Member) -> String {
    plain_words(member).split(' ').filter(|word| *word != "And").filter_map(|word| word.chars().next()).collect()
}

/// What is left of a name without its case, punctuation, plural and filler words.
fn key(name: &str) -> String {
    let name = name.to_lowercase();
    let key: String = name.split(|next: char| !next.is_alphanumeric()).filter(|word| !FILLERS.contains(word)).collect();
    key.strip_suffix('s').filter(|stem| stem.len() > 3).unwrap_or(&key).into()
}
