//! Single sign-on by OpenID Connect. The provider decides who someone is, and their groups decide their roles.

mod id_token;
mod provider;
mod renewal;
mod routes;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use chrono::TimeDelta;
use deskhand_client::{Failure, OrFail};
use deskhand_events::{
    BlobId, Name, Origin, Refusal, StreamId,
    project::{self, Project, Role},
    workspace::{Command, Identity, Workspace},
};
use deskhand_io::{
    Reach, http_client,
    oauth::is_secure,
    settings::{duration, from_environment},
};
use serde::Deserialize;
use url::Url;

use self::provider::{Provider, Vouched};
pub use self::routes::routes;
use crate::{
    access::{Desk, background::on_one_node},
    check::{Check, CheckStatus, Examined},
};

/// `[sso]`
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SsoConfig {
    issuer: String,
    client_id: String,
    client_secret_env: Option<String>,
    #[serde(default = "usual_scopes")]
    scopes: Vec<String>,
    /// More for the address of the provider's page.
    #[serde(default)]
    parameters: BTreeMap<String, String>,
    #[serde(default = "groups")]
    groups_claim: String,
    /// The role that each group has in each project.
    groups: BTreeMap<String, BTreeMap<Name, Role>>,
    /// How often the provider is asked about each person.
    #[serde(default = "five_minutes", deserialize_with = "duration")]
    renew: Duration,
}

fn usual_scopes() -> Vec<String> {
    ["openid", "profile", "offline_access"].map(String::from).into()
}

fn groups() -> String {
    "groups".into()
}

fn five_minutes() -> Duration {
    Duration::from_mins(5)
}

pub struct Sso {
    desk: Desk,
    config: SsoConfig,
    renew: TimeDelta,
    client_secret: Option<String>,
    http: reqwest::Client,
}

/// With no configuration, it only takes access away from those who came by single sign-on.
pub fn start(desk: &Desk, config: Option<SsoConfig>) -> Result<Option<Arc<Sso>>, Failure> {
    let sso = config.map(|config| Sso::new(desk, config)).transpose()?.map(Arc::new);
    let is_needed = sso.is_some() || desk.workspace()?.people.values().any(|person| person.identity.is_some());
    if is_needed {
        let running = sso.clone();
        on_one_node(desk, "single-sign-on", async move |desk| renewal::run(desk, running.as_deref()).await);
    }
    Ok(sso)
}

impl Sso {
    fn new(desk: &Desk, config: SsoConfig) -> Result<Self, Failure> {
        let issuer = Url::parse(&config.issuer).ok().filter(is_secure);
        let issuer = issuer.ok_or_else(|| Failure::new("sso.issuer must be an https address."))?;
        let allowed = TimeDelta::seconds(1)..=TimeDelta::hours(1);
        let renew = TimeDelta::from_std(config.renew).ok().filter(|renew| allowed.contains(renew));
        let renew = renew.ok_or_else(|| Failure::new("sso.renew must be from \"1s\" to \"1h\"."))?;
        let unset =
            || Failure::new("The variable that sso.client_secret_env names is not set. Set it, and start again.");
        let client_secret =
            config.client_secret_env.as_deref().map(|name| from_environment(name).ok_or_else(unset)).transpose()?;
        let http = http_client(Reach::of(&issuer)).build().or_fail("[sso] cannot be used")?;
        id_token::install();
        Ok(Self { desk: desk.clone(), config, renew, client_secret, http })
    }

    fn roles(&self, groups: &[String]) -> BTreeMap<&Name, Role> {
        let mut roles = BTreeMap::new();
        for (project, role) in groups.iter().filter_map(|group| self.config.groups.get(group)).flatten() {
            roles.entry(project).and_modify(|best: &mut Role| *best = (*best).max(*role)).or_insert(*role);
        }
        roles
    }

    /// Gives the person what their groups call for and no more. `None` if that is nothing.
    async fn admit(&self, vouched: &Vouched) -> Result<Option<Name>, Refusal> {
        let (desk, identity, roles) = (&self.desk, &vouched.identity, self.roles(&vouched.groups));
        let known = desk.workspace()?.person_with(identity).cloned();
        // Roles are taken away before access comes back.
        if let Some(person) = &known {
            set_roles(desk, person, &roles).await?;
        }
        if roles.is_empty() {
            if let Some(person) = known {
                suspend(desk, person, "They are in no group that has a role.").await?;
            }
            return Ok(None);
        }
        let vouch = Command::Vouch { identity: identity.clone(), name: vouched.name.clone() };
        let workspace = desk.node.send::<Workspace>(&StreamId::workspace(), vouch, Origin::default()).await?;
        let Some(person) = workspace.person_with(identity) else { return Ok(None) };
        set_roles(desk, person, &roles).await.map(|()| Some(person.clone()))
    }
}

async fn set_roles(desk: &Desk, person: &Name, roles: &BTreeMap<&Name, Role>) -> Result<(), Refusal> {
    for name in &desk.workspace()?.projects {
        let (project, person) = (desk.project(name)?, person.clone());
        let command = match roles.get(name) {
            wanted if !project.exists() || wanted == project.members.get(&person) => continue,
            Some(&role) => project::Command::SetMember { person, role },
            None => project::Command::RemoveMember { person },
        };
        desk.node.send::<Project>(&StreamId::project(name), command, Origin::default()).await?;
    }
    Ok(())
}

async fn suspend(desk: &Desk, person: Name, why: &str) -> Result<(), Refusal> {
    let command = Command::Suspend { person, why: why.into() };
    desk.node.send::<Workspace>(&StreamId::workspace(), command, Origin::default()).await.map(drop)
}

/// Under which the nodes share a person's refresh token. No record or backup holds it.
fn refresh_key(Identity { issuer, subject }: &Identity) -> String {
    format!("sso.{}", BlobId::of(format!("{issuer} {subject}").as_bytes()))
}

#[async_trait(?Send)]
impl Examined for Sso {
    async fn checks(&self) -> Vec<Check> {
        let mut projects = self.config.groups.values().flat_map(BTreeMap::keys);
        let missing = projects.find(|name| self.desk.project(name).is_ok_and(|project| !project.exists()));
        let (status, detail) = match (Provider::discover(self).await, missing) {
            (Err(error), _) => (CheckStatus::Failed, error.to_string()),
            (_, Some(name)) => {
                (CheckStatus::Warning, format!("sso.groups names the project {name}, which does not exist"))
            }
            _ => (CheckStatus::Ok, format!("the provider answers, and must allow {}", routes::return_to(&self.desk))),
        };
        vec![Check { name: "single sign-on".into(), status, detail }]
    }
}
