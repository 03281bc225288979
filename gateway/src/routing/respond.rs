//! What a handler can answer with.

use actix_web::HttpResponse;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Description, Json, Problem};

/// The usual answer. `?` turns a refusal, or a failure of the log or the views, into its problem.
pub type Reply<T> = Result<Json<T>, Problem>;

pub trait Respond: 'static {
    fn respond(self) -> Result<HttpResponse, Problem>;

    fn describe(description: &mut Description);
}

impl<T: Serialize + ToSchema + 'static> Respond for Json<T> {
    fn respond(self) -> Result<HttpResponse, Problem> {
        Ok(HttpResponse::Ok().json(self.0))
    }

    fn describe(description: &mut Description) {
        description.gives::<T>();
    }
}

pub struct NoContent;

impl Respond for NoContent {
    fn respond(self) -> Result<HttpResponse, Problem> {
        Ok(HttpResponse::NoContent().finish())
    }

    fn describe(description: &mut Description) {
        description.gives_nothing();
    }
}

/// For a route that has something to say only at times.
impl<T: Respond> Respond for Option<T> {
    fn respond(self) -> Result<HttpResponse, Problem> {
        self.map_or_else(|| NoContent.respond(), T::respond)
    }

    fn describe(description: &mut Description) {
        T::describe(description);
        description.gives_nothing();
    }
}

/// For anything but JSON. The route names its media type with `produces`.
impl Respond for HttpResponse {
    fn respond(self) -> Result<HttpResponse, Problem> {
        Ok(self)
    }

    fn describe(_: &mut Description) {}
}

impl<T: Respond> Respond for Result<T, Problem> {
    fn respond(self) -> Result<HttpResponse, Problem> {
        self?.respond()
    }

    fn describe(description: &mut Description) {
        T::describe(description);
    }
}
