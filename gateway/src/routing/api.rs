//! The list of routes.

use std::sync::Arc;

use actix_web::{Handler, HttpResponse, http::Method};
use futures_util::{FutureExt, future::LocalBoxFuture};
use http::Extensions;

use super::{Description, Extract, Incoming, Problem, Respond};

const DEFAULT_BODY_BYTES: usize = 2 << 20;

type Endpoint = Box<dyn Fn(Incoming) -> LocalBoxFuture<'static, Result<HttpResponse, Problem>> + Send + Sync>;

/// Each area adds its routes to this. In a pattern, `{name}` is one segment and `{name*}` is the rest of the path.
#[derive(Default)]
pub struct Api {
    pub(super) routes: Vec<Route>,
    pub(super) given: Extensions,
    tag: &'static str,
}

pub struct Route {
    pub(super) method: Method,
    pub(super) pattern: String,
    pub(super) summary: &'static str,
    pub(super) tag: &'static str,
    pub(super) listed: bool,
    pub(super) is_conditional: bool,
    pub(super) is_brake: bool,
    pub(super) media_type: &'static str,
    pub(super) body_bytes: usize,
    /// The query parameters that it takes. Any other is refused.
    pub(super) query_names: Vec<String>,
    pub(super) describe: fn(&mut Description),
    pub(super) endpoint: Endpoint,
}

macro_rules! methods {
    ($($name:ident $method:ident),*) => {$(
        pub fn $name<Arguments, H>(&mut self, pattern: &str, summary: &'static str, handler: H) -> &mut Route
        where
            Arguments: Extract,
            H: Handler<Arguments, Output: Respond> + Send + Sync,
        {
            self.add(Method::$method, pattern, summary, handler)
        }
    )*};
}

impl Api {
    methods!(get GET, post POST, put PUT, patch PATCH, delete DELETE);

    /// Lets handlers take the value, as a [`Given`](super::Given).
    pub fn give<T: Send + Sync + 'static>(&mut self, value: impl Into<Arc<T>>) {
        self.given.insert(value.into());
    }

    /// Adds an area's routes under one heading of the OpenAPI document.
    pub fn area(&mut self, tag: &'static str, routes: fn(&mut Self)) {
        self.tag = tag;
        routes(self);
    }

    fn add<Arguments, H>(&mut self, method: Method, pattern: &str, summary: &'static str, handler: H) -> &mut Route
    where
        Arguments: Extract,
        H: Handler<Arguments, Output: Respond> + Send + Sync,
    {
        let endpoint = move |mut incoming: Incoming| {
            let handler = handler.clone();
            async move {
                let arguments = Arguments::extract(&mut incoming).await?;
                incoming.check_query()?;
                handler.call(arguments).await.respond()
            }
            .boxed_local()
        };
        self.routes.push_mut(Route {
            method,
            pattern: pattern.to_owned(),
            summary,
            tag: self.tag,
            listed: true,
            is_conditional: false,
            is_brake: false,
            media_type: "*/*",
            body_bytes: DEFAULT_BODY_BYTES,
            query_names: Arguments::parameters().into_iter().map(|parameter| parameter.name).collect(),
            describe: |description| {
                description.parameters = Arguments::parameters();
                Arguments::describe(description);
                H::Output::describe(description);
            },
            endpoint: Box::new(endpoint),
        })
    }
}

impl Route {
    /// Sets the largest body, which is 2 MiB by default.
    pub fn body_limit(&mut self, bytes: usize) -> &mut Self {
        self.body_bytes = bytes;
        self
    }

    /// For a write that honours `If-Match` and `If-None-Match: *`.
    pub fn conditional(&mut self) -> &mut Self {
        self.is_conditional = true;
        self
    }

    /// For what stops work or takes access away, which no limit on a token's rate may hold up.
    pub fn brake(&mut self) -> &mut Self {
        self.is_brake = true;
        self
    }

    /// For a page rather than an API: it is left out of the OpenAPI document, and takes any query.
    pub fn unlisted(&mut self) -> &mut Self {
        self.listed = false;
        self
    }

    /// Names the media type of an answer that the handler builds itself.
    pub fn produces(&mut self, media_type: &'static str) -> &mut Self {
        self.media_type = media_type;
        self
    }
}
