//! Reads with EventStoreDB's official Rust client. It takes the requests, and gives the answers, of
//! `kurrentdb_reader.py`, so that one test serves both.

use eventstore::{
    Client, EventData, Position, ReadAllOptions, ReadStream, ReadStreamOptions, ResolvedEvent, Result, StreamPosition,
    SubscribeToAllOptions, SubscribeToStreamOptions, Subscription, SubscriptionEvent,
};
use serde_json::{Value, json};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let client = Client::new(std::env::args().nth(1).unwrap().parse().unwrap()).unwrap();
    for line in std::io::stdin().lines() {
        let (method, arguments, count): (String, Value, Option<usize>) = serde_json::from_str(&line.unwrap()).unwrap();
        let answer = answer(&client, &method, &arguments, count.unwrap_or(usize::MAX)).await;
        println!("{}", answer.map_or_else(|error| json!(format!("{error:?}")), Value::from));
    }
}

async fn answer(client: &Client, method: &str, arguments: &Value, count: usize) -> Result<Vec<Value>> {
    let stream = arguments["stream_name"].as_str().unwrap_or_default();
    let backwards = arguments["backwards"] == true;
    let from_end = backwards || arguments["from_end"] == true;
    let revision = start(arguments["stream_position"].as_u64(), from_end);
    let position =
        start(arguments["commit_position"].as_u64().map(|at| Position { commit: at, prepare: at }), from_end);
    let limit = arguments["limit"].as_u64().map_or(usize::MAX, |limit| limit as usize);
    match method {
        "read_stream" => {
            let options = ReadStreamOptions::default().position(revision).max_count(limit);
            read(client.read_stream(stream, &if backwards { options.backwards() } else { options }).await?).await
        }
        "read_all" => {
            let options = ReadAllOptions::default().position(position).max_count(limit);
            read(client.read_all(&if backwards { options.backwards() } else { options }).await?).await
        }
        "subscribe_to_stream" => {
            let options = SubscribeToStreamOptions::default().start_from(revision);
            follow(client.subscribe_to_stream(stream, &options).await, count).await
        }
        "subscribe_to_all" => {
            follow(client.subscribe_to_all(&SubscribeToAllOptions::default().position(position)).await, count).await
        }
        _ => {
            let event = EventData::json("forged", &json!({})).unwrap();
            client.append_to_stream(stream, &Default::default(), event).await.map(|_| Vec::new())
        }
    }
}

fn start<T>(given: Option<T>, from_end: bool) -> StreamPosition<T> {
    given.map_or(if from_end { StreamPosition::End } else { StreamPosition::Start }, StreamPosition::Position)
}

async fn read(mut stream: ReadStream) -> Result<Vec<Value>> {
    let mut events = Vec::new();
    while let Some(event) = stream.next().await? {
        events.push(describe(&event));
    }
    Ok(events)
}

async fn follow(mut subscription: Subscription, count: usize) -> Result<Vec<Value>> {
    let mut events = Vec::new();
    while events.len() < count {
        match subscription.next_subscription_event().await? {
            SubscriptionEvent::Confirmed(_) => println!(r#""subscribed""#),
            SubscriptionEvent::EventAppeared(event) => events.push(describe(&event)),
            _ => {}
        }
    }
    Ok(events)
}

fn describe(event: &ResolvedEvent) -> Value {
    let event = event.get_original_event();
    json!({
        "id": event.id.to_string(),
        "stream": event.stream_id,
        "revision": event.revision,
        "position": event.position.commit,
        "type": event.event_type,
        "data": event.as_json::<Value>().unwrap(),
        "metadata": serde_json::from_slice::<Value>(&event.custom_metadata).unwrap(),
    })
}
