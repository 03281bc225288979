//! The workspace: its people, their tokens and Slack links, and the names of its projects.

#[cfg(test)]
mod tests;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Code;

pub use self::tokens::{Token, TokenHash, TokenKind};
use crate::{
    Aggregate, Decision, Id, Name, Refusal, Stamp, Time,
    project::{Project, Role},
};

/// The person whom the first start creates, and who is admin everywhere.
pub const OWNER: &str = "owner";
const MAX_PEOPLE: usize = 10_000;
const MAX_PROJECTS: usize = 10_000;
const MAX_SEC_CONTACT: usize = 200;
/// For each person.
const EXPIRED_KEPT: usize = 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Workspace {
    pub people: BTreeMap<Name, Person>,
    pub tokens: BTreeMap<TokenHash, Token>,
    pub projects: BTreeSet<Name>,
    /// Who the SEC is told is asking for its filings.
    #[serde(default)]
    pub sec_contact: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    pub active: bool,
    pub added_at: Time,
    pub slack_user: Option<String>,
    /// For someone who came by single sign-on.
    #[serde(default)]
    pub identity: Option<Identity>,
    /// The provider does not vouch for them just now, so neither they nor their tokens can do anything.
    #[serde(default)]
    pub is_suspended: bool,
}

/// Who someone is to a provider of single sign-on. An e-mail address or a user name can pass to someone else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub issuer: String,
    pub subject: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Adds the person, or lets a deactivated one back in.
    AddPerson {
        person: Name,
    },
    Deactivate {
        person: Name,
    },
    /// The provider vouches for this identity. If it is new, it becomes a person who is called `name`, or much like it.
    Vouch {
        identity: Identity,
        name: Name,
    },
    Suspend {
        person: Name,
        why: String,
    },
    /// Adds the token's person if they are new.
    IssueToken {
        hash: TokenHash,
        token: Token,
    },
    /// Issues `token` and uses up the sign-in link, in one step.
    RedeemLink {
        link: Id,
        hash: TokenHash,
        token: Token,
    },
    RevokeToken {
        id: Id,
    },
    LinkSlack {
        person: Name,
        user: Option<String>,
    },
    AddProject {
        project: Name,
    },
    SetSecContact {
        contact: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    PersonAdded {
        person: Name,
    },
    /// Their tokens and Slack link end with it.
    PersonDeactivated {
        person: Name,
    },
    PersonReactivated {
        person: Name,
    },
    PersonVouchedFor {
        person: Name,
        identity: Identity,
    },
    /// Their console sessions end with it.
    PersonSuspended {
        person: Name,
        why: String,
    },
    TokenIssued {
        hash: TokenHash,
        token: Token,
    },
    TokenRevoked {
        id: Id,
    },
    TokenExpired {
        id: Id,
    },
    LinkRedeemed {
        id: Id,
    },
    SlackLinked {
        person: Name,
        user: String,
    },
    SlackUnlinked {
        person: Name,
    },
    ProjectAdded {
        project: Name,
    },
    SecContactSet {
        contact: Option<String>,
    },
}

/// The SEC blocks requests that name no contact. It goes in a header, so it is one line of ASCII.
pub fn check_sec_contact(setting: &str, contact: &str) -> Result<(), Refusal> {
    let is_printable = contact.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if is_printable && contact.contains('@') && contact.len() <= MAX_SEC_CONTACT {
        return Ok(());
    }
    Err(Refusal::invalid(format!(
        "The SEC blocks requests without a contact. Set {setting} to a name and an e-mail address, in at most \
         {MAX_SEC_CONTACT} ASCII characters."
    )))
}

impl Workspace {
    pub fn owner() -> Name {
        Name::fixed(OWNER)
    }

    pub fn is_active(&self, person: &Name) -> bool {
        self.people.get(person).is_some_and(|person| person.active && !person.is_suspended)
    }

    pub fn person_with(&self, identity: &Identity) -> Option<&Name> {
        self.people.iter().find(|(_, person)| person.identity.as_ref() == Some(identity)).map(|(name, _)| name)
    }

