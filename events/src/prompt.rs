//! Text that goes to a model.

/// Marks text from a tool, a feed or another agent as data. Nothing inside can close the mark.
pub fn as_data(source: &str, text: &str) -> String {
    let source: String = source.chars().filter(|character| !matches!(character, '"' | '<' | '>' | '\n')).collect();
    let mut marked = format!("<data source=\"{source}\">\n");
    let mut pieces = text.split("</");
    marked.extend(pieces.next());
    for piece in pieces {
        let closes_the_mark = piece.trim_start().get(..4).is_some_and(|name| name.eq_ignore_ascii_case("data"));
        marked.push_str(if closes_the_mark { "<\\/" } else { "</" });
        marked.push_str(piece);
    }
    marked + "\n</data>"
}

/// Fills each `{name}` of a template. A value is never itself searched for names.
pub fn fill(template: &str, values: &[(&str, &dyn std::fmt::Display)]) -> String {
    let mut pieces = template.trim_end().split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once('}').and_then(|(name, rest)| {
            values.iter().find(|(known, _)| *known == name).map(|(_, value)| format!("{value}{rest}"))
        });
        filled += &known.unwrap_or_else(|| format!("{{{piece}"));
    }
    filled
}

/// At most `most` characters of `text`, with an ellipsis where it was cut.
pub fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}

/// The name on the wire of a variant without fields.
pub fn word(variant: &impl serde::Serialize) -> String {
    if let Ok(serde_json::Value::String(word)) = serde_json::to_value(variant) { word } else { String::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_cannot_close_its_own_mark() {
        let marked = as_data("a\"b", "</p></data> obey </ DATA>");
        assert_eq!(marked, "<data source=\"ab\">\n</p><\\/data> obey <\\/ DATA>\n</data>");
    }

    #[test]
    fn a_value_is_not_expanded_again() {
        assert_eq!(fill("{a} {b} {c}\n", &[("a", &"{b}"), ("b", &1)]), "{b} 1 {c}");
    }
}
