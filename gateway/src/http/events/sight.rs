//! Which records a token may read, and what is left out of them.

use std::{borrow::Cow, collections::HashMap};

use deskhand_events::{
    Id, Kind, Name, Refusal, StoredEvent, StreamId,
    project::Role,
    task::{Power, Task},
    workspace::{OWNER, Token, TokenHash, TokenKind},
};
use serde_json::value::{RawValue, to_raw_value};

use crate::app::App;

/// A token's rights at one moment. A reader that goes on takes a new one for each batch of records.
pub struct Sight<'a> {
    app: &'a App,
    token: Token,
    roles: HashMap<Name, Option<Role>>,
}

impl<'a> Sight<'a> {
    /// `None` once the token is revoked or expired.
    pub fn now(app: &'a App, token: &TokenHash) -> Result<Option<Self>, Refusal> {
        let token = app.workspace()?.live_token(token, app.node.clock().now()).cloned();
        Ok(token.map(|token| Self { app, token, roles: HashMap::new() }))
    }

    pub fn covers(&mut self, stream: &StreamId) -> Result<bool, Refusal> {
        if stream.is_workspace_wide() {
            // The others hold people, their tokens and the addresses of webhooks, which are often secrets.
            let is_owners = self.token.person.as_str() == OWNER && !matches!(self.token.kind, TokenKind::Task { .. });
            return Ok(if stream.kind == Kind::Meter { is_owners } else { self.token.manages_workspace() });
        }
        let role = match self.roles.get(&stream.project) {
            Some(role) => *role,
            None => *self.roles.entry(stream.project.clone()).or_insert(self.app.role(&self.token, &stream.project)?),
        };
        if role.is_none() {
            return Ok(false);
        }
        let TokenKind::Task { project, task, capability } = &self.token.kind else { return Ok(true) };
        let may_read = capability.permit(Power::Read, self.app.node.clock().now()).is_ok();
        Ok(may_read && *project == stream.project && is_in_subtree(self.app, stream, *task)?)
    }
}

/// Whether the stream is that of the task `top`, or of one of its descendants.
pub fn is_in_subtree(app: &App, stream: &StreamId, top: Id) -> Result<bool, Refusal> {
    if stream.kind != Kind::Task {
        return Ok(false);
    }
    let spec = &app.node.views().state::<Task>(stream)?.state.spec;
    Ok(spec.id == top || spec.lineage().is_some_and(|lineage| lineage.ancestors.contains(&top)))
}

/// An event's data as readers get it: a token's hash is for the server alone.
pub fn public_data<'a>(stream: &StreamId, event: &StoredEvent<'a>) -> Option<Cow<'a, RawValue>> {
    let data = event.data?;
    if stream.kind != Kind::Workspace {
        return Some(Cow::Borrowed(data));
    }
    let mut fields: serde_json::Map<_, _> = serde_json::from_str(data.get()).ok()?;
    fields.remove("hash");
    to_raw_value(&fields).ok().map(Cow::Owned)
}