    /// What the person may do in the project now.
    pub fn role(&self, person: &Name, project: &Project) -> Option<Role> {
        if !project.exists() || !self.is_active(person) {
            return None;
        }
        if person.as_str() == OWNER { Some(Role::Admin) } else { project.members.get(person).copied() }
    }

    /// The person whom a Slack user id stands for.
    pub fn slack_person(&self, user: &str) -> Option<&Name> {
        self.people.iter().find(|(_, person)| person.slack_user.as_deref() == Some(user)).map(|(name, _)| name)
    }

    pub fn person(&self, name: &Name) -> Result<&Person, Refusal> {
        let unknown = || Refusal::not_found(format!("There is no person called {name}. Give them a token first."));
        self.people.get(name).ok_or_else(unknown)
    }

    fn check_room_for(&self, person: &Name) -> Result<(), Refusal> {
        if self.people.len() >= MAX_PEOPLE && !self.people.contains_key(person) {
            return Err(Refusal::new(Code::Limit, format!("A workspace can have at most {MAX_PEOPLE} people.")));
        }
        Ok(())
    }

    fn check_not_deactivated(&self, name: &Name) -> Result<(), Refusal> {
        if self.people.get(name).is_some_and(|person| !person.active) {
            return Err(Refusal::new(Code::Deactivated, format!("{name} is deactivated. Reactivate them first.")));
        }
        Ok(())
    }

    fn check_slack_user(&self, person: &Name, user: &str) -> Result<(), Refusal> {
        self.check_not_deactivated(person)?;
        crate::project::check_slack_id("user", user)?;
        match self.slack_person(user) {
            Some(other) if other != person => {
                Err(Refusal::new(Code::AlreadyLinked, format!("{user} is linked to {other}. Unlink them first.")))
            }
            _ => Ok(()),
        }
    }

    fn change(&mut self, name: &Name, change: impl FnOnce(&mut Person)) {
        if let Some(person) = self.people.get_mut(name) {
            change(person);
        }
    }
}

impl Aggregate for Workspace {
    type Command = Command;
    type Event = Event;
    type Facts = ();
    type Work = ();

