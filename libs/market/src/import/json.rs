//! Vendors' JSON: finds the records, wherever they are nested, and lays them out as a table.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{
    columns::{Columns, Field},
    native,
    numbers::DecimalMark,
    reading::{Hints, Place, Reading},
    table::{NO_ROOM, Row, Table, room_for_rows},
    times::{DateOrder, Stamp},
};

const MAX_KEYS: usize = 200;

type Cells = Vec<(String, String)>;

pub(super) fn read(text: &str, hints: &Hints) -> Result<Reading, String> {
    if native::is_native(text) {
        return native::read(text);
    }
    read_values(&parse_exactly(text)?, hints)
}

/// Every value in the text, with its numbers as strings so that none passes through a float.
pub fn parse_exactly(text: &str) -> Result<Vec<Value>, String> {
    let mut quoted = String::with_capacity(text.len() + text.len() / 4);
    let (mut in_string, mut is_escaped, mut in_number) = (false, false, false);
    for character in text.chars() {
        let is_numeric = character.is_ascii_digit() || character == '-' || (in_number && ".eE+".contains(character));
        if !in_string && is_numeric != in_number {
            quoted.push('"');
            in_number = is_numeric;
        }
        in_string ^= character == '"' && !is_escaped;
        is_escaped = in_string && character == '\\' && !is_escaped;
        quoted.push(character);
    }
    let values = serde_json::Deserializer::from_str(&quoted).into_iter().collect::<Result<_, _>>();
    values.map_err(|error| {
        let cause = error.to_string();
        format!(
            "it is not valid JSON: {} at line {}.",
            cause.split(" at line").next().unwrap_or_default(),
            error.line()
        )
    })
}

/// Values with no records give no events, and no error.
pub fn read_values(values: &[Value], hints: &Hints) -> Result<Reading, String> {
    let room = Some(room_for_rows(values.iter().map(weight).sum()));
    let mut records = Records { hints, headings: Vec::new(), places: HashMap::new(), rows: Vec::new(), room };
    values.iter().for_each(|value| records.find(value, &Cells::new()));
    let Records { headings, rows, room, .. } = records;
    room.ok_or(NO_ROOM)?;
    if rows.is_empty() {
        return Ok(Reading::default());
    }
    let mut table = Table { columns: Columns::named(&headings), headings, rows, hints, mark: Some(DecimalMark::Point) };
    table.name_columns()?;
    table.read(Reading::default())
}

struct Records<'a> {
    hints: &'a Hints,
    headings: Vec<String>,
    places: HashMap<String, usize>,
    rows: Vec<Row>,
    /// For more rows, until it has run out.
    room: Option<usize>,
}

impl Records<'_> {
    /// `inherited` is what the objects around the value say about the company.
    fn find(&mut self, value: &Value, inherited: &Cells) {
        match value {
            Value::Array(items)
                if items.iter().take(20).filter_map(Value::as_object).any(|item| self.is_record(&cells(item))) =>
            {
                items.iter().for_each(|item| self.add(inherited, item.as_object().map(cells).unwrap_or_default()));
            }
            Value::Array(items) => items.iter().for_each(|item| self.find(item, inherited)),
            Value::Object(object) => self.find_in(object, inherited),
            _ => {}
        }
    }

    fn find_in(&mut self, object: &Map<String, Value>, inherited: &Cells) {
        let (own, inherited) = (cells(object), about_the_company(object, inherited));
        let mut lists = Vec::new();
        parallel_lists(object, &mut lists);
        if self.is_record(&lists) {
            for index in 0..lists.iter().map(|(_, list)| list.len()).max().unwrap_or(0) {
                let cell = |(key, list): &(String, &[Value])| Some((key.clone(), scalar(list.get(index)?)?));
                self.add(&inherited, lists.iter().filter_map(cell).collect());
            }
            return;
        }
        let holds_a_list =
            |value: &Value| value.as_array().is_some_and(|items| items.len() > 1 && items[0].is_object());
        if self.is_record(&own)
            && (Columns::named(own.iter().map(|(key, _)| key)).has(Field::Headline)
                || !object.values().any(holds_a_list))
        {
            return self.add(&inherited, own);
        }
        for (key, value) in object {
            match value {
                Value::Object(day) if Stamp::parse(key, DateOrder::Ymd).is_some() => {
                    self.add(&inherited, [("date".into(), key.clone())].into_iter().chain(cells(day)).collect());
                }
                _ if !key.contains(char::is_lowercase)
                    && key.parse::<deskhand_events::market::Ticker>().is_ok()
                    && key.contains(char::is_alphabetic) =>
                {
                    self.find(value, &vec![("ticker".into(), key.clone())]);
                }
                _ => self.find(value, &inherited),
            }
        }
    }

    fn is_record<T>(&self, cells: &[(String, T)]) -> bool {
        let mut columns = Columns::named(cells.iter().map(|(key, _)| key));
        for (field, name) in &self.hints.columns {
            if let Some(column) = cells.iter().position(|(key, _)| key.eq_ignore_ascii_case(name)) {
                columns.set(*field, column);
            }
        }
        columns.has(Field::Date) && columns.have_a_subject()
    }

    fn add(&mut self, inherited: &Cells, own: Cells) {
        let Some(room) = self.room else { return };
        let names_its_ticker =
            own.iter().any(|(key, _)| ["symbol", "symbols", "sym", "tickers"].contains(&key.as_str()));
        let inherited = inherited.iter().filter(|(key, _)| key != "ticker" || !names_its_ticker).cloned();
        let mut cells = vec![String::new(); self.headings.len()];
        for (key, text) in inherited.chain(own) {
            if !self.places.contains_key(&key) && self.headings.len() < MAX_KEYS {
                self.places.insert(key.clone(), self.headings.len());
                self.headings.push(key.clone());
                cells.push(String::new());
            }
            if let Some(&column) = self.places.get(&key) {
                cells[column] = text;
            }
        }
        let row = Row { place: Place::Record(self.rows.len() as u64 + 1), cells: cells.into() };
        self.room = room.checked_sub(row.weight());
        self.rows.push(row);
    }
}

fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => fields.iter().map(|(key, field)| key.len() + weight(field)).sum(),
            _ => 0,
        }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// An object's values, with those of the objects directly in it as `outer.inner`, and with lists joined by commas.
fn cells(object: &Map<String, Value>) -> Cells {
    let mut cells = Cells::new();
    for (key, value) in object.iter().take(MAX_KEYS) {
        // Bars and trades have one-letter keys that differ only by case.
        let key = match key.as_str() {
            "T" if value.as_str().is_some_and(|kind| kind.contains(char::is_lowercase)) => continue,
            "c" if value.is_array() => continue,
            "S" | "T" => "symbol",
            "s" if !object.contains_key("t") => "t",
            key if key.ends_with("_guidance") => {
                cells.push(("guidance".into(), String::new()));
                key
            }
            key => key,
        };
        match value {
            Value::Object(inner) => {
                let own = inner
                    .iter()
                    .take(MAX_KEYS)
                    .filter(|(name, _)| name.chars().all(char::is_lowercase) || name.len() > 1);
                cells.extend(own.filter_map(|(name, value)| Some((format!("{key}.{name}"), scalar(value)?))));
            }
            Value::Array(items) if key != "items" || items.iter().all(Value::is_string) => {
                cells.push((key.into(), items.iter().take(500).filter_map(scalar).collect::<Vec<_>>().join(",")));
            }
            Value::Array(_) => {}
            _ => cells.push((key.into(), scalar(value).unwrap_or_default())),
        }
    }
    cells
}

/// Lists of plain values that hold a column each, here or inside `indicators` as charts have them.
fn parallel_lists<'v>(object: &'v Map<String, Value>, lists: &mut Vec<(String, &'v [Value])>) {
    for (key, value) in object.iter().take(MAX_KEYS) {
        match value {
            Value::Array(items) if key == "quote" => {
                items.iter().take(1).filter_map(Value::as_object).for_each(|inner| parallel_lists(inner, lists));
            }
            Value::Array(items) if !items.iter().any(|item| item.is_object() || item.is_array()) => {
                lists.push((key.clone(), items))
            }
            Value::Object(inner) if key == "indicators" => parallel_lists(inner, lists),
            _ => {}
        }
    }
}

fn about_the_company(object: &Map<String, Value>, inherited: &Cells) -> Cells {
    let mut about = inherited.clone();
    for (key, text) in cells(object).into_iter().filter(|(_, text)| !text.is_empty() && text.len() < 1000) {
        let key = match key.to_lowercase().as_str() {
            "ticker" | "tickers" | "symbol" | "meta.symbol" | "meta data.2. symbol" => "ticker",
            "cik" => "cik",
            "name" if object.contains_key("cik") => "company",
            _ => continue,
        };
        about.retain(|(known, _)| known != key);
        about.push((key.into(), text));
    }
    about
}
