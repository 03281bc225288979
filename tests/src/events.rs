//! Reads server-sent events.

use futures_util::{StreamExt, stream::BoxStream};
use reqwest::RequestBuilder;
use serde_json::Value;
use sse_stream::{Sse, SseStream};

use crate::patiently;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub id: Option<String>,
    pub name: String,
    /// A string, if the data is not JSON.
    pub data: Value,
}

pub struct Events(BoxStream<'static, Result<Sse, sse_stream::Error>>);

impl Events {
    pub async fn open(request: RequestBuilder) -> Self {
        let response = patiently("the event stream to open", request.send()).await.unwrap();
        assert!(response.status().is_success(), "the event stream was refused: {:?}", response.text().await);
        Self(SseStream::from_bytes_stream(response.bytes_stream()).boxed())
    }

    /// The next event with data, or `None` once the stream has ended or broken.
    pub async fn next(&mut self) -> Option<Event> {
        patiently("an event", async {
            loop {
                let Sse { id, event, data, .. } = self.0.next().await?.ok()?;
                if let Some(data) = data {
                    let data = serde_json::from_str(&data).unwrap_or(Value::String(data));
                    return Some(Event { id, name: event.unwrap_or_else(|| "message".into()), data });
                }
            }
        })
        .await
    }

    /// Every event up to and including the first that matches.
    pub async fn through(&mut self, mut matches: impl FnMut(&Event) -> bool) -> Vec<Event> {
        let mut events = Vec::new();
        while !events.last().is_some_and(&mut matches) {
            let event = self.next().await;
            events.push(event.unwrap_or_else(|| panic!("the stream ended with no match, after {events:#?}")));
        }
        events
    }
}
