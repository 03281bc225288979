//! Signing in to the console: a token or a one-time link is traded for a same-site cookie.

use actix_web::{
    HttpRequest, HttpResponse,
    http::{Method, header},
};
use chrono::TimeDelta;
use deskhand_client::api::people::{NewSignInLink, SignInLink};
use deskhand_events::{
    Id, Origin, Refusal, StreamId,
    workspace::{Command, Token, TokenHash, TokenKind, Workspace},
};

use super::tokens;
use crate::{
    access::{Desk, secret},
    routing::{Api, Caller, Empty, Holder, Json, Path, Problem, Reply, SigningIn, session_cookie},
};

const LINK_LIFE: TimeDelta = TimeDelta::minutes(15);
const SESSION_LIFE: TimeDelta = TimeDelta::days(30);

pub fn routes(api: &mut Api) {
    api.post("/v1/sign-in-links", "Make a link that signs the caller in to the console, once", create_link);
    api.get("/sign-in/{secret}", "Follow a sign-in link", follow_link).unlisted();
    api.post("/v1/sign-in", "Trade the bearer token for the console's cookie", sign_in).produces("application/json");
    api.post("/v1/sign-out", "End the console session, and all that was made with it", sign_out)
        .produces("application/json");
}

fn for_console(caller: &Caller, kind: TokenKind, life: TimeDelta) -> Result<Token, Refusal> {
    if caller.bound_task().is_some() {
        return Err(Refusal::forbidden("This token acts for a task, and only people sign in."));
    }
    Ok(tokens::traded(caller, kind, Some(caller.desk.node.clock().now() + life)))
}

async fn create_link(Holder(caller): Holder, Json(new): Json<NewSignInLink>) -> Reply<SignInLink> {
    let mut link = for_console(&caller, TokenKind::SignInLink, LINK_LIFE)?;
    if let Some(person) = new.person.filter(|person| person != caller.person()) {
        caller.require_owner()?;
        caller.desk.workspace()?.person(&person)?;
        (link.person, link.parent) = (person, link.parent.filter(|_| !caller.token.is_root()));
    }
    let issued = tokens::issue(&caller, link).await?;
    let url = format!("{}/sign-in/{}", caller.desk.url, issued.token);
    Ok(Json(SignInLink { url, expires_at: issued.details.expires_at }))
}

async fn follow_link(_: SigningIn, desk: Desk, request: HttpRequest, path: Path) -> Result<HttpResponse, Problem> {
    // Mail and chat programs probe links this way, which must not use them up.
    if request.method() == Method::HEAD {
        return Ok(HttpResponse::Ok().finish());
    }
    let used = || Problem::unauthenticated("This sign-in link is used or expired. Make another: `deskhand sign-in`.");
    let link = desk.find_token(&path.get::<String>("secret")?).await?;
    let Some(link) = link.filter(|link| link.kind == TokenKind::SignInLink) else {
        let accepted = request.headers().get(header::ACCEPT).and_then(|types| types.to_str().ok());
        let page = HttpResponse::SeeOther().insert_header((header::LOCATION, "/?link=used")).finish();
        return if accepted.is_some_and(|types| types.contains("text/html")) { Ok(page) } else { Err(used()) };
    };
    let (now, secret) = (desk.node.clock().now(), secret::random()?);
    // It takes the link's place, under the token that made the link.
    let expires_at = Some(now + SESSION_LIFE);
    let token = Token { id: Id::fresh(), kind: TokenKind::Console, issued_at: now, expires_at, ..link.clone() };
    let redeem = Command::RedeemLink { link: link.id, hash: TokenHash::of(&secret), token };
    desk.node.send::<Workspace>(&StreamId::workspace(), redeem, Origin::person(&link.person)).await?;
    Ok(HttpResponse::SeeOther()
        .cookie(session_cookie(&desk, secret, SESSION_LIFE))
        .insert_header((header::LOCATION, "/"))
        .finish())
}

async fn sign_in(_: SigningIn, Holder(caller): Holder, _: Json<Empty>) -> Result<HttpResponse, Problem> {
    let issued = tokens::issue(&caller, for_console(&caller, TokenKind::Console, SESSION_LIFE)?).await?;
    Ok(HttpResponse::Ok().cookie(session_cookie(&caller.desk, issued.token, SESSION_LIFE)).json(issued.details))
}

async fn sign_out(Holder(caller): Holder, _: Json<Empty>) -> Result<HttpResponse, Problem> {
    if caller.token.kind == TokenKind::Console {
        let revoke = Command::RevokeToken { id: caller.token.id };
        caller.desk.node.send::<Workspace>(&StreamId::workspace(), revoke, caller.origin()).await?;
    }
    Ok(HttpResponse::Ok().cookie(session_cookie(&caller.desk, String::new(), TimeDelta::zero())).json(Empty {}))
}
