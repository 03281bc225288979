//! One attempt at a call, over HTTP.

use std::{
    cell::OnceCell,
    error::Error,
    pin::Pin,
    time::{Duration, Instant},
};

use deskhand_events::task::FailureKind;
use deskhand_io::{Reach, http_client};
use http::Method;
use reqwest::{Client, Response};
use tokio::time::timeout;

use super::{Completion, Model, ModelError, Request, error::quotable};

/// Many servers close an idle connection after five seconds. A request that left just then would be charged as broken.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// Ends a call whose provider sends keep-alives for ever.
const MAX_CALL_TIME: Duration = Duration::from_secs(2 * 3600);
/// How long the end of a body is awaited after a whole reply, so that the connection can be used again.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);
const MAX_ERROR_BYTES: usize = 64 * 1024;
const MAX_MODEL_NAME_CHARACTERS: usize = 128;
const MAX_QUOTE_CHARACTERS: usize = 600;

/// Answers a request in the process, for a simulation.
pub type Script =
    Box<dyn Fn(Request) -> Pin<Box<dyn Future<Output = Result<Completion, ModelError>> + Send>> + Send + Sync>;

impl Model {
    /// Each thread has its own connections, so that a call never waits for, or wakes, another thread.
    fn client(&self) -> reqwest::Result<Client> {
        thread_local! {
            static CLIENTS: [OnceCell<Client>; 2] = const { [OnceCell::new(), OnceCell::new()] };
        }
        // Plain HTTP on this machine needs neither a proxy nor root certificates.
        let is_local = self.address.is_loopback() && self.address.0.scheme() == "http";
        CLIENTS.with(|clients| {
            let cell = &clients[usize::from(is_local)];
            if let Some(client) = cell.get() {
                return Ok(client.clone());
            }
            let reach = if is_local { Reach::PlainAndDirect } else { Reach::Anywhere };
            let client = http_client(reach).pool_idle_timeout(IDLE_TIMEOUT).build()?;
            Ok(cell.get_or_init(|| client).clone())
        })
    }

    fn failure(&self, error: reqwest::Error) -> ModelError {
        let error = error.without_url();
        let mut cause: &dyn Error = &error;
        while let Some(source) = cause.source() {
            cause = source;
        }
        let origin = self.origin();
        if error.is_connect() || error.is_builder() {
            let kind = if error.is_builder() { FailureKind::Permanent } else { FailureKind::Busy };
            let message = format!("The provider at {origin} could not be reached: {cause}");
            return ModelError { message, kind, retry_after: None, may_be_billed: false };
        }
        ModelError::broken(format!("The connection to the provider at {origin} broke: {cause}"))
    }

    /// Makes one attempt, and passes text to `on_text` as it arrives. Dropping the future ends the call.
    pub async fn call(&self, request: Request, mut on_text: impl FnMut(&str)) -> Result<Completion, ModelError> {
        let quote = |words: String, most| quotable(words, &self.credentials.unquotable, most);
        match self.attempt(request, &mut on_text).await {
            Ok(mut completion) => {
                completion.reply.refusal = completion.reply.refusal.map(|why| quote(why, MAX_QUOTE_CHARACTERS));
                completion.model = completion.model.map(|name| quote(name, MAX_MODEL_NAME_CHARACTERS));
                Ok(completion)
            }
            Err(error) => Err(ModelError { message: quote(error.message, MAX_QUOTE_CHARACTERS), ..error }),
        }
    }

    async fn attempt(&self, request: Request, on_text: &mut impl FnMut(&str)) -> Result<Completion, ModelError> {
        if let Some(script) = &self.script {
            return script(request).await;
        }
        let started = Instant::now();
        let client = self.client().map_err(|error| self.failure(error))?;
        let mut post = reqwest::Request::new(Method::POST, self.address.0.clone());
        *post.headers_mut() = self.credentials.headers.clone();
        *post.body_mut() = Some(request.into());
        let mut response = self.unless_stalled(client.execute(post)).await?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }

        let mut reader = self.reader();
        while reader.wants_more() {
            match self.unless_stalled(response.chunk()).await {
                Ok(Some(_)) if started.elapsed() > MAX_CALL_TIME => {
                    return Err(ModelError::stalled("The provider had not finished its reply after two hours."));
                }
                Ok(Some(bytes)) => reader.read(&bytes, on_text)?,
                Ok(None) => return reader.finish(on_text),
                // The reply may be whole all the same, with only its usage missing.
                Err(error) => return reader.finish(on_text).map_err(|_| error),
            }
        }
        if reader.is_closed() {
            let _ = timeout(DRAIN_TIMEOUT, async { while let Ok(Some(_)) = response.chunk().await {} }).await;
        }
        reader.finish(on_text)
    }

    async fn refusal(&self, mut response: Response) -> ModelError {
        let mut body = Vec::new();
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(bytes)) = self.unless_stalled(response.chunk()).await
        {
            body.extend_from_slice(&bytes);
        }
        ModelError::refused(response.status(), response.headers(), &body)
    }

    async fn unless_stalled<T>(&self, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, ModelError> {
        let limit = Duration::from_millis(self.config.stall_timeout_ms);
        let Ok(result) = timeout(limit, step).await else {
            let limit = humantime::format_duration(limit);
            return Err(ModelError::stalled(format!("The provider stalled: it sent nothing for {limit}.")));
        };
        result.map_err(|error| self.failure(error))
    }
}
