//! What a client has been told, and must be true from then on: on every node, and in every later backup.

use std::collections::HashMap;

use deskhand_tests::*;

#[derive(Clone, Debug)]
pub enum Fact {
    /// Exactly one event of this type has the text in its data.
    LoggedOnce { event: &'static str, text: String },
    /// `None` for a path that is not found.
    Reads { path: String, text: Option<String> },
    /// So many items of the list have the text.
    Lists { path: String, text: String, items: usize },
}

/// An export of the log.
#[derive(Default)]
pub struct Exported {
    pub text: String,
    /// Each event's stream and type, in order.
    pub course: Vec<(String, String)>,
    data: HashMap<String, Vec<String>>,
}

impl Exported {
    pub async fn from(server: &Api) -> Self {
        // It is refused while the node cleans itself of an erasure.
        let export = async || Some(server.get("/v1/log/export").await).filter(|answer| answer.status == 200);
        let mut log = Self::default();
        let text = eventually("an export", export).await.text;
        for line in text.lines() {
            let record = &serde_json::from_str::<Value>(line).unwrap()["record"];
            for event in record["events"].as_array().unwrap() {
                let kind = event["type"].as_str().unwrap();
                log.course.push((record["header"]["stream"].as_str().unwrap().into(), kind.into()));
                log.data.entry(kind.into()).or_default().push(event["data"].to_string());
            }
        }
        Self { text, ..log }
    }

    pub fn count(&self, event: &str, text: &str) -> usize {
        self.data.get(event).into_iter().flatten().filter(|data| data.contains(text)).count()
    }
}

/// Says what is wrong with each fact that does not hold.
pub async fn check(facts: &[Fact], server: &Api, log: &Exported) -> Vec<String> {
    let mut found = Vec::new();
    for fact in facts {
        found.extend(match fact {
            Fact::LoggedOnce { event, text } => {
                let count = log.count(event, text);
                (count != 1).then(|| format!("{event} with {text} is on record {count} times"))
            }
            Fact::Reads { path, text } => {
                let answer = server.get(path).await;
                let holds = text.as_ref().map_or(answer.status == 404, |text| answer.text == *text);
                (!holds).then(|| format!("{path} gives {} {:.300}", answer.status, answer.text))
            }
            Fact::Lists { path, text, items } => {
                let answer = server.get(path).await;
                let listed = answer.json["items"].as_array().into_iter().flatten();
                let holds = listed.filter(|item| item.to_string().contains(text)).count() == *items;
                (!holds).then(|| format!("{path} does not list {items}: {}", answer.text))
            }
        });
    }
    found
}
