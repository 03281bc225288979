//! Prometheus metrics. Counters come from the log, so they survive restarts and agree between nodes.

use std::{collections::BTreeMap, fmt};

use actix_web::HttpResponse;
use deskhand_events::{Refusal, Time, automation::Outcome, task::PauseReason, word};
use deskhand_market::FeedHealth;
use deskhand_projections::{
    operations::{Figures, LATENCY_BOUNDS_MS, ModelFigures},
    spend::{CapUse, Tokens},
};
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, NoLabelSet, text},
    metrics::MetricType::{self, Counter, Gauge, Histogram},
    registry::Registry,
};

use super::{money, operations};
use crate::routing::{Api, Caller, Problem};

const TEXT_FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";

// These are reported from zero, because `increase` cannot see the first step of a series that starts at one.
const SELF_PAUSES: [PauseReason; 8] = {
    use PauseReason::{AccessLost, DailyRequests, FailedTurns, Limit, MonthlyCap, NoProgress, TeamGone, Trading};
    [FailedTurns, NoProgress, DailyRequests, MonthlyCap, AccessLost, Trading, TeamGone, Limit]
};
const FIRINGS: [Outcome; 9] = {
    use Outcome::{AccessLost, Busy, DailyCap, Duplicate, Fired, Late, Off, Queued, TargetGone};
    [Fired, Queued, Busy, DailyCap, Off, Duplicate, Late, AccessLost, TargetGone]
};

pub fn routes(api: &mut Api) {
    api.get("/metrics", "Get metrics for Prometheus, over the caller's projects", scrape).produces("text/plain");
}

async fn scrape(caller: Caller) -> Result<HttpResponse, Problem> {
    let desk = &caller.desk;
    let scrape = Scrape {
        figures: desk.node.views().figures(operations::projects(&caller, None)?, None).await?,
        caps: money::workspace_caps(&caller).await?,
        feeds: operations::feeds(desk).await,
        market_events: desk.node.market().taken_in(),
        nodes: operations::nodes(desk),
        now: desk.node.clock().now(),
    };
    let (mut registry, mut body) = (Registry::with_prefix("deskhand"), String::new());
    registry.register_collector(Box::new(scrape));
    text::encode(&mut body, &registry).map_err(|_| Refusal::unavailable("The metrics cannot be written."))?;
    Ok(HttpResponse::Ok().content_type(TEXT_FORMAT).body(body))
}

#[derive(Debug)]
struct Scrape {
    figures: Figures,
    caps: Vec<CapUse>,
    feeds: Vec<FeedHealth>,
    market_events: u64,
    nodes: usize,
    now: Time,
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let mut out = Metrics(encoder);
        self.tasks(&mut out)?;
        self.models(&mut out)?;
        self.market(&mut out)?;
        self.server(&mut out)
    }
}

impl Scrape {
    fn tasks(&self, out: &mut Metrics<'_>) -> fmt::Result {
        let Figures { tasks, paused, self_pauses, longest_waits, .. } = &self.figures;
        let tasks = tasks.iter().map(|(state, count)| ([("state", word(state))], *count as f64));
        out.family(Gauge, "tasks", "Tasks in each state.", tasks)?;
        let paused = paused.iter().map(|(reason, count)| ([("reason", word(reason))], *count as f64));
        out.family(Gauge, "tasks_paused", "Paused tasks, by reason.", paused)?;
        let self_pauses = from_zero("reason", SELF_PAUSES.iter().map(word), self_pauses);
        out.family(Counter, "self_pauses_total", "Times that a task paused itself.", self_pauses)?;
        let wait = longest_waits.first().map_or(0.0, |oldest| (self.now - oldest.since).as_seconds_f64().max(0.0));
        out.single(Gauge, "longest_wait_seconds", "The age of the oldest open card or unanswered choice.", wait)?;
        let ratio = |cap: &CapUse| Some(([("cap", word(&cap.kind))], cap.used / cap.limit?.max(1) as f64));
        out.family(Gauge, "cap_used_ratio", "The used share of each workspace cap.", self.caps.iter().filter_map(ratio))
    }

