//! Exports traces to an OpenTelemetry collector, over OTLP's HTTP protocol.
//!
//! One node follows the log, and keeps its place beside it. While the collector is down it only falls behind.

mod otlp;
mod spans;

use std::{convert::Infallible, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use deskhand_client::{Failure, OrFail};
use deskhand_events::Refusal;
use deskhand_io::{BackOff, Reach, http_client, root_cause, settings::from_environment};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use prost::Message;
use reqwest::{
    StatusCode,
    header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use serde_json::json;
use url::Url;

use self::{
    otlp::{Attribute, Export, Resource, ResourceSpans, Scope, ScopeSpans, Span},
    spans::Spans,
};
use crate::{
    access::{
        Desk,
        background::{keep_on, on_one_node},
    },
    check::{Check, CheckStatus, Examined},
};

const CURSOR: &str = "traces-through";
const GATHER_FOR: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(10);
/// A request ends with the record that takes it to this size.
const BATCH_BYTES: usize = 512 << 10;

/// Where traces go, as the environment gives it.
pub struct Collector(String);

impl Collector {
    pub fn from_environment() -> Option<Self> {
        let is = |variable, value: &str| from_environment(variable).is_some_and(|it| it.eq_ignore_ascii_case(value));
        let shared = || {
            from_environment("OTEL_EXPORTER_OTLP_ENDPOINT")
                .map(|base| format!("{}/v1/traces", base.trim_end_matches('/')))
        };
        let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        from_environment("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or_else(shared).filter(|_| !is_off).map(Self)
    }
}

fn setting(name: &str) -> Option<String> {
    from_environment(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| from_environment(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// Reads `a=1,b=2`.
fn pairs(list: Option<String>) -> Vec<(String, String)> {
    let plain = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let pairs = list.iter().flat_map(|list| list.split(',')).filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (plain(name), plain(value))).collect()
}

pub struct Exporter {
    url: Url,
    http: reqwest::Client,
    resource: Vec<Attribute>,
    with_content: bool,
    trouble: Mutex<Option<String>>,
}

pub fn start(desk: &Desk, Collector(url): Collector) -> Result<Arc<Exporter>, Failure> {
    let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url
        .ok_or_else(|| Failure::new("OTEL_EXPORTER_OTLP_ENDPOINT must be an address such as http://localhost:4318."))?;
    let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/x-protobuf"))]);
    for (name, value) in pairs(setting("HEADERS")) {
        let unusable = "OTEL_EXPORTER_OTLP_HEADERS cannot be used";
        headers.insert(name.parse::<HeaderName>().or_fail(unusable)?, value.parse().or_fail(unusable)?);
    }
    if setting("PROTOCOL").is_some_and(|protocol| protocol == "grpc") {
        tracing::warn!(
            "traces go by HTTP, not gRPC: give OTEL_EXPORTER_OTLP_TRACES_ENDPOINT the collector's HTTP address"
        );
    }
    let mut resource = json!({ "service.name": "deskhand", "service.version": env!("CARGO_PKG_VERSION") });
    let named = from_environment("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name));
    pairs(from_environment("OTEL_RESOURCE_ATTRIBUTES"))
        .into_iter()
        .chain(named)
        .for_each(|(name, value)| resource[name] = value.into());
    let content = from_environment("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
    let exporter = Arc::new(Exporter {
        http: http_client(Reach::of(&url))
            .default_headers(headers)
            .timeout(TIMEOUT)
            .build()
            .or_fail("No HTTP client")?,
        url,
        resource: otlp::attributes(resource),
        with_content: content.is_some_and(|value| value.eq_ignore_ascii_case("true")),
        trouble: Mutex::default(),
    });
    let (running, log_at_start) = (exporter.clone(), desk.node.views().position().sequence());
    on_one_node(desk, "traces", async move |desk| {
        keep_on("the export of traces", || running.run(desk, log_at_start)).await
    });
    Ok(exporter)
}

impl Exporter {
    async fn run(&self, desk: &Desk, log_at_start: u64) -> Result<Infallible, Refusal> {
        let saved = desk.data.store.settle_value(CURSOR, &log_at_start.to_string()).await?;
        let mut follower = desk.node.views().follow(saved.parse().unwrap_or(log_at_start));
        let mut reader = Spans::new(&desk.node, self.with_content);
        loop {
            if follower.is_caught_up() {
                follower.ready().await?;
                tokio::time::sleep(GATHER_FOR).await;
            }
            let (mut spans, mut bytes) = (Vec::new(), 0);
            while bytes < BATCH_BYTES && !follower.is_caught_up() {
                let before = spans.len();
                for record in follower.next().await? {
                    match reader.read(&record, &mut spans).await.map_err(Refusal::from) {
                        Err(refusal) if !refusal.will_pass() => {
                            tracing::error!(stream = %record.header.stream, "a record gives no spans: {refusal}")
                        }
                        outcome => outcome?,
                    }
                }
                bytes += spans[before..].iter().map(Span::encoded_len).sum::<usize>();
            }
            if !spans.is_empty() {
                self.deliver(spans).await;
                desk.data.store.set_value(CURSOR, &follower.reached().to_string()).await?;
            }
        }
    }

    /// Tries until the collector has them, or says that it will never take them.
    async fn deliver(&self, spans: Vec<Span>) {
        let scope = Scope { name: "deskhand".into(), version: env!("CARGO_PKG_VERSION").into() };
        let resource = Resource { attributes: self.resource.clone() };
        let export = Export { resource_spans: ResourceSpans { resource, scope_spans: ScopeSpans { scope, spans } } };
        let (body, mut back_off) =
            (Bytes::from(export.encode_to_vec()), BackOff::new(Duration::from_millis(500), Duration::from_secs(60)));
        loop {
            let (is_final, trouble) =
                match self.http.post(self.url.clone()).body(body.clone()).send().await.map(|it| it.status()) {
                    Ok(status) if status.is_success() => (true, None),
                    Ok(status @ (StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE)) => {
                        (true, Some(format!("the collector refused some spans with {status}")))
                    }
                    Ok(status) => (false, Some(format!("the collector answers {status}, so traces wait"))),
                    Err(error) => {
                        (false, Some(format!("the collector does not answer, so traces wait: {}", root_cause(error))))
                    }
                };
            if let Some(trouble) = trouble.as_ref().filter(|_| self.trouble.lock().is_none()) {
                tracing::warn!("{trouble}");
            }
            *self.trouble.lock() = trouble;
            if is_final {
                return;
            }
            tokio::time::sleep(back_off.pause()).await;
        }
    }
}

#[async_trait(?Send)]
impl Examined for Exporter {
    async fn checks(&self) -> Vec<Check> {
        let working = || (CheckStatus::Ok, format!("they go to {}", self.url.origin().ascii_serialization()));
        let (status, detail) =
            self.trouble.lock().clone().map_or_else(working, |trouble| (CheckStatus::Warning, trouble));
        vec![Check { name: "traces".into(), status, detail }]
    }
}
