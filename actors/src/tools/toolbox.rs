//! Every tool of this node, and the one way to run a call that has passed the gate.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use deskhand_events::{BlobId, Effect, log::Log};
use futures_util::FutureExt;
use parking_lot::RwLock;
use secrecy::SecretString;

use super::{
    Egress, Folders, Invocation, Schema, Tool, ToolError, ToolOutput, ToolsConfig, files,
    http::HttpRequest,
    output::{self, ReadOutput},
    secrets::Secrets,
};

const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// A tool with its compiled schema.
pub struct Checked {
    pub tool: Arc<dyn Tool>,
    pub schema: Schema,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    Failed,
    /// The call may or may not have taken effect.
    Unknown,
}

#[derive(Debug)]
pub struct Outcome {
    /// For the model: free of secrets, marked as data and of bounded length.
    pub text: String,
    pub status: Status,
    /// Project files that the call changed, each with its new content, or with `None` if it was removed.
    pub files: Vec<(String, Option<BlobId>)>,
    /// All of the output, under a line that names the project, if `text` holds only a part.
    pub whole: Option<BlobId>,
}

/// The tools on offer. MCP servers change theirs while the node runs.
#[derive(Default)]
pub(super) struct Shelf {
    tools: Arc<[Arc<Checked>]>,
    version: u64,
}

pub struct Toolbox {
    shelf: Arc<RwLock<Shelf>>,
    log: Arc<dyn Log>,
    folders: Folders,
    egress: Egress,
    secrets: Secrets,
}

impl Toolbox {
    /// `secrets` are taken out of all output, as are those that `config` names. An error is a fault in `config`.
    pub async fn start(
        config: &ToolsConfig,
        log: Arc<dyn Log>,
        folders: Folders,
        mut secrets: Vec<SecretString>,
    ) -> Result<Self, String> {
        let egress = Egress::new(&config.http.allow_private)?;
        let http = HttpRequest::new(egress.clone(), &config.http, &mut secrets)?;
        let mut toolbox = Self { shelf: Arc::default(), log, folders, egress, secrets: Secrets::new(&secrets) };
        for tool in files::tools(&toolbox.folders) {
            toolbox.add(tool);
        }
        toolbox.add(Arc::new(http));
        toolbox.add(Arc::new(ReadOutput::new(toolbox.log.clone())));
        Ok(toolbox)
    }

    /// # Panics
    /// If the tool's own schema is not valid, which is a fault in the program.
    pub fn add(&mut self, tool: Arc<dyn Tool>) {
        let schema = Schema::compile(&tool.spec().parameters).expect("a built-in tool has a valid schema");
        let mut shelf = self.shelf.write();
        shelf.tools = shelf.tools.iter().cloned().chain([Arc::new(Checked { tool, schema })]).collect();
    }

    /// In an order that stays the same from one start to the next.
    pub fn tools(&self) -> Arc<[Arc<Checked>]> {
        self.shelf.read().tools.clone()
    }

    /// Changes whenever [`Toolbox::tools`] does. It counts within this process only, so it is not worth storing.
    pub fn version(&self) -> u64 {
        self.shelf.read().version
    }

    pub fn folders(&self) -> &Folders {
        &self.folders
    }

    pub fn egress(&self) -> &Egress {
        &self.egress
    }

    pub fn redact(&self, text: String) -> String {
        self.secrets.redact(text)
    }

    /// Runs the call, and gives the model about `part_bytes` of its output at most. Dropping the future cancels it.
    pub async fn run(&self, tool: &dyn Tool, call: &Invocation, part_bytes: usize) -> Outcome {
        let effect = tool.effect(&call.arguments);
        let mut result = attempt(tool, call, effect).await;
        if effect == Effect::ReadOnly && matches!(result, Err(ToolError::Transient(_))) {
            tokio::time::sleep(RETRY_PAUSE).await;
            result = attempt(tool, call, effect).await;
        }
        let (status, ToolOutput { text, files }) = match result {
            Ok(output) => (Status::Ok, output),
            Err(ToolError::Unknown(text)) if effect != Effect::ReadOnly => (Status::Unknown, text.into()),
            Err(error) => (Status::Failed, error.to_string().into()),
        };
        let (text, whole) = output::hand_over(&*self.log, &tool.spec().name, call, self.redact(text), part_bytes).await;
        Outcome { text, status, files, whole }
    }
}

async fn attempt(tool: &dyn Tool, call: &Invocation, effect: Effect) -> Result<ToolOutput, ToolError> {
    let limit = tool.time_limit();
    let cause = match tokio::time::timeout(limit, AssertUnwindSafe(tool.run(call)).catch_unwind()).await {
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
