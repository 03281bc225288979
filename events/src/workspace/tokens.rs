//! Tokens: their kinds, and when one may be issued or used.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::Workspace;
use crate::{Id, Name, Refusal, Time, task::Capability};

const MAX_TOKENS_PER_PERSON: usize = 1000;
const MAX_LABEL: usize = 200;

/// The SHA-256 of a token's secret. The secret itself is never stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TokenHash(String);

impl TokenHash {
    pub fn of(secret: &str) -> Self {
        Self(hex::encode(Sha256::digest(secret)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: Id,
    pub person: Name,
    #[serde(flatten)]
    pub kind: TokenKind,
    pub read_only: bool,
    pub label: Option<String>,
    pub issued_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    /// The token that this one was traded for. Revoking that one revokes this one too.
    pub parent: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum TokenKind {
    Api,
    /// Held in the console's cookie.
    Console,
    /// Good for nothing but being traded, once, for a console session.
    SignInLink,
    /// Lets an outside agent act for one task, within both this capability and the task's own.
    Task {
        project: Name,
        task: Id,
        capability: Capability,
    },
}

impl Token {
    pub fn is_live(&self, now: Time) -> bool {
        self.expires_at.is_none_or(|end| now < end)
    }
}

impl Workspace {
    /// The token with this hash, unless it is revoked or expired.
    pub fn live_token(&self, hash: &TokenHash, now: Time) -> Option<&Token> {
        self.tokens.get(hash).filter(|token| token.is_live(now))
    }

    pub fn token(&self, id: Id) -> Option<&Token> {
        self.tokens.values().find(|token| token.id == id)
    }

    pub(super) fn check_token(&self, hash: &TokenHash, token: &Token, now: Time) -> Result<(), Refusal> {
        let person = &token.person;
        Refusal::check_length("label", token.label.as_deref().unwrap_or_default(), MAX_LABEL)?;
        self.check_room_for(person)?;
        self.check_not_deactivated(person)?;
        if !token.is_live(now) {
            return Err(Refusal::invalid("The token would already have expired. Give a time in the future."));
        }
        if self.tokens.contains_key(hash) {
            return Err(Refusal::conflict("token_in_use", "This secret is already a token. Choose another."));
        }
        if token.parent.is_some_and(|parent| self.token(parent).is_none()) {
            return Err(Refusal::forbidden("The token that asked for this one has been revoked."));
        }
        if self.tokens.values().filter(|held| held.person == *person).count() >= MAX_TOKENS_PER_PERSON {
            let detail = format!("{person} already has {MAX_TOKENS_PER_PERSON} tokens. Revoke some first.");
            return Err(Refusal::conflict("limit", detail));
        }
        Ok(())
    }

    /// Removes a token and, at any depth, those that were traded for it.
    pub(super) fn remove_with_descendants(&mut self, id: Id) {
        let mut revoked = vec![id];
        while let Some(id) = revoked.pop() {
            self.tokens.retain(|_, token| token.id != id);
            revoked.extend(self.tokens.values().filter(|token| token.parent == Some(id)).map(|token| token.id));
        }
    }
}
