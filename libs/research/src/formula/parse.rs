//! From a formula's text to its tree. Each error says where, and what to write instead.

use std::str::FromStr;

use rust_decimal::Decimal;

use crate::facts::{NoFigure, refuse};

/// In characters.
pub const MAX_LENGTH: usize = 4000;
pub const MAX_DEPTH: usize = 32;
/// Which also bounds how deep a long chain of sums makes the tree.
const MAX_TERMS: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    pub(super) text: String,
    pub(super) root: Node,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Node {
    /// The byte at which it starts, or of its operator.
    pub at: usize,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Number(Decimal),
    Text(String),
    Negative(Box<Node>),
    Binary(Operator, Box<Node>, Box<Node>),
    Call(String, Vec<Node>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    /// Whether it holds when the left is less, equal and greater.
    Compare([bool; 3]),
}

/// Longer signs come before those that they start with. The number is how tightly each binds.
pub(super) const OPERATORS: [(&str, Operator, u8); 15] = [
    ("<=", Operator::Compare([true, true, false]), 1),
    (">=", Operator::Compare([false, true, true]), 1),
    ("==", Operator::Compare([false, true, false]), 1),
    ("!=", Operator::Compare([true, false, true]), 1),
    ("<", Operator::Compare([true, false, false]), 1),
    (">", Operator::Compare([false, false, true]), 1),
    ("=", Operator::Compare([false, true, false]), 1),
    ("+", Operator::Add, 2),
    ("-", Operator::Subtract, 2),
    ("−", Operator::Subtract, 2),
    ("*", Operator::Multiply, 3),
    ("×", Operator::Multiply, 3),
    ("/", Operator::Divide, 3),
    ("÷", Operator::Divide, 3),
    ("^", Operator::Power, POWER),
];
const POWER: u8 = 4;

impl FromStr for Formula {
    type Err = NoFigure;

    fn from_str(text: &str) -> Result<Self, NoFigure> {
        if text.chars().count() > MAX_LENGTH {
            return refuse(format!("A formula can have at most {MAX_LENGTH} characters. Split it up."));
        }
        let mut parser = Parser { text, at: 0, depth: 0, terms: 0 };
        let root = parser.expression(0)?;
        match parser.rest().chars().next() {
            None => Ok(Self { text: text.into(), root }),
            Some(',') => parser.fail("Write numbers without commas, and one formula at a time."),
            Some(')') => parser.fail("This bracket closes nothing."),
            Some(_) => parser.fail("Expected an operator, such as + - * / ^ or <, or the end."),
        }
    }
}

/// Puts the place before a reason.
pub(super) fn at_place(text: &str, at: usize, why: &str) -> String {
    let (before, rest) = text.split_at(at);
    match rest.chars().take(24).collect::<String>() {
        near if near.is_empty() => format!("At the end: {why}"),
        near => format!("At character {} (`{near}`): {why}", before.chars().count() + 1),
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    terms: usize,
}

impl<'a> Parser<'a> {
    /// Skips space.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn take(&mut self, sign: &str) -> bool {
        let is_next = self.rest().starts_with(sign);
        self.at += if is_next { sign.len() } else { 0 };
        is_next
    }

    fn fail<T>(&self, why: &str) -> Result<T, NoFigure> {
        refuse(at_place(self.text, self.at, why))
    }

    fn expression(&mut self, binding: u8) -> Result<Node, NoFigure> {
        (self.depth, self.terms) = (self.depth + 1, self.terms + 1);
        if self.depth > MAX_DEPTH || self.terms > MAX_TERMS {
            return self.fail(&format!("A formula can be at most {MAX_DEPTH} levels deep, with {MAX_TERMS} terms."));
        }
        let mut left = self.operand()?;
        loop {
            let (rest, at) = (self.rest(), self.at);
            let next = OPERATORS.iter().find(|(sign, ..)| rest.starts_with(sign));
            let Some((sign, operator, binds)) = next.filter(|(.., binds)| *binds > binding) else { break };
            self.at += sign.len();
            let right = self.expression(if *binds == POWER { POWER - 1 } else { *binds })?;
            left = Node { at, kind: Kind::Binary(*operator, left.into(), right.into()) };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Node, NoFigure> {
        let (first, at) = (self.rest().chars().next(), self.at);
        let kind = match first {
            _ if self.take("-") || self.take("−") => Kind::Negative(self.expression(POWER - 1)?.into()),
            _ if self.take("+") => return self.expression(POWER - 1),
            _ if self.take("(") => {
                let inner = self.expression(0)?;
                return if self.take(")") {
                    Ok(inner)
                } else {
                    self.fail("Expected an operator or a closing bracket.")
                };
            }
            Some(quote @ ('"' | '\'' | '“')) => self.quoted(quote)?,
            Some('0'..='9' | '.') => self.number()?,
            Some(letter) if letter.is_ascii_alphabetic() => self.call()?,
            _ => {
                return self.fail(
                    "Expected a number, a bracket or a function, such as fact(\"AAPL\", \"revenue\", \"FY2024\").",
                );
            }
        };
        Ok(Node { at, kind })
    }

    fn number(&mut self) -> Result<Kind, NoFigure> {
        let rest = self.rest();
        let is_in_number = |(at, next): &(usize, char)| {
            next.is_ascii_alphanumeric()
                || "._".contains(*next)
                || ("+-".contains(*next) && rest[..*at].ends_with(['e', 'E']))
        };
        let length = rest.char_indices().take_while(is_in_number).count();
        let (digits, power) = rest[..length].split_once(['e', 'E']).unwrap_or((&rest[..length], "0"));
        let power = power.parse::<i8>().ok().and_then(|power| Decimal::from_scientific(&format!("1e{power}")).ok());
        let Some(number) =
            Decimal::from_str_exact(digits).ok().zip(power).and_then(|(digits, power)| digits.checked_mul(power))
        else {
            return self.fail("Expected a number of at most 28 digits, such as 0.05, 5% or 2e9.");
        };
        self.at += length;
        Ok(Kind::Number(if self.take("%") { number / Decimal::ONE_HUNDRED } else { number }))
    }

    fn quoted(&mut self, opening: char) -> Result<Kind, NoFigure> {
        let closing = if opening == '“' { '”' } else { opening };
        let (mut text, mut letters) = (String::new(), self.rest().char_indices().skip(1));
        while let Some((at, letter)) = letters.next() {
            match letter {
                '\\' => text.extend(letters.next().map(|(_, next)| if next == 'n' { '\n' } else { next })),
                _ if letter == closing => {
                    self.at += at + closing.len_utf8();
                    return Ok(Kind::Text(text));
                }
                _ => text.push(letter),
            }
        }
        self.fail("This text has no closing quote.")
    }

    fn call(&mut self) -> Result<Kind, NoFigure> {
        let (rest, start) = (self.rest(), self.at);
        let name = rest.split(|next: char| !next.is_ascii_alphanumeric() && next != '_').next().unwrap_or_default();
        self.at += name.len();
        if !self.take("(") {
            self.at = start;
            return self.fail(&format!("Put text in quotes, as \"{name}\". There are no variables."));
        }
        let mut arguments = Vec::new();
        while !self.take(")") {
            if !arguments.is_empty() && !self.take(",") {
                return self.fail("Expected a comma or a closing bracket.");
            }
            arguments.push(self.expression(0)?);
        }
        Ok(Kind::Call(name.to_lowercase(), arguments))
    }
}
