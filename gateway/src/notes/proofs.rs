//! Prints a member's drafts for its lead.

use std::time::Duration;

use async_trait::async_trait;
use deskhand_actors::Proofreader;
use deskhand_events::{
    Refusal, shorten,
    task::{Report, Spec},
};
use deskhand_notes::{Draft, Fault, MAX_BODY_CHARACTERS, page::Page, text};
use deskhand_research::sources::Viewpoint;

use super::Press;

const DRAFTS_PRINTED: usize = 3;
/// Of each draft's faults, and as many of its text.
const CHARACTERS: usize = 4000;
/// The report waits no longer than this.
const PATIENCE: Duration = Duration::from_secs(60);

#[async_trait]
impl Proofreader for Press {
    async fn proof(&self, member: &Spec, report: &Report) -> Option<String> {
        let print = async {
            let mut drafts = vec![("The report".to_owned(), report.summary.clone())];
            for path in report.files.iter().filter(|path| path.ends_with(".md")).take(DRAFTS_PRINTED) {
                drafts.extend(self.read(member, path).await.map(|text| (path.clone(), text)));
            }
            let mut proofs = Vec::new();
            for (name, text) in drafts.into_iter().filter(|(_, text)| text.contains("{{")) {
                let proof = self.printed(member, &name, &text).await.unwrap_or_else(|refusal| refusal.detail);
                proofs.push(format!("{name}\n{proof}"));
            }
            (!proofs.is_empty()).then(|| proofs.join("\n\n"))
        };
        tokio::time::timeout(PATIENCE, print)
            .await
            .unwrap_or_else(|_| Some("Its sources did not answer in time.".into()))
    }
}

impl Press {
    async fn read(&self, member: &Spec, path: &str) -> Option<String> {
        let views = self.node.views();
        views.caught_up().await.ok()?;
        let file = views.files_within(&member.host.project, path, member.file_sight(), 1).await.ok()?.pop()?;
        file.bytes.filter(|bytes| *bytes <= 4 * MAX_BODY_CHARACTERS as u64)?;
        let text = String::from_utf8(self.node.log().get_blob(&file.blob).await.ok()??.into()).ok()?;
        Some(self.node.toolbox().redact(text))
    }

    async fn printed(&self, member: &Spec, name: &str, text: &str) -> Result<String, Refusal> {
        let view =
            Viewpoint { files: member.file_sight(), ..Viewpoint::new(&member.host.project, member.replayed_at()) };
        let proof = self.proof_of(view, Draft::of_file(name, text)?).await?;
        let faults = Vec::from_iter(proof.faults.iter().map(Fault::to_string)).join("\n");
        let faults =
            if faults.is_empty() { "No faults.".into() } else { format!("Faults:\n{}", shorten(&faults, CHARACTERS)) };
        let mut page = Page::of_draft(&proof.edition);
        // A model has no use for the addresses.
        page.blocks.iter_mut().flat_map(|block| &mut block.spans).for_each(|span| span.link = None);
        Ok(format!("{faults}\n{}", shorten(&text::plain(&page), CHARACTERS)))
    }
}