    fn models(&self, out: &mut Metrics<'_>) -> fmt::Result {
        let models = &self.figures.models;
        let label = |model: &ModelFigures| ("model", model.model.to_string());
        let each = |value: fn(&ModelFigures) -> f64| models.iter().map(move |model| ([label(model)], value(model)));
        out.family(Counter, "credits_spent_total", "Credits charged.", each(|model| model.totals.credits.as_f64()))?;
        out.family(Counter, "model_calls_total", "Attempts at a model call.", each(|model| model.totals.calls as f64))?;
        out.family(Counter, "model_errors_total", "Attempts that failed.", each(|model| model.errors as f64))?;
        let tokens = models.iter().flat_map(|model| {
            let Tokens { input, output, cached, cache_write } = model.totals.tokens;
            let kinds = [("input", input), ("output", output), ("cached", cached), ("cache_write", cache_write)];
            kinds.map(|(kind, count)| ([label(model), ("kind", kind.to_owned())], count as f64))
        });
        out.family(Counter, "model_tokens_total", "Tokens charged for.", tokens)?;

        let help = "The time from reserving a call to its whole reply.";
        let mut histograms = out.0.encode_descriptor("model_latency_seconds", help, None, Histogram)?;
        for model in models {
            // The encoder writes the largest float as +Inf.
            let bounds = LATENCY_BOUNDS_MS.iter().map(|bound| *bound as f64 / 1000.0).chain([f64::MAX]);
            let (buckets, latency) = (bounds.zip(model.latency.bands).collect::<Vec<_>>(), &model.latency);
            let sum = latency.total_ms as f64 / 1000.0;
            histograms.encode_family(&[label(model)])?.encode_histogram::<NoLabelSet>(
                sum,
                latency.count(),
                &buckets,
                None,
            )?;
        }
        Ok(())
    }

    fn market(&self, out: &mut Metrics<'_>) -> fmt::Result {
        let firings = from_zero("outcome", FIRINGS.iter().map(word), &self.figures.firings);
        out.family(Counter, "firings_total", "Automations' firings and skips.", firings)?;
        let help = "Market events that this node has taken in since it started.";
        out.single(Counter, "market_events_total", help, self.market_events as f64)?;
        let label = |feed: &FeedHealth| [("feed", feed.name.clone())];
        let silent = self.feeds.iter().map(|feed| (label(feed), f64::from(feed.silent)));
        out.family(Gauge, "feed_silent", "1 if the feed has been quiet for longer than it should be.", silent)?;
        let heard = self.feeds.iter().filter_map(|feed| Some((label(feed), feed.last_heard?.timestamp() as f64)));
        out.family(Gauge, "feed_last_heard_timestamp_seconds", "When the feed last answered.", heard)
    }

    fn server(&self, out: &mut Metrics<'_>) -> fmt::Result {
        let projections = &self.figures.projections;
        let (lag, unreadable) = (projections.lag as f64, projections.unreadable.len() as f64);
        out.single(Gauge, "projection_lag_records", "Records that this node has yet to apply.", lag)?;
        out.single(
            Gauge,
            "log_sequence",
            "The last record that this node applied.",
            projections.position.sequence() as f64,
        )?;
        out.single(Gauge, "unreadable_streams", "Streams that cannot be folded, counted up to 100.", unreadable)?;
        out.single(Gauge, "nodes", "Nodes that share the log.", self.nodes as f64)
    }
}

type Sample<const LABELS: usize> = ([(&'static str, String); LABELS], f64);

fn from_zero(
    label: &'static str,
    known: impl Iterator<Item = String>,
    counts: &BTreeMap<String, u64>,
) -> impl Iterator<Item = Sample<1>> {
    let all: BTreeMap<_, _> = known.map(|value| (value, 0)).chain(counts.clone()).collect();
    all.into_iter().map(move |(value, count)| ([(label, value)], count as f64))
}

struct Metrics<'a>(DescriptorEncoder<'a>);

impl Metrics<'_> {
    fn single(&mut self, kind: MetricType, name: &str, help: &str, value: f64) -> fmt::Result {
        self.family(kind, name, help, [([], value)])
    }

    fn family<const LABELS: usize>(
        &mut self,
        kind: MetricType,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = Sample<LABELS>>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, kind)?;
        // This format declares a counter under its full name, so no sample may get a suffix of the encoder's.
        samples.into_iter().try_for_each(|(labels, value)| family.encode_family(&labels)?.encode_gauge(&value))
    }
}
