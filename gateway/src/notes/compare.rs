//! How two notes, or two runs' summaries, differ.

use std::time::{Duration, Instant};

use deskhand_client::api::notes::{ChangeKind, FigureDifference, NoteDifference, TextChange};
use deskhand_events::{
    Refusal,
    note::{Edition, Figure},
};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// After this, what is left counts as replaced whole.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Side {
    pub text: String,
    pub figures: Vec<Figure>,
}

impl Side {
    pub fn of(edition: &Edition) -> Self {
        Self { text: format!("# {}\n\n{}", edition.title, edition.text), figures: edition.figures.clone() }
    }

    fn figure(&self, like: &Figure) -> Option<&Figure> {
        let plain = |figure: &Figure| figure.formula.replace(char::is_whitespace, "");
        self.figures.iter().find(|figure| plain(figure) == plain(like))
    }
}

pub async fn difference(before: Side, after: Side) -> Result<NoteDifference, Refusal> {
    let compare = move || NoteDifference { text: text(&before.text, &after.text), figures: figures(&before, &after) };
    tokio::task::spawn_blocking(compare).await.map_err(|error| Refusal::unavailable(error.to_string()))
}

fn text(before: &str, after: &str) -> Vec<TextChange> {
    let [old, new] = [before, after].map(|text| Vec::from_iter(text.split_inclusive(char::is_whitespace)));
    let mut changes = Vec::new();
    for step in capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(Instant::now() + PATIENCE)) {
        let (tag, before, after) = step.as_tag_tuple();
        let parts = match tag {
            DiffTag::Equal => vec![(ChangeKind::Same, &old[before])],
            _ => vec![(ChangeKind::Removed, &old[before]), (ChangeKind::Added, &new[after])],
        };
        let parts = parts.into_iter().filter(|(_, words)| !words.is_empty());
        changes.extend(parts.map(|(change, words)| TextChange { change, text: words.concat() }));
    }
    changes
}

fn figures(before: &Side, after: &Side) -> Vec<FigureDifference> {
    let mut differences: Vec<FigureDifference> = Vec::new();
    for figure in before.figures.iter().chain(&after.figures) {
        let (old, new) = (before.figure(figure), after.figure(figure));
        let formula = &old.unwrap_or(figure).formula;
        if old.map(|it| it.value) != new.map(|it| it.value) && differences.iter().all(|known| known.formula != *formula)
        {
            let [before, after] = [old, new].map(|side| side.map(|it| it.text.clone()));
            differences.push(FigureDifference { formula: formula.clone(), before, after });
        }
    }
    differences
}
