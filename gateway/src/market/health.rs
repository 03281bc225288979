//! What `deskhand doctor` learns about the automations that are on.

use std::sync::Arc;

use async_trait::async_trait;
use deskhand_actors::automation::health;
use deskhand_events::{
    Refusal,
    automation::{Automation, Health},
};
use deskhand_market::edgar::Edgar;
use deskhand_projections::automation;

use crate::{
    access::Desk,
    check::{Check, CheckStatus, Examined},
};

pub struct Automations {
    pub desk: Desk,
    pub edgar: Arc<Edgar>,
}

impl Automations {
    /// One check for each that has a problem, and one for all the rest.
    async fn examine(&self) -> Result<Vec<Check>, Refusal> {
        let (node, mut checks) = (&self.desk.node, Vec::new());
        let streams = node.views().read(automation::enabled).await?;
        for stream in &streams {
            let automation = node.views().state::<Automation>(stream)?;
            let problems = health::problems(node, &stream.project, &automation, self.edgar.has_contact()).await?;
            let Some((gravest, _)) = problems.first() else { continue };
            checks.push(Check {
                name: format!("automation {}/{}", stream.project, stream.key),
                status: if *gravest == Health::Failing { CheckStatus::Failed } else { CheckStatus::Warning },
                detail: Vec::from_iter(problems.iter().map(|(_, detail)| detail.as_str())).join(" "),
            });
        }
        let detail = format!("{} of the {} that are on have no problem", streams.len() - checks.len(), streams.len());
        checks.extend((checks.len() < streams.len()).then(|| Check {
            name: "automations".into(),
            status: CheckStatus::Ok,
            detail,
        }));
        Ok(checks)
    }
}

#[async_trait(?Send)]
impl Examined for Automations {
    async fn checks(&self) -> Vec<Check> {
        let failed = |refusal: Refusal| Check {
            name: "automations".into(),
            status: CheckStatus::Failed,
            detail: refusal.detail,
        };
        self.examine().await.unwrap_or_else(|refusal| vec![failed(refusal)])
    }
}
