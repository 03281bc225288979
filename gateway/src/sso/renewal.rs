//! Asks the provider about each person again and again, and takes access away from those that it no longer vouches for.

use std::collections::HashMap;

use chrono::TimeDelta;
use deskhand_events::{Name, Refusal, Time, workspace::Identity};
use deskhand_io::oauth::Error;
use futures_util::{StreamExt, stream};

use super::{Provider, Sso, refresh_key, suspend};
use crate::access::Desk;

/// How long people keep their access while the provider gives no answer.
const GRACE: TimeDelta = TimeDelta::hours(1);
const AT_ONCE: usize = 8;

pub async fn run(desk: &Desk, sso: Option<&Sso>) {
    let mut silent_since = HashMap::new();
    loop {
        let began = desk.node.clock().now();
        if let Err(refusal) = round(desk, sso, &mut silent_since).await {
            tracing::warn!("sessions were not renewed: {refusal}");
        }
        desk.node.clock().wait_out(began, sso.map_or(GRACE, |sso| sso.renew)).await;
    }
}

async fn round(desk: &Desk, sso: Option<&Sso>, silent_since: &mut HashMap<Name, Time>) -> Result<(), Refusal> {
    let workspace = desk.workspace()?;
    let people =
        workspace.people.iter().filter_map(|(name, it)| Some((name, it.identity.as_ref().filter(|_| it.active)?)));
    let people = Vec::from_iter(people);
    let provider = match sso.filter(|_| !people.is_empty()) {
        Some(sso) => Some((sso, Provider::discover(sso).await)),
        None => None,
    };
    let ask =
        async |identity: &Identity| match provider.as_ref().filter(|(sso, _)| sso.config.issuer == identity.issuer) {
            Some((sso, Ok(provider))) => renew(sso, provider, identity).await,
            Some((_, Err(error))) => Err(Error::Failed(error.to_string())),
            None => Err(Error::Withdrawn),
        };
    let mut answers =
        stream::iter(people).map(async |(name, identity)| (name, ask(identity).await)).buffer_unordered(AT_ONCE);
    while let Some((person, answer)) = answers.next().await {
        let now = desk.node.clock().now();
        match answer {
            Ok(()) => _ = silent_since.remove(person),
            Err(Error::Withdrawn) => suspend(desk, person.clone(), "The provider no longer vouches for them.").await?,
            Err(Error::Failed(cause)) => {
                tracing::warn!(%person, "a session was not renewed: {cause}");
                if now - *silent_since.entry(person.clone()).or_insert(now) >= GRACE {
                    suspend(desk, person.clone(), "The provider has not vouched for them for an hour.").await?;
                }
            }
        }
    }
    Ok(())
}

async fn renew(sso: &Sso, provider: &Provider<'_>, identity: &Identity) -> Result<(), Error> {
    let (store, key) = (&sso.desk.data.store, refresh_key(identity));
    let failed = |cause: &dyn std::fmt::Display| Error::Failed(cause.to_string());
    let token = store.value(&key).await.map_err(|error| failed(&error))?.filter(|token| !token.is_empty());
    let token = token.ok_or(Error::Withdrawn)?;
    let grant = provider.refresh(&token).await;
    // They may have signed in again meanwhile.
    if store.value(&key).await.map_err(|error| failed(&error))?.as_ref() != Some(&token) {
        return Ok(());
    }
    let next = match &grant {
        Ok(grant) => grant.refresh_token.as_deref().filter(|next| *next != token),
        Err(Error::Withdrawn) => Some(""),
        Err(Error::Failed(_)) => None,
    };
    if let Some(next) = next {
        store.set_value(&key, next).await.map_err(|error| failed(&error))?;
    }
    sso.admit(&provider.renewed(identity, &grant?).await?).await.map(drop).map_err(|refusal| failed(&refusal))
}
