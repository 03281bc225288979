//! Answers what a formula asks for, from a blocking thread.

use std::{cell::RefCell, collections::HashMap};

use chrono::{NaiveDate, TimeDelta};
use deskhand_events::{Refusal, Time};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::{Figures, cells, prices};
use crate::{
    facts::{Facts, Held, Listed, NoFigure, Shelf, Subject, is_authority, refuse},
    formula::{Cell, Evidence, Price, Text},
    sources::{Document, Filing, Viewpoint, is_like_a_ticker},
};

pub(super) struct Desk {
    pub figures: Figures,
    pub view: Viewpoint,
    pub runtime: Handle,
    /// Whoever asked has gone, as after Stop.
    pub cancelled: CancellationToken,
    /// Those listed so far, by accession number.
    pub filings: RefCell<HashMap<String, Filing>>,
    /// The SEC's number for each ticker that was listed.
    pub ciks: RefCell<HashMap<String, u64>>,
}

impl Desk {
    fn wait<T>(&self, work: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
        let done = self.runtime.block_on(self.cancelled.run_until_cancelled(work));
        done.unwrap_or_else(|| Err(Refusal::unavailable("The request was cancelled.")))
    }

    fn document(&self, source: &str) -> Result<Document, NoFigure> {
        let document = self.wait(self.figures.sources.document(&self.view, source))?;
        if document.by_agent {
            return refuse(format!(
                "An agent wrote {source}, so it is no source for a figure. Use what it rests on, or estimate()."
            ));
        }
        self.filings.borrow_mut().extend(document.filing.clone().map(|filing| (filing.accession.clone(), filing)));
        Ok(document)
    }

    /// The filings that can hold statements, and the time of the list if it is an old copy.
    fn list(&self, ticker: &str, since: Option<NaiveDate>) -> Result<(Vec<Listed>, Option<Time>), NoFigure> {
        let company = self.wait(self.figures.sources.company(&self.view, ticker, since))?;
        self.ciks.borrow_mut().insert(ticker.into(), company.cik);
        let filings = company.filings.into_iter().filter(|filing| is_authority(&filing.form)).map(|filing| {
            let (accession, form) = (filing.accession.clone(), filing.form.clone());
            let listed = Listed { accession, form, period: filing.period, filed: filing.filed };
            self.filings.borrow_mut().insert(filing.accession.clone(), filing);
            listed
        });
        Ok((filings.collect(), company.stale_since))
    }

    fn held(&self, document: &Document) -> Result<Held, NoFigure> {
        let Figures { sources, memory, .. } = &self.figures;
        let parse = || {
            let _parser = self.wait(async { Ok(memory.parsers.acquire().await) })?;
            // Whoever held the permit may have been parsing this very file.
            if let Some(facts) = memory.facts.get(&document.hash) {
                return Ok(facts);
            }
            let facts = Facts::read(&self.wait(sources.bytes(document))?)
                .or_else(|why| refuse(format!("{}: {why}", document.source)))?;
            Ok::<_, NoFigure>(memory.facts.keep(&document.hash, facts))
        };
        let facts = memory.facts.get(&document.hash).map_or_else(parse, Ok)?;
        let filed = document.filing.as_ref().map(|filing| filing.filed);
        Ok(Held { facts, source: document.source.clone(), hash: document.hash.to_string(), filed })
    }
}

impl Shelf for Desk {
    fn subject(&self, name: &str, _: Time) -> Result<Subject, NoFigure> {
        if !is_like_a_ticker(name) {
            return Ok(Subject { file: Some(self.held(&self.document(name)?)?), ..Subject::default() });
        }
        let (filings, stale_since) = self.list(name, None)?;
        let facts = self.wait(self.figures.sources.company_facts(&self.view, name))?;
        let stale_since = stale_since.or(facts.as_ref().and_then(|facts| facts.stale_since));
        Ok(Subject { file: facts.map(|facts| self.held(&facts)).transpose()?, filings, stale_since })
    }

    fn filings_since(&self, ticker: &str, day: NaiveDate, _: Time) -> Result<Vec<Listed>, NoFigure> {
        Ok(self.list(ticker, Some(day))?.0)
    }

    fn filing(&self, _: &str, accession: &str, _: Time) -> Result<Option<Held>, NoFigure> {
        let Some(filing) = self.filings.borrow().get(accession).cloned() else { return Ok(None) };
        match self
            .wait(self.figures.sources.filing(&self.view, &filing))
            .map_err(NoFigure::from)
            .and_then(|document| self.held(&document))
        {
            Err(NoFigure::Refused(_)) => {
                self.figures.memory.missing.insert(accession.into(), self.figures.clock.now());
                Ok(None)
            }
            read => read.map(Some),
        }
    }

    fn was_missing(&self, accession: &str) -> bool {
        let since = self.figures.memory.missing.get(accession).filter(|_| !self.view.afresh);
        since.is_some_and(|since| self.figures.clock.now() < since + TimeDelta::minutes(1))
    }
}

impl Evidence for Desk {
    fn text(&self, source: &str, _: Time) -> Result<Text, NoFigure> {
        let document = self.document(source)?;
        let text = self.wait(self.figures.sources.text(&document))?;
        Ok(Text { text, hash: document.hash.to_string(), filed: document.filing.map(|filing| filing.filed) })
    }

    fn cell(&self, source: &str, sheet: &str, cell: &str, _: Time) -> Result<Cell, NoFigure> {
        let (document, Figures { sources, memory, .. }) = (self.document(source)?, &self.figures);
        let parse = || {
            let sheets = self.wait(async {
                let sheets = deskhand_documents::sheets(source, sources.bytes(&document).await?.into()).await;
                sheets.map_err(|why| Refusal::invalid(format!("{source} cannot be read: {why}.")))
            });
            sheets.map(|sheets| memory.sheets.keep(&document.hash, sheets))
        };
        let sheets = memory.sheets.get(&document.hash).map_or_else(parse, Ok)?;
        cells::find(&sheets, sheet, cell, document.hash.to_string())
    }

    fn close(&self, ticker: &str, day: NaiveDate, as_of: Time) -> Result<Price, NoFigure> {
        self.wait(self.figures.market.caught_up())?;
        prices::close(&self.figures.market, ticker, day, as_of)
    }

    fn last_close(&self, ticker: &str, as_of: Time) -> Result<NaiveDate, NoFigure> {
        self.wait(self.figures.market.caught_up())?;
        prices::last_close(&self.figures.market, ticker, as_of)
    }

    fn url(&self, subject: &str, source: &str) -> Option<String> {
        if source.starts_with("https://") || source.starts_with("http://") {
            return Some(source.into());
        }
        let (accession, exhibit) = source.split_once(':').map_or((source, None), |(number, name)| (number, Some(name)));
        let filing = self.filings.borrow().get(accession).cloned();
        let cik = filing.as_ref().map(|filing| filing.cik).or_else(|| self.ciks.borrow().get(subject).copied())?;
        let main = filing.filter(|filing| !filing.is_current_report()).and_then(|filing| filing.document);
        let name = exhibit.map(String::from).or(main).unwrap_or_else(|| format!("{accession}-index.htm"));
        Some(format!("https://www.sec.gov/Archives/edgar/data/{cik}/{}/{name}", accession.replace('-', "")))
    }

    fn price_move(&self, ticker: &str, day: NaiveDate, as_of: Time) -> Result<Price, NoFigure> {
        self.wait(self.figures.market.caught_up())?;
        prices::change(&self.figures.market, ticker, day, as_of)
    }
}
