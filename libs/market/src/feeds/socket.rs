//! A vendor's WebSocket: sign in, subscribe, fill the gap over HTTP, then listen.

use std::{collections::BTreeSet, time::Duration};

use deskhand_events::market::{Mode, Ticker};
use futures_util::{FutureExt, SinkExt, StreamExt};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, value::RawValue};
use tokio::{net::TcpStream, time::timeout};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream,
    tungstenite::{self, Message, protocol::WebSocketConfig},
};
use url::Url;

use super::{
    records::{Record, reading},
    run::{FeedError, Run},
    vendor::{Cursor, TopicFeed, Vendor, listed_tickers},
    web::{AFTER_REFUSAL, Web},
};

const HANDSHAKE: Duration = Duration::from_secs(20);
/// A socket that says nothing for this long is pinged, and given up after as long again.
const QUIET: Duration = Duration::from_secs(30);
const MAX_FRAME_BYTES: usize = 8 << 20;
const SAVE_EVERY: chrono::TimeDelta = chrono::TimeDelta::seconds(30);

/// Both vendors send frames that are JSON arrays, of records and of notices.
pub(super) struct Protocol {
    pub url: Url,
    pub sign_in: SecretString,
    /// From `subscribe` or `unsubscribe`, and the tickers.
    pub request: fn(&str, &[Ticker]) -> Value,
    pub notice: fn(&RawValue) -> Option<Notice>,
    pub record: fn(&RawValue) -> Record,
}

pub(super) enum Notice {
    Connected,
    SignedIn,
    /// The key or the plan is at fault.
    Refused(String),
    Failed(String),
}

struct Socket<'a> {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    protocol: &'a Protocol,
    web: &'a Web,
}

/// Returns only with an error, or when no ticker is left to follow.
pub(super) async fn stream<V: Vendor>(
    feed: &TopicFeed<V>,
    protocol: &Protocol,
    run: &Run<'_>,
    mut cursor: Cursor,
) -> Result<(), FeedError> {
    let opened = timeout(HANDSHAKE, Socket::open(protocol, feed.vendor.web())).await;
    let mut socket = opened.map_err(|_| "The socket did not sign in. Check socket_url.".to_owned())??;
    let (mut followed, mut subscribed) = (run.followed.clone(), BTreeSet::new());
    let (mut saved_at, mut is_pinged) = (run.now(), false);
    followed.mark_changed();
    loop {
        tokio::select! {
                    biased;
                    Ok(()) = followed.changed() => {
                        let tickers = listed_tickers(run);
                        if run.tickers().is_empty() {
                            return Ok(());
                        }
                        socket.request("unsubscribe", subscribed.difference(&tickers)).await?;
                        socket.request("subscribe", tickers.difference(&subscribed)).await?;
                        // Subscribing comes first, so that nothing falls between the two. Frames wait in the meantime.
                        // A round that is taken up again leaves out the tickers that it had done, so a whole one follows.
                        for _ in 0..=u8::from(cursor.is_in_a_round()) {
                        feed.catch_up(run, &tickers, &mut cursor).await?;
        }
                        subscribed = tickers;
                    }
                    heard = timeout(QUIET, socket.stream.next()) => {
                        let Ok(heard) = heard else {
                            if std::mem::replace(&mut is_pinged, true) {
                                return Err("The socket stopped answering.".to_owned().into());
                            }
                            socket.stream.send(Message::Ping(Default::default())).await.map_err(lost)?;
                            continue;
                        };
                        is_pinged = false;
                        let ((items, ended), record) = (socket.gather(heard), protocol.record);
                        let events = run.read(move || Ok(reading(items.iter().map(|item| record(item))))).await?;
                        cursor.pass(&events, run.now());
                        run.store(Mode::Live, events).await?;
                        if ended.is_err() || run.now() - saved_at > SAVE_EVERY {
                            saved_at = run.now();
                            run.save_cursor(&cursor).await?;
                        }
                        ended?;
                    }
                }
        run.working();
    }
}

type Heard = Option<tungstenite::Result<Message>>;

impl<'a> Socket<'a> {
    async fn open(protocol: &'a Protocol, web: &'a Web) -> Result<Self, FeedError> {
        let config = WebSocketConfig::default().max_message_size(Some(MAX_FRAME_BYTES));
        let connected = tokio_tungstenite::connect_async_with_config(protocol.url.as_str(), Some(config), true).await;
        let mut socket = Self { stream: connected.map_err(lost)?.0, protocol, web };
        loop {
            let heard = socket.stream.next().await;
            for notice in socket.hear(heard, &mut Vec::new())? {
                match notice {
                    Notice::SignedIn => return Ok(socket),
                    _ => socket.send(protocol.sign_in.expose_secret()).await?,
                }
            }
        }
    }

    async fn send(&mut self, text: &str) -> Result<(), FeedError> {
        self.stream.send(Message::text(text)).await.map_err(lost)
    }

    async fn request(&mut self, action: &str, tickers: impl Iterator<Item = &Ticker>) -> Result<(), FeedError> {
        let tickers: Vec<_> = tickers.copied().collect();
        if tickers.is_empty() {
            Ok(())
        } else {
            self.send(&(self.protocol.request)(action, &tickers).to_string()).await
        }
    }

    /// The items of the frame and of those that already wait behind it, and whether the socket ended among them.
    fn gather(&mut self, first: Heard) -> (Vec<Box<RawValue>>, Result<(), FeedError>) {
        let (mut items, mut bytes, mut next) = (Vec::new(), 0, Some(first));
        while let Some(heard) = next {
            bytes += heard.iter().flatten().map(Message::len).sum::<usize>();
            if let Err(error) = self.hear(heard, &mut items) {
                return (items, Err(error));
            }
            next = (bytes < MAX_FRAME_BYTES).then(|| self.stream.next().now_or_never()).flatten();
        }
        (items, Ok(()))
    }

    /// Adds a frame's items to `all`, and gives its harmless notices. Any other ends the socket.
    fn hear(&self, heard: Heard, all: &mut Vec<Box<RawValue>>) -> Result<Vec<Notice>, FeedError> {
        let text = match heard.transpose().map_err(lost)? {
            None | Some(Message::Close(_)) => return Err("The server closed the socket.".to_owned().into()),
            Some(Message::Text(text)) => text,
            Some(_) => return Ok(Vec::new()),
        };
        let items: Vec<Box<RawValue>> =
            serde_json::from_str(&text).map_err(|_| "The socket sent a frame that is no JSON array.".to_owned())?;
        let check = |notice| match notice {
            Notice::Refused(said) => Err(FeedError {
                detail: format!("The socket was refused ({}). Check the key and the plan.", self.web.redact(&said)),
                wait: Some(AFTER_REFUSAL),
            }),
            Notice::Failed(said) => Err(format!("The socket failed ({}).", self.web.redact(&said)).into()),
            Notice::Connected | Notice::SignedIn => Ok(notice),
        };
        let notices = items.iter().filter_map(|item| (self.protocol.notice)(item)).map(check).collect();
        all.extend(items);
        notices
    }
}

fn lost(error: tungstenite::Error) -> FeedError {
    format!("The socket was lost: {error}.").into()
}
