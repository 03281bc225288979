//! Routes for sources: a company's filings, a document's sections, and search.

use deskhand_client::api::{
    Page,
    sources::{
        ListedFiling, ListedSection, SearchHit, SearchHits, SearchQuery, SectionText, WhichFilings, WhichPart,
        WhichSource,
    },
};
use deskhand_research::{
    filing_tools::has_form,
    search::{Hit, Hits, Passage, Search},
    sections::{Outline, Section},
    sources::{Filing, NoteHit, Sources, Viewpoint},
};

use crate::routing::{Api, Given, Json, Paging, Path, Problem, Query, Reply, Viewer};

const USUAL_HITS: usize = 20;
const MAX_HITS: usize = 100;

pub fn routes(api: &mut Api) {
    api.get("/v1/projects/{project}/filings", "List a company's SEC filings, newest first", filings);
    api.get("/v1/projects/{project}/sections", "List a source's sections", sections);
    api.get("/v1/projects/{project}/sections/{section}", "Read a section of a source", section);
    api.get(
        "/v1/projects/{project}/search",
        "Search the project's files, its notes and the filings that it has read",
        search,
    );
}

async fn filings(
    viewer: Viewer,
    Given(sources): Given<Sources>,
    Query(which): Query<WhichFilings>,
    paging: Paging,
) -> Reply<Page<ListedFiling>> {
    let company = sources.company(&Viewpoint::new(&viewer.project, which.as_of), &which.ticker, which.since).await?;
    let forms = which.forms.iter().flat_map(|forms| forms.split(',')).filter(|form| !form.is_empty());
    let (forms, after) = (Vec::from_iter(forms.map(String::from)), paging.cursor::<String>()?);
    let seen = after.and_then(|after| company.filings.iter().position(|filing| filing.accession == after));
    let filings = company.filings.into_iter().skip(seen.map_or(0, |last| last + 1));
    let stale_since = company.stale_since;
    let listed = |filing: Filing| ListedFiling { source: filing.accession.clone(), filing, stale_since };
    Ok(Json(paging.page(filings.filter(|filing| has_form(filing, &forms)).map(listed), |it| it.source.clone())))
}

async fn outline(which: &WhichSource, viewer: &Viewer, sources: &Sources) -> Result<Outline, Problem> {
    let document = sources.document(&Viewpoint::new(&viewer.project, which.as_of), &which.source).await?;
    Ok(sources.outline(&document).await?)
}

async fn sections(
    viewer: Viewer,
    Given(sources): Given<Sources>,
    Query(which): Query<WhichSource>,
    paging: Paging,
) -> Reply<Page<ListedSection>> {
    let outline = outline(&which, &viewer, &sources).await?;
    let after = paging.cursor::<String>()?.and_then(|after| outline.sections.iter().position(|it| it.id == after));
    let sections = outline.sections.iter().skip(after.map_or(0, |last| last + 1)).filter(|section| section.is_listed());
    let listed = |Section { id, title, span, .. }: &Section| ListedSection {
        id: id.clone(),
        title: title.clone(),
        characters: outline.characters(span),
    };
    Ok(Json(paging.page(sections.map(listed), |section| section.id.clone())))
}

async fn section(
    viewer: Viewer,
    Given(sources): Given<Sources>,
    path: Path,
    Query(which): Query<WhichSource>,
    Query(WhichPart { part }): Query<WhichPart>,
) -> Reply<SectionText> {
    let outline = outline(&which, &viewer, &sources).await?;
    let section = outline.section(&path.get::<String>("section")?)?;
    let text = part.map_or(Ok(outline.text(&section.span)), |part| outline.part_text(section, &part))?;
    Ok(Json(SectionText { id: section.id.clone(), title: section.title.clone(), text: text.into() }))
}

async fn search(
    viewer: Viewer,
    Given(search): Given<Search>,
    Query(question): Query<SearchQuery>,
) -> Reply<SearchHits> {
    let limit = question.limit.unwrap_or(USUAL_HITS).clamp(1, MAX_HITS);
    let Hits { notes, items, pending } =
        search.find(&Viewpoint::new(&viewer.project, question.as_of), &question.q, limit).await?;
    let hit = |Hit { document, passage: Passage { section, part, heading, text } }| SearchHit {
        title: document.filing.as_ref().map(Filing::title),
        source: document.source,
        section,
        part,
        heading,
        passage: text,
    };
    let note = |NoteHit { id, title, passage }| SearchHit {
        source: format!("note:{id}"),
        title: Some(title),
        section: "all".into(),
        part: 1,
        heading: None,
        passage,
    };
    Ok(Json(SearchHits { items: notes.into_iter().map(note).chain(items.into_iter().map(hit)).collect(), pending }))
}
