//! Formulas over a project's real sources: EDGAR, its files and recorded prices.
//!
//! The rules in `facts` and `formula` are plain functions. They run here on a blocking thread, which waits for each
//! source that they ask for, so neither parsing nor searching a filing holds up an async thread.

mod cells;
mod desk;
mod excerpt;
mod memory;
mod prices;
mod tools;

use std::sync::Arc;

use desk::Desk;
use deskhand_events::{Code, Refusal, Time};
use deskhand_io::Clock;
use deskhand_market::Market;
pub use excerpt::Excerpt;
use memory::Memory;
use tokio::{runtime::Handle, sync::Semaphore};
use tokio_util::sync::CancellationToken;
pub use tools::kit;

use crate::{
    facts::{self, Company, NoFigure, Period, Statements},
    formula::{Evaluator, Figure, Formula},
    sources::{Sources, Viewpoint},
};

/// How many requests have a thread at once. Others wait.
const THREADS: usize = 32;

#[derive(Clone)]
pub struct Figures {
    sources: Sources,
    market: Market,
    clock: Clock,
    memory: Arc<Memory>,
    threads: Arc<Semaphore>,
}

impl Figures {
    pub fn new(sources: Sources, market: Market, clock: Clock) -> Self {
        Self { sources, market, clock, memory: Arc::default(), threads: Arc::new(Semaphore::new(THREADS)) }
    }

    pub async fn figure(&self, view: Viewpoint, formula: &str) -> Result<Figure, Refusal> {
        let formula: Formula = formula.parse()?;
        self.at_desk(view, move |desk, as_of| Evaluator::new(desk, as_of).figure(&formula)).await
    }

    /// Each formula's own outcome, all as of one moment.
    pub async fn figures(
        &self,
        view: Viewpoint,
        formulas: Vec<String>,
    ) -> Result<Vec<Result<Figure, NoFigure>>, Refusal> {
        self.evaluate(view, move |evaluator| {
            formulas.iter().map(|formula| evaluator.figure(&formula.parse()?)).collect()
        })
        .await
    }

    /// For work that evaluates many formulas, all as of one moment.
    pub async fn evaluate<T: Send + 'static>(
        &self,
        view: Viewpoint,
        work: impl FnOnce(&mut Evaluator<'_>) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        self.at_desk(view, move |desk, as_of| Ok(work(&mut Evaluator::new(desk, as_of)))).await
    }

    /// With no periods, the usual ones.
    pub async fn statements(
        &self,
        view: Viewpoint,
        company: String,
        periods: &[String],
    ) -> Result<Statements, Refusal> {
        let periods = periods.iter().map(|period| period.parse()).collect::<Result<Vec<Period>, _>>()?;
        self.at_desk(view, move |desk, as_of| Company::open(desk, company.trim(), as_of)?.statements(&periods)).await
    }

    pub async fn find(&self, view: Viewpoint, source: String, query: String) -> Result<String, Refusal> {
        Refusal::check_text("query", &query, 200)?;
        self.at_desk(view, move |desk, as_of| facts::find(&mut Company::open(desk, source.trim(), as_of)?, &query))
            .await
    }

    async fn at_desk<T: Send + 'static>(
        &self,
        view: Viewpoint,
        work: impl FnOnce(&Desk, Time) -> Result<T, NoFigure> + Send + 'static,
    ) -> Result<T, Refusal> {
        let thread = self.threads.clone().acquire_owned().await;
        let cancelled = CancellationToken::new();
        let _on_drop = cancelled.clone().drop_guard();
        let as_of = view.as_of.unwrap_or_else(|| self.clock.now());
        let desk = Desk {
            figures: self.clone(),
            view,
            runtime: Handle::current(),
            cancelled,
            filings: Default::default(),
            ciks: Default::default(),
        };
        let done = tokio::task::spawn_blocking(move || {
            let _thread = thread;
            work(&desk, as_of)
        });
        Ok(done.await.map_err(|error| Refusal::unavailable(format!("The figure was not worked out: {error}.")))??)
    }
}

impl From<NoFigure> for Refusal {
    fn from(why: NoFigure) -> Self {
        match why {
            NoFigure::Refused(why) => Self::new(Code::NoFigure, why),
            NoFigure::Unreachable(why) => Self::unavailable(why),
        }
    }
}

impl From<Refusal> for NoFigure {
    fn from(refusal: Refusal) -> Self {
        if refusal.is_transient() { Self::Unreachable(refusal.detail) } else { Self::Refused(refusal.detail) }
    }
}
