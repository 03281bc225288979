//! Takes a formula apart, and writes it out again with something else in place of its calls.

use super::{
    Formula,
    parse::{Kind, Node, OPERATORS},
};

impl Formula {
    /// If all of it is one call: the function, and each argument that is plain text.
    pub fn as_call(&self) -> Option<(&str, Vec<Option<&str>>)> {
        let Kind::Call(name, arguments) = &self.root.kind else { return None };
        Some((name, arguments.iter().map(Node::text).collect()))
    }

    /// The first argument, if all of it is one call.
    pub fn first_argument(&self) -> Option<Self> {
        let Kind::Call(_, arguments) = &self.root.kind else { return None };
        Some(Self { text: self.text.clone(), root: arguments.first()?.clone() })
    }

    /// With these in place of its calls, from left to right. It has the brackets that a spreadsheet needs too.
    pub fn with_calls(&self, calls: impl IntoIterator<Item = String>) -> String {
        write(&self.root, 0, &mut calls.into_iter())
    }
}

impl Node {
    pub(super) fn text(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.kind { Some(text.trim()) } else { None }
    }
}

/// What binds less tightly than `tightness` is bracketed.
fn write(node: &Node, tightness: u8, calls: &mut dyn Iterator<Item = String>) -> String {
    let (text, binds) = match &node.kind {
        Kind::Number(number) => return number.normalize().to_string(),
        Kind::Text(_) | Kind::Call(..) => return calls.next().unwrap_or_default(),
        Kind::Negative(inner) => (format!("-{}", write(inner, u8::MAX, calls)), 0),
        Kind::Binary(operator, left, right) => {
            let signs = OPERATORS.iter().filter(|(_, known, _)| known == operator);
            let (sign, _, binds) = signs.min_by_key(|(sign, ..)| sign.len()).copied().unwrap_or(OPERATORS[0]);
            let left = write(left, binds + u8::from(sign == "^"), calls);
            (format!("{left} {sign} {}", write(right, binds + 1, calls)), binds)
        }
    };
    if binds < tightness { format!("({text})") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_means_the_same_when_it_is_written_out_again() {
        for (typed, written) in [
            ("(a() − b()) ÷ b()", "(A - B) / C"),
            ("a() - (b() - 5%) * 2e3", "A - (B - 0.05) * 2000"),
            ("-a() ^ 2", "-(A ^ 2)"),
            ("(a() ^ 2) ^ -(1 / 3)", "(A ^ 2) ^ (-(1 / 3))"),
            ("a() / (b() / c()) == 1", "A / (B / C) = 1"),
        ] {
            let formula: Formula = typed.parse().unwrap();
            assert_eq!(formula.with_calls(["A", "B", "C"].map(String::from)), written);
        }
    }
}
