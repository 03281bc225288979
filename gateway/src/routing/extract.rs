//! Takes a handler's arguments from a request: the trait, the path and the query.

use std::{fmt::Display, str::FromStr, sync::Arc};

use actix_web::{HttpRequest, web::Payload};
use deskhand_events::{Kind, Name, Refusal, StreamId};
use http::Extensions;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use url::form_urlencoded;
use utoipa::{
    IntoParams,
    openapi::path::{Parameter, ParameterIn},
};

use super::{Description, Problem, api::Route, body::Body, router};
use crate::access::Desk;

/// A request that has found its route.
pub struct Incoming {
    pub desk: Desk,
    pub request: HttpRequest,
    given: Arc<Extensions>,
    pub(super) route: Arc<Route>,
    pub(super) body: Body,
}

/// Something that a handler can take as an argument.
pub trait Extract: Sized + 'static {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem>;

    /// The query parameters that it reads.
    fn parameters() -> Vec<Parameter> {
        Vec::new()
    }

    fn describe(_description: &mut Description) {}
}

impl Incoming {
    pub(super) fn new(
        desk: Desk,
        given: Arc<Extensions>,
        route: Arc<Route>,
        request: HttpRequest,
        body: Payload,
        room: Arc<Semaphore>,
    ) -> Self {
        Self { body: Body::new(&request, body, route.body_bytes, room), desk, given, request, route }
    }

    pub fn path(&self) -> Path {
        Path { request: self.request.clone(), route: self.route.clone() }
    }

    pub(super) fn check_query(&self) -> Result<(), Refusal> {
        let known = &self.route.query_names;
        let mut names = form_urlencoded::parse(self.request.query_string().as_bytes()).map(|(name, _)| name);
        match names.find(|name| self.route.listed && !known.iter().any(|known| known == name)) {
            None => Ok(()),
            Some(name) if known.is_empty() => {
                Err(Refusal::invalid(format!("This route takes no query parameters. Leave out {name:?}.")))
            }
            Some(name) => {
                Err(Refusal::invalid(format!("{name:?} is not a query parameter here. Use {}.", known.join(", "))))
            }
        }
    }
}

impl Extract for Desk {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        Ok(incoming.desk.clone())
    }
}

/// What a face handed to [`Api::give`](super::Api::give).
pub struct Given<T>(pub Arc<T>);

impl<T: Send + Sync + 'static> Extract for Given<T> {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        Ok(Self(incoming.given.get().cloned().expect("the server gives each route what it takes")))
    }
}

impl Extract for HttpRequest {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        Ok(incoming.request.clone())
    }
}

/// The parameters in the route's pattern.
pub struct Path {
    request: HttpRequest,
    route: Arc<Route>,
}

impl Path {
    pub fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T, Refusal> {
        let bad = |cause: &dyn Display| Refusal::invalid(format!("The {name} in the path cannot be read: {cause}."));
        let text =
            router::capture(&self.route.pattern, self.request.path(), name).ok_or_else(|| bad(&"it is absent"))?;
        text.map_err(|error| bad(&error))?.parse().map_err(|error| bad(&error))
    }

    /// The parameter `{name}`.
    pub fn name(&self) -> Result<Name, Refusal> {
        self.get("name")
    }

    /// The session under a route that starts with one of `SESSIONS`. It may not exist.
    pub fn session(&self) -> Result<StreamId, Refusal> {
        let project = self.get("project")?;
        Ok(match self.route.pattern.split('/').nth(4) {
            Some("agents") => StreamId::agent(&project, &self.name()?),
            Some("channels") => StreamId::channel(&project, &self.name()?),
            Some("side-sessions") => StreamId::new(&project, Kind::Side, self.name()?),
            _ => StreamId::inbox(&project),
        })
    }
}

impl Extract for Path {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        Ok(incoming.path())
    }
}

/// The query parameters that `T` declares. A route refuses any that none of its arguments declares.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned + IntoParams + 'static> Extract for Query<T> {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let query = incoming.request.query_string();
        let own = if query.is_empty() { Vec::new() } else { Self::parameters() };
        let pairs = form_urlencoded::parse(query.as_bytes());
        let pairs = pairs.filter(|(name, _)| own.iter().any(|parameter| parameter.name == *name));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let deserializer = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
        let bad = |error| Refusal::invalid(format!("The query cannot be used: {error}."));
        Ok(Self(serde_path_to_error::deserialize(deserializer).map_err(bad)?))
    }

    fn parameters() -> Vec<Parameter> {
        T::into_params(|| Some(ParameterIn::Query))
    }
}

impl Extract for () {
    async fn extract(_: &mut Incoming) -> Result<Self, Problem> {
        Ok(())
    }
}

macro_rules! in_order {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Extract, $($rest: Extract),*> Extract for ($first, $($rest,)*) {
            async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
                Ok(($first::extract(incoming).await?, $($rest::extract(incoming).await?,)*))
            }

            fn parameters() -> Vec<Parameter> {
                [$first::parameters(), $($rest::parameters()),*].concat()
            }

            fn describe(description: &mut Description) {
                $first::describe(description);
                $($rest::describe(description);)*
            }
        }

        in_order!($($rest)*);
    };
}

in_order!(A B C D E F);
