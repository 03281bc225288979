//! A filing's documents. They never change, so EDGAR is asked for each once.

use bytes::Bytes;
use deskhand_events::{Refusal, sources::KeptSource};
use deskhand_log::blob_id;
use deskhand_market::edgar::Accession;

use super::{Document, Filing, SEC, Sources, Viewpoint};

impl Sources {
    /// Its main document, or for a current report all of it.
    pub async fn filing(&self, view: &Viewpoint, filing: &Filing) -> Result<Document, Refusal> {
        self.part_of(view, filing, None).await
    }

    /// The filing's other documents, each by its name as a source.
    pub async fn exhibits(&self, view: &Viewpoint, filing: &Filing) -> Result<Vec<String>, Refusal> {
        check_known(view, filing)?;
        let names = self.0.edgar.exhibits(filing).await?;
        Ok(names.iter().map(|name| format!("{}:{name}", filing.accession)).collect())
    }

    pub(super) async fn by_accession(
        &self,
        view: &Viewpoint,
        accession: Accession,
        exhibit: Option<&str>,
    ) -> Result<Document, Refusal> {
        let number = accession.to_string();
        let filing = match self.last_kept(&view.project, &name(&number, exhibit)).await? {
            Some(kept) => kept.filing,
            None => self.0.edgar.find(accession).await?,
        };
        self.part_of(view, &filing.ok_or_else(|| unknown(&number))?, exhibit).await
    }

    async fn part_of(&self, view: &Viewpoint, filing: &Filing, exhibit: Option<&str>) -> Result<Document, Refusal> {
        check_known(view, filing)?;
        let source = name(&filing.accession, exhibit);
        if let Some(kept) = self.last_kept(&view.project, &source).await? {
            return Ok(kept.into());
        }
        let content = match exhibit {
            Some(name) => self.0.edgar.document(filing, name).await?,
            None => self.0.edgar.report(filing).await?,
        };
        let missing = || Refusal::not_found(format!("EDGAR has no document for {source} ({}).", filing.title()));
        let content = content.ok_or_else(missing)?;
        let media_type = match exhibit.or(filing.document.as_deref()) {
            Some(name) if name.ends_with(".pdf") => "application/pdf",
            Some(name) if !name.ends_with(".txt") => "text/html",
            _ => "text/plain",
        };
        self.keep_filing(view, source, filing, media_type, content).await
    }

    /// Keeps the text that came with a market event. It may be an extract, so it does not stand for the filing itself.
    pub(crate) async fn recorded(&self, view: &Viewpoint, filing: &Filing, text: String) -> Result<Document, Refusal> {
        let source = format!("{SEC}{}/{}", filing.company, filing.accession);
        self.keep_filing(view, source, filing, "text/plain; charset=utf-8", text.into()).await
    }

    async fn keep_filing(
        &self,
        view: &Viewpoint,
        source: String,
        filing: &Filing,
        media_type: &str,
        content: Bytes,
    ) -> Result<Document, Refusal> {
        let blob = blob_id(&content).await?;
        let (bytes, media_type, filing) = (content.len() as u64, media_type.into(), Some(filing.clone()));
        self.keep(&view.project, KeptSource { source, blob, bytes, media_type, filing }, content).await
    }
}

fn name(accession: &str, exhibit: Option<&str>) -> String {
    exhibit.map_or_else(|| accession.into(), |exhibit| format!("{accession}:{exhibit}"))
}

/// A filing from the future is refused in the same words as one that never was.
fn check_known(view: &Viewpoint, filing: &Filing) -> Result<(), Refusal> {
    if view.knows(filing) { Ok(()) } else { Err(unknown(&filing.accession)) }
}

fn unknown(accession: &str) -> Refusal {
    Refusal::not_found(format!("No filing {accession} is known at this time. List its company's filings to find it."))
}
