//! Who is calling, and whether they may.

use std::ops::Deref;

use actix_web::{
    HttpRequest,
    cookie::{Cookie, SameSite, time},
    http::header,
};
use chrono::TimeDelta;
use deskhand_events::{
    CommandId, Expected, Id, Name, Origin, Principal, Refusal, StreamId, Version,
    project::Role,
    workspace::{OWNER, Token, TokenKind},
};
use deskhand_log::blob_id;

use super::{Description, Extract, Incoming, Problem, conditional, rates};
use crate::access::Desk;

pub const SESSION_COOKIE: &str = "deskhand_session";
pub(super) const MAX_IDEMPOTENCY_KEY: usize = 255;

/// A person, by a token or the console's cookie. A read-only token passes only on a `GET`.
pub struct Caller {
    pub desk: Desk,
    pub token: Token,
    /// What the caller presented.
    pub secret: String,
    command: Option<CommandId>,
    expected: Option<Box<Expected>>,
}

impl Caller {
    pub fn person(&self) -> &Name {
        &self.token.person
    }

    /// Even by a read-only token. [`Self::require_owner`] guards what is the owner's alone.
    pub fn is_owner(&self) -> bool {
        self.person().as_str() == OWNER && self.bound_task().is_none()
    }

    /// The task that an outside agent's token acts for.
    pub fn bound_task(&self) -> Option<Id> {
        match self.token.kind {
            TokenKind::Task { task, .. } => Some(task),
            TokenKind::Api | TokenKind::Console | TokenKind::SignInLink => None,
        }
    }

    /// For the request's command. With an `Idempotency-Key`, each stream carries it out once.
    pub fn origin(&self) -> Origin {
        let by = self.bound_task().map_or_else(|| Principal::Person(self.person().clone()), Principal::Task);
        Origin { by, command: self.command, expected: self.expected.clone(), ..Origin::default() }
    }

    /// Whether an earlier try of this request has been carried out in the stream.
    pub fn is_repeat(&self, stream: &StreamId) -> Result<bool, Refusal> {
        Ok(self.desk.node.views().is_repeat(stream, self.command)?)
    }

    /// Checks the request's condition here and now, for what no single aggregate holds.
    pub fn check_version(&mut self, current: Option<Version>) -> Result<(), Refusal> {
        self.expected.take().map_or(Ok(()), |expected| expected.check(current))
    }

    /// An id for what the request creates. A repeat with the same `Idempotency-Key` gets the same one.
    pub fn new_id(&self) -> Id {
        self.command.map_or_else(Id::fresh, |command| Id::derive(format_args!("created by {}", command.key)))
    }

    /// Checks the caller's role in a project, and gives it. To an outsider the project does not exist.
    pub fn require(&self, project: &Name, needed: Role) -> Result<Role, Refusal> {
        let Some(role) = self.desk.role(&self.token, project)? else {
            return Err(Refusal::not_found(format!("There is no project {project}, or you are not a member of it.")));
        };
        match role >= needed {
            true => Ok(role),
            false if self.token.read_only => Err(read_only()),
            false => Err(Refusal::forbidden(format!("This needs the {needed} role in {project}; yours is {role}."))),
        }
    }

    pub fn require_owner(&self) -> Result<(), Refusal> {
        match self.token.manages_workspace() {
            true => Ok(()),
            false if self.is_owner() => Err(read_only()),
            false => Err(Refusal::forbidden("Only the workspace's owner may do this.")),
        }
    }

    fn check_may_write(&self) -> Result<(), Refusal> {
        if self.token.read_only { Err(read_only()) } else { Ok(()) }
    }

    /// The projects that the caller is in, by name, each with the caller's role.
    pub fn projects(&self) -> Result<Vec<(Name, Role)>, Refusal> {
        let with_role = |name: &Name| self.desk.role(&self.token, name).map(|role| Some((name.clone(), role?)));
        self.desk.workspace()?.projects.iter().filter_map(|name| with_role(name).transpose()).collect()
    }

    async fn person_with_any_token(incoming: &mut Incoming) -> Result<Self, Problem> {
        let Holder(caller) = Holder::extract(incoming).await?;
        if caller.bound_task().is_some() {
            return Err(Refusal::forbidden("This token acts for one task, and reaches only its subtree.").into());
        }
        Ok(caller)
    }
}

fn read_only() -> Refusal {
    Refusal::forbidden("This token is read-only, so it has only a viewer's rights. Use one that may write.")
}

impl Extract for Caller {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let caller = Self::person_with_any_token(incoming).await?;
        if !incoming.request.method().is_safe() {
            caller.check_may_write()?;
        }
        Ok(caller)
    }

    fn describe(description: &mut Description) {
        description.needs("person");
    }
}

/// The holder of any token, even one that is read-only or bound to a task. The handler checks the rest.
pub struct Holder(pub Caller);

