//! Every tool of this node, and the one way to run a call that has passed the gate.

use std::{collections::BTreeMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use deskhand_events::{
    BlobId, Effect, Name, Refusal,
    agent::AgentDefinition,
    sources::KeptSource,
    task::{FileChange, Proposal, ToolStatus},
};
use deskhand_io::{Egress, Secrets};
use futures_util::{FutureExt, future::join_all};
use secrecy::SecretString;
use tokio::{sync::oneshot, task::JoinSet};

use super::{
    Claim, Files, Invocation, Kit, Ready, ToolError, ToolOutput, ToolResult, ToolsConfig, file_tools,
    http::{HttpRequest, Web},
    mcp,
    output::{self, Outputs, ReadOutput},
    shelf::Shelf,
    shell::{Command, Shell},
    skills::{ReadSkill, Skills},
    tool::Page,
};

const WAIT_FOR_MCP: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(200);

#[derive(Debug)]
pub struct Outcome {
    /// For the model: free of secrets, marked as data and of bounded length.
    pub text: String,
    pub status: ToolStatus,
    pub files: Vec<FileChange>,
    /// Keeps other writers off `files`. Hold it until the outcome is in the log.
    pub claim: Option<Claim>,
    /// All of the output, under a line that names the project, if `text` holds only a part.
    pub whole: Option<BlobId>,
    pub fetched: Option<Box<KeptSource>>,
    pub proposal: Option<Proposal>,
}

pub struct Toolbox {
    config: ToolsConfig,
    shelf: Arc<Shelf>,
    files: Files,
    skills: Skills,
    egress: Egress,
    secrets: Arc<Secrets>,
    oauth: BTreeMap<Name, Arc<mcp::OAuth>>,
    /// One task for each MCP server, which ends with the toolbox.
    keepers: JoinSet<()>,
}

impl Toolbox {
    /// `secrets` are taken out of all output, as are those that `config` names. An error is a fault in `config`.
    ///
    /// It waits a little for the MCP servers. One that is slower, or down, adds its tools when it comes up.
    pub async fn start(config: &ToolsConfig, files: Files, mut secrets: Vec<SecretString>) -> Result<Self, String> {
        let egress = Egress::new(&config.http.allow_private)?;
        let http = Web::new(egress.clone(), &config.http, &mut secrets)?;
        let shell = Shell::new(&config.shell, files.clone())?;
        let addresses = config.mcp.iter().map(|(name, server)| mcp::Address::new(name, server, &mut secrets));
        let addresses = addresses.collect::<Result<Vec<_>, _>>()?;
        let (shelf, secrets) = (Arc::default(), Arc::new(Secrets::new(&secrets)));
        let (mut servers, mut oauth) = (Vec::new(), BTreeMap::new());
        for ((name, server), address) in config.mcp.iter().zip(addresses) {
            let own = mcp::OAuth::new(name, config, &egress, &secrets)?;
            servers.push(mcp::Server::new(name, server, address, own.clone(), &shelf, &secrets)?);
            oauth.extend(own.map(|own| (name.clone(), own)));
        }
        let skills = Skills::new(files.clone());
        let mut toolbox =
            Self { config: config.clone(), shelf, files, skills, egress, secrets, oauth, keepers: JoinSet::new() };
        toolbox.add(file_tools::kit(&toolbox.files).with::<ReadSkill>(toolbox.skills.clone()));
        let outputs = Outputs::new(toolbox.files.clone());
        toolbox.add(Kit::default().with::<HttpRequest>(http).with::<ReadOutput>(outputs).with::<Command>(shell));
        let attempts = servers.into_iter().map(|server| {
            let (tried, attempt) = oneshot::channel();
            toolbox.keepers.spawn(server.keep_listed(tried));
            attempt
        });
        let _ = tokio::time::timeout(WAIT_FOR_MCP, join_all(attempts)).await;
        Ok(toolbox)
    }

    /// Adds tools of the program's own, for every project.
    pub fn add(&self, kit: Kit) {
        self.shelf.add(kit);
    }

    pub fn built_in(&self) -> Arc<[Arc<Ready>]> {
        self.shelf.built_in()
    }

    /// The tools that a project may use, in an order that stays the same from one start to the next.
    pub fn tools(&self, project: &Name) -> Arc<[Arc<Ready>]> {
        self.shelf.offer(project)
    }

    pub fn check_access(&self, project: &Name, agent: &AgentDefinition) -> Result<(), Refusal> {
        self.config.check_access(project, agent)
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn skills(&self) -> &Skills {
        &self.skills
    }

    pub fn egress(&self) -> &Egress {
        &self.egress
    }

    /// Of each MCP server that needs it.
    pub fn oauth(&self) -> &BTreeMap<Name, Arc<mcp::OAuth>> {
        &self.oauth
    }

    pub fn redact(&self, text: String) -> String {
        self.secrets.redact(text)
    }

    /// Runs the call, and gives the model a text of at most `part_bytes`. Dropping the future cancels it.
    pub async fn run(&self, tool: &Ready, call: &Invocation, part_bytes: usize) -> Outcome {
        let effect = tool.admit(&call.project, &call.agent, &call.arguments).map_or(tool.terms.effect, |it| it.effect);
        self.files.catch_up_with(call).await;
        let result = within_limit(tool, call, effect).await;
        let (status, ToolOutput { text, unread, files, claim, room: _room, page, proposal }) = match result {
            Ok(output) => (ToolStatus::Ok, output),
            Err(ToolError::Unknown(text)) if effect != Effect::ReadOnly => (ToolStatus::Unknown, text.into()),
            Err(error) => (ToolStatus::Failed, error.to_string().into()),
        };
        let fetched = self.keep(page, &text).await;
        let (name, text) = (tool.name(), self.redact(text));
        let (text, whole) = output::hand_over(self.files.log(), name, call, text, unread, part_bytes).await;
        Outcome { text, status, files, claim, whole, fetched, proposal }
    }

    /// A page that echoes a secret, in its source or in its text, is not kept.
    async fn keep(&self, page: Option<Page>, text: &str) -> Option<Box<KeptSource>> {
        let Page { url, media_type, body } = page?;
        if [text, &url, &media_type, &String::from_utf8_lossy(&body)].into_iter().any(|it| self.secrets.are_in(it)) {
            return None;
        }
        let bytes = body.len() as u64;
        let blob = self.files.log().put_blob(body).await.ok()?;
        Some(Box::new(KeptSource { source: url, blob, bytes, media_type, filing: None }))
    }
}

async fn with_retries(tool: &Ready, call: &Invocation, effect: Effect) -> ToolResult {
    let mut is_first = true;
    loop {
        match (tool.run(call).await, effect) {
            (Err(ToolError::Transient(_) | ToolError::Interrupted(_)), Effect::ReadOnly) if is_first => {}
            // Told of a failure, the model would make the call again under another key, and so might double its effect.
            (Err(ToolError::Interrupted(_)), Effect::Idempotent) => {}
            (result, _) => return result,
        }
        is_first = false;
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

async fn within_limit(tool: &Ready, call: &Invocation, effect: Effect) -> ToolResult {
    let (limit, run) = (tool.terms.time_limit, AssertUnwindSafe(with_retries(tool, call, effect)));
    let cause = match tokio::time::timeout(limit, run.catch_unwind()).await {
        Ok(Ok(result)) => return result,
        Ok(Err(_)) => "The tool crashed".to_owned(),
        Err(_) => format!("The tool gave no result in {} and was cancelled", humantime::format_duration(limit)),
    };
    Err(match effect {
        Effect::ReadOnly => ToolError::Failed(format!("{cause}. Try another way.")),
        Effect::Idempotent | Effect::Outside => {
            ToolError::Unknown(format!("{cause}. It may have taken effect, so check before calling it again."))
        }
    })
}
