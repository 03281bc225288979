//! Tokens: their kinds, and when one may be issued or used.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::{OWNER, Workspace};
use crate::{Code, Id, Name, Refusal, Time, task::Capability};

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
    /// The token that this one was made with. It expires no later than that one, and is revoked with it.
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

    /// The owner's read-only and task tokens carry the owner's name, and none of the rights that are the owner's alone.
    pub fn manages_workspace(&self) -> bool {
        self.person.as_str() == OWNER && !self.read_only && !matches!(self.kind, TokenKind::Task { .. })
    }

    /// The owner's lasting API token is where access starts. What it hands out stands alone, so that rotating it, or
    /// starting the server with a mistyped one, locks nobody out.
    pub fn is_root(&self) -> bool {
        self.manages_workspace() && self.kind == TokenKind::Api && self.parent.is_none() && self.expires_at.is_none()
    }

    /// Cuts the token down to what `parent` has itself.
    fn within(self, parent: &Self) -> Result<Self, Refusal> {
        if matches!(parent.kind, TokenKind::Task { .. } | TokenKind::SignInLink) {
            return Err(Refusal::forbidden("Only a person's own token or session can make another token."));
        }
        if self.person != parent.person && !parent.manages_workspace() {
            return Err(Refusal::forbidden("Only the workspace's owner makes tokens and links for other people."));
        }
        let expires_at = self.expires_at.into_iter().chain(parent.expires_at).min();
        Ok(Self { read_only: self.read_only || parent.read_only, expires_at, ..self })
    }
}

impl Workspace {
    /// The token with this hash, unless it is revoked or expired, or its person is suspended.
    pub fn live_token(&self, hash: &TokenHash, now: Time) -> Option<&Token> {
        self.tokens.get(hash).filter(|token| token.is_live(now) && self.is_active(&token.person))
    }

    pub fn token(&self, id: Id) -> Option<&Token> {
        self.tokens.values().find(|token| token.id == id)
    }

    /// The token as it may be issued. Every token passes through here, so none can outdo the one that it is made with.
    pub(super) fn admit(&self, hash: &TokenHash, mut token: Token, now: Time) -> Result<Token, Refusal> {
        if let Some(parent) = token.parent {
            let ended = || Refusal::forbidden("The token that asked for this one has expired or been revoked.");
            token = token.within(self.token(parent).filter(|parent| parent.is_live(now)).ok_or_else(ended)?)?;
        }
        let person = &token.person;
        Refusal::check_length("label", token.label.as_deref().unwrap_or_default(), MAX_LABEL)?;
        self.check_room_for(person)?;
        self.check_not_deactivated(person)?;
        if !token.is_live(now) {
            return Err(Refusal::invalid("The token would already have expired. Give a time in the future."));
        }
        if self.tokens.contains_key(hash) {
            return Err(Refusal::new(Code::TokenInUse, "This secret is already a token. Choose another."));
        }
        if self.tokens.values().filter(|held| held.person == *person && held.is_live(now)).count()
            >= MAX_TOKENS_PER_PERSON
        {
            let detail = format!("{person} already has {MAX_TOKENS_PER_PERSON} tokens. Revoke some first.");
            return Err(Refusal::new(Code::Limit, detail));
        }
        Ok(token)
    }

    /// Removes a token and, at any depth, those that were made with it.
    pub(super) fn remove_with_descendants(&mut self, id: Id) {
        let mut children = BTreeMap::<_, Vec<_>>::new();
        for token in self.tokens.values() {
            children.entry(token.parent).or_default().push(token.id);
        }
        let (mut revoked, mut next) = (BTreeSet::new(), vec![id]);
        while let Some(id) = next.pop() {
            revoked.insert(id);
            next.extend(children.remove(&Some(id)).into_iter().flatten());
        }
        self.tokens.retain(|_, token| !revoked.contains(&token.id));
    }
}
