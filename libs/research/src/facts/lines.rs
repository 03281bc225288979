//! The lines that `fact` takes. `lines.toml` says how each is found.

use std::{collections::HashMap, sync::LazyLock};

use serde::Deserialize;

use super::{NoFigure, nearest, refuse, words_of};

pub(super) static MAPPING: LazyLock<Mapping> = LazyLock::new(|| {
    let mut mapping: Mapping = toml::from_str(include_str!("lines.toml")).expect("lines.toml is valid");
    for way in mapping.lines.iter_mut().flat_map(|line| &mut line.ways) {
        let expand = |name: &String| match name.strip_prefix('@') {
            Some(group) => mapping.groups[group].clone(),
            None => vec![name.clone()],
        };
        way.unless = way.unless.iter().flat_map(expand).map(|name| qualified(&name)).collect();
    }
    mapping
});

#[derive(Deserialize)]
pub(super) struct Mapping {
    #[serde(rename = "line")]
    pub lines: Vec<Line>,
    groups: HashMap<String, Vec<String>>,
    pub countries: HashMap<String, Vec<String>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Line {
    pub name: String,
    pub title: String,
    pub statement: String,
    #[serde(default)]
    pub kind: Kind,
    pub ways: Vec<Way>,
    #[serde(default)]
    pub at_least: Vec<Sum>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    #[default]
    Flow,
    Balance,
    Average,
    PerShare,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Way {
    pub sum: Sum,
    #[serde(default)]
    pub unless: Vec<String>,
    pub equals: Option<Sum>,
    pub column: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(from = "String")]
pub(super) struct Sum(pub Vec<Term>);

#[derive(Clone)]
pub(super) struct Term {
    pub concept: String,
    pub is_subtracted: bool,
    pub is_optional: bool,
}

impl From<String> for Sum {
    fn from(text: String) -> Self {
        let words: Vec<_> = ["+"].into_iter().chain(text.split(' ')).collect();
        let terms = words.as_chunks().0.iter().map(|[sign, name]| Term {
            concept: qualified(name.trim_end_matches('?')),
            is_subtracted: *sign == "-",
            is_optional: name.ends_with('?'),
        });
        Self(terms.collect())
    }
}

fn qualified(name: &str) -> String {
    if name.contains(':') { name.into() } else { format!("us-gaap:{name}") }
}

impl Line {
    pub fn named(name: &str) -> Result<&'static Self, NoFigure> {
        MAPPING.lines.iter().find(|line| line.name.eq_ignore_ascii_case(name)).map(Ok).unwrap_or_else(|| {
            let names = nearest(name, MAPPING.lines.iter().map(|line| line.name.clone()), usize::MAX);
            refuse(format!("There is no line {name:?}. Lines: {names}; or a concept, such as us-gaap:GrossProfit."))
        })
    }

    /// The line that is one concept and nothing else.
    pub fn of_concept(concept: &str, kind: Kind) -> Self {
        let sum = Sum(vec![Term { concept: concept.into(), is_subtracted: false, is_optional: false }]);
        let ways = vec![Way { sum, unless: Vec::new(), equals: None, column: None }];
        Self { name: concept.into(), title: words_of(concept), kind, ways, ..Self::default() }
    }

    pub fn is_concept(&self) -> bool {
        self.name.contains(':')
    }

    pub fn concepts(&self) -> impl Iterator<Item = &str> {
        self.ways.iter().flat_map(|way| &way.sum.0).map(|term| term.concept.as_str())
    }
}
