//! Which records a token may read, and what is left out of them.

use std::{borrow::Cow, collections::HashMap};

use deskhand_events::{
    Id, Kind, Name, Refusal, StoredEvent, StreamId,
    project::Role,
    task::{Power, Task},
    workspace::{OWNER, Token, TokenHash, TokenKind},
};
use serde_json::value::{RawValue, to_raw_value};

use super::Desk;

/// A token's rights at one moment. A reader that goes on takes a new one for each batch of records.
pub struct Sight<'a> {
    desk: &'a Desk,
    token: Token,
    roles: HashMap<Name, Option<Role>>,
}

impl<'a> Sight<'a> {
    /// `None` once the token is revoked or expired.
    pub fn now(desk: &'a Desk, token: &TokenHash) -> Result<Option<Self>, Refusal> {
        let token = desk.workspace()?.live_token(token, desk.node.clock().now()).cloned();
        Ok(token.map(|token| Self { desk, token, roles: HashMap::new() }))
    }

    pub fn is_member(&mut self, project: &Name) -> Result<bool, Refusal> {
        let role = match self.roles.get(project) {
            Some(role) => *role,
            None => *self.roles.entry(project.clone()).or_insert(self.desk.role(&self.token, project)?),
        };
        Ok(role.is_some())
    }

    pub fn covers(&mut self, stream: &StreamId) -> Result<bool, Refusal> {
        if stream.is_workspace_wide() {
            // The others hold people, their tokens and the addresses of webhooks, which are often secrets.
            let is_owners = self.token.person.as_str() == OWNER && !matches!(self.token.kind, TokenKind::Task { .. });
            return Ok(if stream.kind == Kind::Meter { is_owners } else { self.token.manages_workspace() });
        }
        if !self.is_member(&stream.project)? {
            return Ok(false);
        }
        let TokenKind::Task { project, task, capability } = &self.token.kind else { return Ok(true) };
        let may_read = capability.permit(Power::Read, self.desk.node.clock().now()).is_ok();
        Ok(may_read && *project == stream.project && is_in_subtree(self.desk, stream, *task)?)
    }
}

/// Whether the stream is that of the task `top`, or of one of its descendants.
pub fn is_in_subtree(desk: &Desk, stream: &StreamId, top: Id) -> Result<bool, Refusal> {
    if stream.kind != Kind::Task {
        return Ok(false);
    }
    let spec = &desk.node.views().state::<Task>(stream)?.state.spec;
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