    fn decide(workspace: &mut Decision<'_, Self>, command: Command, (): &()) -> Result<(), Refusal> {
        match command {
            Command::AddPerson { person } => {
                workspace.check_room_for(&person)?;
                match workspace.people.get(&person) {
                    None => workspace.emit(Event::PersonAdded { person }),
                    Some(known) if !known.active => workspace.emit(Event::PersonReactivated { person }),
                    Some(_) => {}
                }
            }
            Command::Deactivate { person } => {
                if person.as_str() == OWNER {
                    return Err(Refusal::new(Code::Owner, "The owner cannot be deactivated. Revoke tokens instead."));
                }
                if workspace.person(&person)?.active {
                    workspace.emit(Event::PersonDeactivated { person });
                }
            }
            Command::Vouch { identity, name } => workspace.vouch(identity, name)?,
            Command::Suspend { person, why } => {
                if !workspace.person(&person)?.is_suspended {
                    workspace.emit(Event::PersonSuspended { person, why });
                }
            }
            Command::IssueToken { hash, token } => {
                if workspace.tokens.get(&hash).is_some_and(|held| held.id == token.id) {
                    return Ok(());
                }
                let token = workspace.admit(&hash, token, workspace.now())?;
                if !workspace.people.contains_key(&token.person) {
                    workspace.emit(Event::PersonAdded { person: token.person.clone() });
                }
                workspace.issue(hash, token);
            }
            Command::RedeemLink { link, hash, token } => {
                let now = workspace.now();
                if !workspace.token(link).is_some_and(|link| link.kind == TokenKind::SignInLink && link.is_live(now)) {
                    return Err(Refusal::forbidden("This sign-in link is used or expired. Ask for a new one."));
                }
                let token = workspace.admit(&hash, token, now)?;
                workspace.emit(Event::LinkRedeemed { id: link });
                workspace.issue(hash, token);
            }
            Command::RevokeToken { id } => {
                if workspace.token(id).is_some() {
                    workspace.emit(Event::TokenRevoked { id });
                }
            }
            Command::LinkSlack { person, user } => {
                if workspace.person(&person)?.slack_user == user {
                    return Ok(());
                }
                match user {
                    Some(user) => {
                        workspace.check_slack_user(&person, &user)?;
                        workspace.emit(Event::SlackLinked { person, user });
                    }
                    None => workspace.emit(Event::SlackUnlinked { person }),
                }
            }
            Command::AddProject { project } => {
                if workspace.projects.contains(&project) {
                    return Ok(());
                }
                if workspace.projects.len() >= MAX_PROJECTS {
                    let detail = format!("A workspace can have at most {MAX_PROJECTS} projects.");
                    return Err(Refusal::new(Code::Limit, detail));
                }
                workspace.emit(Event::ProjectAdded { project });
            }
            Command::SetSecContact { contact } => {
                contact.iter().try_for_each(|contact| check_sec_contact("sec_contact", contact))?;
                if workspace.sec_contact != contact {
                    workspace.emit(Event::SecContactSet { contact });
                }
            }
        }
        Ok(())
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp<'_>) {
        match event {
            Event::PersonAdded { person } => {
                let new =
                    Person { active: true, added_at: stamp.at, slack_user: None, identity: None, is_suspended: false };
                self.people.insert(person.clone(), new);
            }
            Event::PersonDeactivated { person } => {
                self.tokens.retain(|_, token| token.person != *person);
                self.change(person, |person| (person.active, person.slack_user) = (false, None));
            }
            Event::PersonReactivated { person } => self.change(person, |person| person.active = true),
            Event::PersonVouchedFor { person, identity } => {
                self.change(person, |person| (person.identity, person.is_suspended) = (Some(identity.clone()), false));
            }
            Event::PersonSuspended { person, .. } => {
                self.tokens.retain(|_, token| token.person != *person || token.kind != TokenKind::Console);
                self.change(person, |person| person.is_suspended = true);
            }
            Event::TokenIssued { hash, token } => {
                self.tokens.insert(hash.clone(), token.clone());
            }
            Event::TokenRevoked { id } => self.remove_with_descendants(*id),
            Event::TokenExpired { id } | Event::LinkRedeemed { id } => self.tokens.retain(|_, token| token.id != *id),
            Event::SlackLinked { person, user } => self.change(person, |person| person.slack_user = Some(user.clone())),
            Event::SlackUnlinked { person } => self.change(person, |person| person.slack_user = None),
            Event::ProjectAdded { project } => {
                self.projects.insert(project.clone());
            }
            Event::SecContactSet { contact } => self.sec_contact.clone_from(contact),
        }
    }
}

impl Decision<'_, Workspace> {
    /// A name that is taken is never handed over, whoever the provider says that this is.
    fn vouch(&mut self, identity: Identity, name: Name) -> Result<(), Refusal> {
        if let Some(person) = self.person_with(&identity).cloned() {
            self.check_not_deactivated(&person)?;
            if !self.is_active(&person) {
                self.emit(Event::PersonVouchedFor { person, identity });
            }
            return Ok(());
        }
        let numbered = (2..).filter_map(|number| format!("{name:.50}-{number}").parse().ok());
        let person = [name.clone()].into_iter().chain(numbered).find(|name| !self.people.contains_key(name));
        let person = person.unwrap_or(name);
        self.check_room_for(&person)?;
        self.emit(Event::PersonAdded { person: person.clone() });
        self.emit(Event::PersonVouchedFor { person, identity });
        Ok(())
    }

    /// Each new token takes the place of one that has expired. Pruning by the clock alone would lose them all to a
    /// clock that jumps ahead.
    fn issue(&mut self, hash: TokenHash, token: Token) {
        let expired = self.tokens.values().filter(|held| held.person == token.person && !held.is_live(self.now()));
        if expired.clone().count() >= EXPIRED_KEPT
            && let Some(id) = expired.min_by_key(|held| held.expires_at).map(|held| held.id)
        {
            self.emit(Event::TokenExpired { id });
        }
        self.emit(Event::TokenIssued { hash, token });
    }
}
