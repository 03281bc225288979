//! The rules for people, tokens and roles.

use chrono::TimeDelta;

use super::*;
use crate::{
    Code, StreamId, project,
    testing::{START, Scenario},
};

const EDITOR: &str = "editor";

fn token(secret: &str) -> Token {
    Token {
        id: Id::derive(secret),
        person: Name::fixed(EDITOR),
        kind: TokenKind::Api,
        read_only: false,
        label: None,
        issued_at: START,
        expires_at: None,
        parent: None,
    }
}

fn issue(secret: &str, token: Token) -> Command {
    Command::IssueToken { hash: TokenHash::of(secret), token }
}

fn given(commands: impl IntoIterator<Item = Command>) -> Scenario<Workspace> {
    let mut workspace = Scenario::<Workspace>::new(StreamId::workspace());
    for command in commands {
        workspace.when(command, &()).unwrap();
    }
    workspace
}

fn works(workspace: &Scenario<Workspace>, secret: &str) -> bool {
    workspace.live_token(&TokenHash::of(secret), workspace.now).is_some()
}

#[test]
fn deactivation_ends_tokens_and_the_slack_link_and_reactivation_brings_neither_back() {
    let person = Name::fixed(EDITOR);
    let link = Command::LinkSlack { person: person.clone(), user: Some("U1".into()) };
    let mut workspace = given([issue("a", token("a")), link, Command::Deactivate { person: person.clone() }]);
    assert_eq!(workspace.when(issue("b", token("b")), &()).unwrap_err().code, Code::Deactivated);

    workspace.when(Command::AddPerson { person: person.clone() }, &()).unwrap();
    assert!(workspace.is_active(&person) && !works(&workspace, "a"));
    assert_eq!(workspace.slack_person("U1"), None);
}

#[test]
fn revoking_a_token_revokes_all_that_were_traded_for_it() {
    let child = |secret, parent| issue(secret, Token { parent: Some(Id::derive(parent)), ..token(secret) });
    let mut workspace = given([issue("a", token("a")), child("b", "a"), child("c", "b"), issue("d", token("d"))]);
    workspace.when(Command::RevokeToken { id: Id::derive("a") }, &()).unwrap();
    assert_eq!(["a", "b", "c", "d"].map(|secret| works(&workspace, secret)), [false, false, false, true]);
    assert!(workspace.when(child("e", "a"), &()).is_err());
}

#[test]
fn a_token_is_no_stronger_and_lasts_no_longer_than_the_one_that_made_it() {
    let end = Some(START + TimeDelta::hours(1));
    let owners = |secret| Token { person: Workspace::owner(), ..token(secret) };
    let from = |parent, token| Token { parent: Some(Id::derive(parent)), ..token };
    let mut workspace = given([
        issue("owner", Token { expires_at: end, ..owners("owner") }),
        issue("reader", from("owner", Token { read_only: true, ..owners("reader") })),
        issue("editor", from("owner", token("editor"))),
        issue("session", from("reader", owners("session"))),
        issue("link", from("owner", Token { kind: TokenKind::SignInLink, ..owners("link") })),
    ]);
    assert!(workspace.tokens.values().all(|token| token.expires_at == end));
    assert!(workspace.token(Id::derive("session")).unwrap().read_only);
    for refused in [from("reader", token("new")), from("editor", owners("new")), from("link", owners("new"))] {
        assert_eq!(workspace.when(issue("new", refused), &()).unwrap_err().code, Code::Forbidden);
    }
}

#[test]
fn a_token_stops_working_when_it_expires_and_is_pruned_only_to_make_room() {
    let expiring = |hours: usize| {
        let (secret, end) = (hours.to_string(), START + TimeDelta::hours(hours as i64));
        issue(&secret, Token { expires_at: Some(end), ..token(&secret) })
    };
    let mut workspace = given([expiring(1)]);
    (2..=EXPIRED_KEPT).for_each(|hours| drop(workspace.when(expiring(hours), &()).unwrap()));

    workspace.now = START + TimeDelta::days(365);
    assert!(!works(&workspace, "2") && workspace.advance(&()).is_empty());
    let events = workspace.when(issue("new", token("new")), &()).unwrap();
    assert_eq!((events.len(), &events[0]), (2, &Event::TokenExpired { id: Id::derive("1") }));
    workspace.now = START;
    assert!(works(&workspace, "2"), "the clock was put right");
}

#[test]
fn a_sign_in_link_is_redeemed_once() {
    let mut workspace = given([issue("link", Token { kind: TokenKind::SignInLink, ..token("link") })]);
    let redeem =
        |secret| Command::RedeemLink { link: Id::derive("link"), hash: TokenHash::of(secret), token: token(secret) };
    workspace.when(redeem("first"), &()).unwrap();
    assert!(workspace.when(redeem("second"), &()).is_err());
    assert_eq!(["link", "first", "second"].map(|secret| works(&workspace, secret)), [false, true, false]);
}

#[test]
fn a_slack_user_stands_for_one_person() {
    let link = |person| Command::LinkSlack { person: Name::fixed(person), user: Some("U1".into()) };
    let add = |person| Command::AddPerson { person: Name::fixed(person) };
    let mut workspace = given([add(OWNER), add(EDITOR), link(EDITOR)]);
    assert_eq!(workspace.when(link(EDITOR), &()), Ok(vec![]));
    assert_eq!(workspace.when(link(OWNER), &()).unwrap_err().code, Code::AlreadyLinked);
}

#[test]
fn the_owner_is_admin_wherever_a_project_exists_and_a_deactivated_member_is_nothing() {
    let (owner, editor) = (Workspace::owner(), Name::fixed(EDITOR));
    let mut workspace = given([&owner, &editor].map(|person| Command::AddPerson { person: person.clone() }));
    let mut project = Scenario::<Project>::new(StreamId::project(&Name::fixed("desk")));
    let join = project::Command::SetMember { person: editor.clone(), role: Role::Editor };
    assert_eq!(workspace.role(&owner, &project), None);
    assert!(project.when(join.clone(), &()).is_err());

    project.when(project::Command::Create, &()).unwrap();
    assert_eq!([&owner, &editor].map(|person| workspace.role(person, &project)), [Some(Role::Admin), None]);
    project.when(join.clone(), &()).unwrap();
    assert_eq!(project.when(join, &()), Ok(vec![]));
    assert_eq!(workspace.role(&editor, &project), Some(Role::Editor));

    workspace.when(Command::Deactivate { person: editor.clone() }, &()).unwrap();
    assert_eq!(workspace.role(&editor, &project), None);
    assert_eq!(workspace.when(Command::Deactivate { person: owner }, &()).unwrap_err().code, Code::Owner);
}
