//! What every route is made of.
//!
//! A route is declared once. The types of its handler say who may call it, what it reads and what it answers, and
//! both the checks and the OpenAPI document follow from them:
//!
//! ```text
//! api.put("/v1/projects/{project}/members/{name}", "Give a person a role", set_member);
//!
//! async fn set_member(admin: Admin, path: Path, Json(body): Json<NewRole>) -> Reply<Member>
//! ```
//!
//! Arguments are taken from left to right, so the caller comes first: an outsider learns nothing from a bad body.

mod api;
mod body;
mod caller;
mod conditional;
mod extract;
mod flatten;
mod openapi;
mod page;
mod patience;
mod problem;
mod rates;
mod respond;
mod router;
mod server;
mod task_access;

pub use api::Api;
pub use body::{Json, RawBody};
pub use caller::{Access, Admin, Caller, Editor, Holder, Owner, SESSION_COOKIE, Viewer, WritingViewer, session_cookie};
pub use conditional::{Tagged, TaggedReply};
pub use deskhand_client::api::{Empty, Page, Problem};
pub use extract::{Extract, Given, Incoming, Path, Query};
pub use openapi::{Description, OpenApi};
pub use page::Paging;
pub use patience::Patience;
pub use rates::{Rates, SigningIn};
pub use respond::{NoContent, Reply, Respond};
pub use router::Router;
pub use server::listen;
pub use task_access::{TaskAccess, TaskAdmin, TaskDelegate, TaskEditor, TaskReader};
