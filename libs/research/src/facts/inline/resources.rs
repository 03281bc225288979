//! The contexts and units in a filing's hidden header, which its facts refer to by id.

use std::{collections::HashMap, sync::Arc};

use quick_xml::events::BytesStart;

use super::attribute;
use crate::facts::{Member, Span, period::day};

type Context = (Span, Arc<[Member]>);

#[derive(Default)]
pub(super) struct Resources {
    pub contexts: HashMap<String, Context>,
    pub units: HashMap<String, Arc<str>>,
    open: Option<Open>,
}

#[derive(Default)]
struct Open {
    id: String,
    text: String,
    start: Option<String>,
    end: String,
    axis: String,
    members: Vec<Member>,
    unit: String,
}

impl Resources {
    pub fn open(&mut self, name: &str, tag: &BytesStart) {
        match (name, &mut self.open) {
            ("context" | "unit", _) => self.open = Some(Open { id: attribute(tag, "id"), ..Open::default() }),
            ("explicitmember" | "typedmember", Some(open)) => {
                (open.axis, open.text) = (attribute(tag, "dimension"), String::new());
            }
            ("unitdenominator", Some(open)) => open.unit.push('/'),
            ("startdate" | "enddate" | "instant" | "measure", Some(open)) => open.text.clear(),
            _ => {}
        }
    }

    pub fn text(&mut self, text: &str) {
        if let Some(open) = &mut self.open {
            open.text.push_str(text);
        }
    }

    pub fn close(&mut self, name: &str) {
        let Some(open) = &mut self.open else { return };
        let text = open.text.trim();
        match name {
            "startdate" => open.start = Some(text.into()),
            "enddate" | "instant" => open.end = text.into(),
            "explicitmember" | "typedmember" => {
                open.members.push(Member { axis: open.axis.clone(), name: text.into() })
            }
            "measure" => {
                let times = if open.unit.is_empty() || open.unit.ends_with('/') { "" } else { "*" };
                open.unit.extend([times, text.rsplit(':').next().unwrap_or(text)]);
            }
            "unit" => self.units.extend(self.open.take().map(|open| (open.id, open.unit.into()))),
            "context" => self.contexts.extend(self.open.take().and_then(Open::context)),
            _ => {}
        }
    }
}

impl Open {
    fn context(mut self) -> Option<(String, Context)> {
        let start = self.start.map_or(Some(None), |start| day(&start).map(Some))?;
        self.members.sort();
        Some((self.id, (Span { start, end: day(&self.end)? }, self.members.into())))
    }
}
