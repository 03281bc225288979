//! Reads a project's set-up from its server, and changes it, through the API.

use std::collections::{BTreeMap, BTreeSet};

use deskhand_client::{
    Client, Failure,
    api::{
        automations::AutomationView,
        notices::SubscriptionView,
        people::Me,
        projects::{self, Membership, ProjectView},
    },
    cli::Context,
    escape,
};
use deskhand_events::{Id, Name, Time, outbox::Scope, project::Role, workspace::OWNER};
use deskhand_projections::{
    files::FileVersion,
    sessions::{SessionDefinition, SessionView},
    spend::CapUse,
};
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::part::{self, Key, Kind, LISTS, Part, Settings, Watchlist};

pub struct Server {
    pub client: Client,
    /// The project's path.
    pub base: String,
    pub parts: BTreeMap<Key, Part>,
    pub caller: Name,
    pub now: Time,
    /// Members whose roles their groups decide.
    pub by_single_sign_on: BTreeSet<String>,
    subscriptions: BTreeMap<String, Id>,
}

impl Server {
    pub async fn read(context: &Context) -> Result<Self, Failure> {
        let (client, base) = (context.client()?, format!("/v1/projects/{}", context.project));
        let (project, me): (ProjectView, Me) = (client.read(&base).await?, client.read("/v1/me").await?);
        if project.role != Role::Admin {
            return Err(Failure::new(format!(
                "Only an admin of {} sees all of its set-up. Use an admin's token.",
                context.project
            )));
        }
        let (parts, by_single_sign_on, subscriptions) = Default::default();
        let mut server = Self { client, base, parts, caller: me.name, now: me.now, by_single_sign_on, subscriptions };
        let ProjectView { default_budget, delegation, second_approver, .. } = project;
        let settings = Settings {
            default_budget: Some(default_budget),
            delegation: Some(delegation),
            second_approver: Some(second_approver),
        };
        server.add(Kind::Settings, "", Some(Part::Settings(settings)));
        server.add(Kind::Cap, "", project.monthly_cap.map(Part::Cap));
        server.add(Kind::Instructions, "", part::instructions(&project.instructions));
        server.read_lists().await.map(|()| server)
    }

    fn add(&mut self, kind: Kind, name: &str, part: Option<Part>) {
        self.parts.extend(part.map(|part| ((kind, name.into()), part)));
    }

    async fn list<T: DeserializeOwned>(&self, what: &str) -> Result<Vec<T>, Failure> {
        self.client.list(&format!("{}/{what}", self.base), None).await?.iter().map(|item| item.read()).collect()
    }

    async fn read_lists(&mut self) -> Result<(), Failure> {
        for Membership { name, role, single_sign_on, .. } in self.list("members").await? {
            self.add(Kind::Member, &name, (!single_sign_on && name.as_str() != OWNER).then_some(Part::Role(role)));
            self.by_single_sign_on.extend(single_sign_on.then(|| name.to_string()));
        }
        for FileVersion { path, .. } in self.list("files").await? {
            if let Some(name) = path.strip_prefix("skills/") {
                let content = self.client.download(&format!("{}/files/{}", self.base, escape(&path))).await?;
                self.add(Kind::Skill, name, Some(Part::File(content.into())));
            }
        }
        for projects::Watchlist { name, tickers } in self.list("watchlists").await? {
            let tickers = tickers.iter().filter_map(|ticker| ticker.parse().ok()).collect();
            self.add(Kind::Watchlist, &name, Some(Part::Watchlist(Watchlist { tickers })));
        }
        for SessionView { name, definition, .. } in
            self.list("agents").await?.into_iter().chain(self.list("channels").await?)
        {
            match definition {
                SessionDefinition::Agent(agent) => self.add(Kind::Agent, &name, Some(Part::Agent(agent))),
                SessionDefinition::Channel(channel) => self.add(Kind::Channel, &name, Some(Part::Channel(channel))),
                SessionDefinition::Side { .. } => {}
            }
        }
        for AutomationView { name, mut definition, .. } in self.list("automations").await? {
            let cap: CapUse = self.client.read(&format!("{}/automations/{name}/monthly-cap", self.base)).await?;
            definition.when_busy = Some(definition.when_busy());
            self.add(Kind::Automation, &name, Some(Part::Automation(definition.into())));
            self.add(Kind::AutomationCap, &name, cap.limit.map(Part::Cap));
        }
        let subscriptions = self.list::<SubscriptionView>("subscriptions").await?;
        for SubscriptionView { id, terms, .. } in
            subscriptions.into_iter().filter(|it| it.terms.scope == Scope::Project)
        {
            let key = part::subscription_key(&terms, &self.parts);
            self.subscriptions.insert(key.1.clone(), id);
            self.parts.insert(key, Part::Subscription(terms));
        }
        Ok(())
    }

    /// With no part, it removes. Gives the server's answer.
    pub async fn set(&self, (kind, name): &Key, part: Option<&Part>) -> Result<Value, Failure> {
        let put = if part.is_some() { Method::PUT } else { Method::DELETE };
        let (method, path, body) = match kind {
            Kind::Settings => (Method::PATCH, String::new(), json!(part)),
            Kind::Cap => (Method::PATCH, String::new(), json!({ "monthly_cap": part })),
            Kind::Instructions => {
                (Method::PATCH, String::new(), json!({ "instructions": part.map_or(json!(""), |text| json!(text)) }))
            }
            Kind::Member => (put, format!("/members/{name}"), json!({ "role": part })),
            Kind::Skill => (put, format!("/files/skills/{}", escape(name)), Value::Null),
            Kind::AutomationCap => (put, format!("/automations/{name}/monthly-cap"), json!({ "limit": part })),
            Kind::Subscription => match self.subscriptions.get(name) {
                Some(id) => (put, format!("/subscriptions/{id}"), json!(part)),
                None => (Method::POST, "/subscriptions".into(), json!(part)),
            },
            Kind::Watchlist | Kind::Agent | Kind::Channel | Kind::Automation => {
                let list = LISTS.iter().find(|(listed, _)| listed == kind).map_or("", |(_, list)| list);
                (put, format!("/{list}/{name}"), json!(part))
            }
        };
        let request = self.client.request(method.clone(), &format!("{}{path}", self.base));
        let request = match part {
            Some(Part::File(bytes)) => request.body(bytes.clone()),
            _ if method == Method::DELETE => request,
            _ => request.json(&body),
        };
        self.client.json(request).await?.read()
    }
}
