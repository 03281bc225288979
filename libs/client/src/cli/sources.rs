//! Commands that find and read sources.

use clap::Subcommand;

use super::{Context, output::row};
use crate::{
    Failure,
    api::sources::{
        ListedFiling, ListedSection, SearchHit, SearchHits, SearchQuery, SectionText, WhichFilings, WhichSource,
        section_path,
    },
    query,
};

#[derive(Subcommand)]
pub enum Command {
    /// Search the project's files, and the filings that it has read
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        /// The most passages to show [default: 20]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// List a company's SEC filings
    Filings {
        ticker: String,
        /// Only these forms, as in 10-K,10-Q
        #[arg(long)]
        forms: Option<String>,
        /// Reach back at least to this date [default: two years]
        #[arg(long, value_name = "DATE")]
        since: Option<chrono::NaiveDate>,
    },
    /// List a filing's sections, or print one
    Read {
        /// An accession number, a project file, or a URL that a task fetched
        source: String,
        /// Such as 1A, or in a 10-Q I.2
        section: Option<String>,
        /// Only this part, as search names it, or a range such as 3-5
        #[arg(long, requires = "section")]
        part: Option<String>,
    },
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    match command {
        Command::Search { words, limit } => {
            let query = query(&SearchQuery { q: words.join(" "), limit, as_of: None });
            output.show(&client.get(&context.in_project(format!("search{query}"))).await?, hits)
        }
        Command::Filings { ticker, forms, since } => {
            let path =
                context.in_project(format!("filings{}", query(&WhichFilings { ticker, forms, since, as_of: None })));
            output.table(client.list(&path, None).await?, |ListedFiling { source, filing, .. }| {
                row! { "SOURCE" => source, "FORM" => filing.form, "PERIOD" => filing.period, "FILED" => filing.filed }
            })
        }
        Command::Read { source, section: None, .. } => {
            let path = context.in_project(format!("sections{}", query(&WhichSource { source, as_of: None })));
            output.table(client.list(&path, None).await?, |section: ListedSection| {
                row! { "SECTION" => section.id, "TITLE" => section.title, "CHARACTERS" => section.characters }
            })
        }
        Command::Read { source, section: Some(section), part } => {
            let path = context.in_project(section_path(source, &section, part));
            output.show(&client.get(&path).await?, |section: SectionText| section.text)
        }
    }
}

fn hits(SearchHits { items, pending }: SearchHits) -> String {
    let hit = |SearchHit { source, title, section, part, passage, .. }| {
        let title = title.map(|title| format!(" ({title})")).unwrap_or_default();
        format!("{source} {section} --part {part}{title}\n{passage}")
    };
    let mut shown: Vec<_> = items.into_iter().map(hit).collect();
    shown.extend(shown.is_empty().then(|| "Nothing matches.".into()));
    shown.extend((pending > 0).then(|| format!("{pending} new documents were not searched yet. Try again soon.")));
    shown.join("\n\n")
}
