//! `ETag`, `If-Match` and `If-None-Match`.
//!
//! A read answers [`Tagged`], and the writes are declared `.conditional()`. The caller's origin then carries what they
//! expect to the aggregate, which compares it with its own `version` in the same step as it decides.

use actix_web::{
    HttpResponse,
    http::header::{self, EntityTag, Header, IfMatch, IfNoneMatch},
};
use deskhand_events::{Code, Expected, Refusal, Version};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Description, Incoming, Problem, Respond};

/// JSON, with the version of the definition that it shows as its `ETag`.
pub struct Tagged<T>(pub Version, pub T);

pub type TaggedReply<T> = Result<Tagged<T>, Problem>;

impl<T: Serialize + ToSchema + 'static> Respond for Tagged<T> {
    fn respond(self) -> Result<HttpResponse, Problem> {
        Ok(HttpResponse::Ok().insert_header(header::ETag(EntityTag::new_strong(self.0.to_string()))).json(self.1))
    }

    fn describe(description: &mut Description) {
        description.gives_tagged::<T>();
    }
}

/// A condition that the route cannot check is refused, because its sender counts on it.
pub(super) fn expected(Incoming { request, route, .. }: &Incoming) -> Result<Option<Expected>, Problem> {
    let has = |name| request.headers().contains_key(name);
    let expected = match (has(header::IF_MATCH), has(header::IF_NONE_MATCH)) {
        _ if request.method().is_safe() => return Ok(None),
        (false, false) => return Ok(None),
        _ if !route.is_conditional => {
            let detail = "This route has no ETag to compare. Leave out If-Match and If-None-Match.";
            return Err(Refusal::new(Code::Changed, detail).into());
        }
        (true, false) => match IfMatch::parse(request) {
            Ok(IfMatch::Any) => Some(Expected::Present),
            // A proxy that compresses an answer marks its tag as weak, so those count too.
            Ok(IfMatch::Items(tags)) if !tags.is_empty() => {
                Some(Expected::OneOf(tags.iter().filter_map(|tag| tag.tag().parse().ok().map(Version)).collect()))
            }
            Ok(IfMatch::Items(_)) | Err(_) => None,
        },
        (false, true) => matches!(IfNoneMatch::parse(request), Ok(IfNoneMatch::Any)).then_some(Expected::Absent),
        (true, true) => None,
    };
    let bad = || Problem::malformed("Send either If-Match with an ETag in its quotes, or If-None-Match: *.");
    expected.map(Some).ok_or_else(bad)
}