impl Extract for Holder {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let desk = incoming.desk.clone();
        let secret = presented_secret(&desk, &incoming.request)?;
        let unknown = || Problem::unauthenticated("This token is unknown, expired or revoked. Ask for a new one.");
        if !incoming.request.method().is_safe() && !incoming.route.is_brake {
            desk.hear_from_other_nodes().await?;
        }
        let token = desk.authenticate(&secret).await?.ok_or_else(unknown)?;
        rates::count_request(incoming, token.id).await?;
        let expected = conditional::expected(incoming)?.map(Box::new);
        let mut caller = Caller { desk, token, secret, command: None, expected };
        caller.command = command_id(&caller, incoming).await?;
        Ok(Self(caller))
    }

    fn describe(description: &mut Description) {
        description.needs("token");
    }
}

pub fn session_cookie(desk: &Desk, secret: String, life: TimeDelta) -> Cookie<'static> {
    Cookie::build(SESSION_COOKIE, secret)
        .path("/")
        .http_only(true)
        .same_site(SameSite::Strict)
        .secure(desk.url.starts_with("https:"))
        .max_age(time::Duration::seconds(life.num_seconds()))
        .finish()
}

fn presented_secret(desk: &Desk, request: &HttpRequest) -> Result<String, Problem> {
    let missing = || Problem::unauthenticated("Send a token, as the header `Authorization: Bearer TOKEN`.");
    if let Some(value) = request.headers().get(header::AUTHORIZATION) {
        let (scheme, secret) = value.to_str().ok().and_then(|value| value.split_once(' ')).ok_or_else(missing)?;
        return scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim().to_owned()).ok_or_else(missing);
    }
    let cookie = request.cookie(SESSION_COOKIE).ok_or_else(missing)?;
    if !request.method().is_safe() && !comes_from_own_page(desk, request) {
        return Err(Refusal::forbidden("A write signed by the console's cookie must come from the console.").into());
    }
    Ok(cookie.value().to_owned())
}

fn comes_from_own_page(desk: &Desk, request: &HttpRequest) -> bool {
    let text = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
    text(header::ORIGIN).is_some_and(|origin| {
        origin == desk.url
            || origin.split_once("://").is_some_and(|(_, authority)| Some(authority) == text(header::HOST))
    })
}

/// A key belongs to one caller and one route, so two clients that choose the same one never meet.
async fn command_id(caller: &Caller, incoming: &mut Incoming) -> Result<Option<CommandId>, Problem> {
    let request = incoming.request.clone();
    let Some(key) = request.headers().get("idempotency-key").filter(|_| !request.method().is_safe()) else {
        return Ok(None);
    };
    let Some(key) = key.to_str().ok().filter(|key| (1..=MAX_IDEMPOTENCY_KEY).contains(&key.len())) else {
        let detail = format!("An Idempotency-Key is 1 to {MAX_IDEMPOTENCY_KEY} ASCII characters.");
        return Err(Problem::malformed(detail));
    };
    let who = caller.bound_task().map_or_else(|| caller.person().to_string(), |task| format!("task:{task}"));
    let body = blob_id(&incoming.body.whole().await?).await?;
    Ok(Some(CommandId {
        key: Id::derive(format_args!("{who} {} {} {key}", request.method(), request.path())),
        content: Id::derive(format_args!("{body} {}", request.query_string())),
    }))
}

/// The workspace's owner, with a token that may write. Some of what the owner reads is as good as a key.
pub struct Owner(pub Caller);

impl Extract for Owner {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let caller = Caller::extract(incoming).await?;
        caller.require_owner()?;
        Ok(Self(caller))
    }

    fn describe(description: &mut Description) {
        description.needs("owner");
    }
}

impl Deref for Owner {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.0
    }
}

/// A member of the path's `{project}` who has at least a certain role. It reads as the [`Caller`].
pub struct Access<const ROLE: usize> {
    pub caller: Caller,
    pub project: Name,
    pub role: Role,
}

pub type Viewer = Access<0>;
pub type Editor = Access<1>;
pub type Admin = Access<2>;

impl<const ROLE: usize> Extract for Access<ROLE> {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let caller = Caller::person_with_any_token(incoming).await?;
        let project = incoming.path().get("project")?;
        let needed = [Role::Viewer, Role::Editor, Role::Admin][ROLE];
        if caller.require(&project, needed).is_err() {
            // The membership may have been granted a moment ago, through another node.
            caller.desk.node.views().caught_up().await?;
        }
        Ok(Self { role: caller.require(&project, needed)?, caller, project })
    }

    fn describe(description: &mut Description) {
        description.needs(["viewer", "editor", "admin"][ROLE]);
    }
}

/// A member of any role, with a token that may write. It is for what people keep for themselves.
pub struct WritingViewer(pub Viewer);

impl Extract for WritingViewer {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let viewer = Viewer::extract(incoming).await?;
        viewer.check_may_write()?;
        Ok(Self(viewer))
    }

    fn describe(description: &mut Description) {
        Viewer::describe(description);
    }
}

impl<const ROLE: usize> Deref for Access<ROLE> {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}
