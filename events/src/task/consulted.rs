//! What a child really read and calculated, as its parent is shown it.

use serde::{Deserialize, Serialize};

use crate::{ToolCall, shorten};

const MAX_LISTED: usize = 20;
const CALL_CHARACTERS: usize = 160;
const VALUES_CHARACTERS: usize = 600;
/// The tool whose results are listed too, since they are the figures that a report should give.
const CALCULATE: &str = "calculate";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Consulted {
    listed: Vec<String>,
    others: usize,
}

impl Consulted {
    pub fn add(&mut self, call: &ToolCall, result: &str) {
        let on_one_line = |text: &str, most| {
            let start = &text[..text.floor_char_boundary(4 * most)];
            shorten(&Vec::from_iter(start.split_whitespace()).join(" "), most)
        };
        let entry = if call.name == CALCULATE {
            let values = Vec::from_iter(result.lines().filter(|line| !line.starts_with('<'))).join("; ");
            format!("{CALCULATE} gave {}", on_one_line(&values, VALUES_CHARACTERS))
        } else {
            format!("{} {}", call.name, on_one_line(&call.arguments, CALL_CHARACTERS))
        };
        if self.listed.len() == MAX_LISTED {
            self.others += 1;
        } else if !self.listed.contains(&entry) {
            self.listed.push(entry);
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let others = (self.others > 0).then(|| format!("and {} more calls", self.others));
        self.listed.iter().cloned().chain(others).collect()
    }
}
