//! Finds a request's route, and holds the limits that all requests share.

use std::{panic::AssertUnwindSafe, sync::Arc};

use actix_web::{
    HttpRequest, HttpResponse,
    http::{
        Method,
        header::{self, HeaderValue},
    },
    web::Payload,
};
use deskhand_events::Refusal;
use futures_util::FutureExt;
use http::Extensions;
use percent_encoding::percent_decode_str;
use tokio::sync::Semaphore;

use super::{Api, Incoming, OpenApi, Problem, api::Route, problem};
use crate::access::Desk;

/// The most bytes of request bodies that are held in memory at once.
const MAX_BUFFERED_BYTES: usize = 256 << 20;

pub struct Router {
    desk: Desk,
    routes: Vec<Arc<Route>>,
    given: Arc<Extensions>,
    requests: Semaphore,
    buffered_bytes: Arc<Semaphore>,
}

impl Router {
    pub fn new(desk: Desk, mut api: Api, max_requests: usize) -> Self {
        let mut routes: Vec<_> = std::mem::take(&mut api.routes).into_iter().map(Arc::new).collect();
        api.give(OpenApi::of(routes.clone()));
        // Where two patterns fit a path, the one with a fixed segment first is the one meant.
        routes.sort_by_cached_key(|route| {
            let looseness = |segment: &str| (segment.starts_with('{'), segment.ends_with("*}"));
            route.pattern.split('/').map(looseness).collect::<Vec<_>>()
        });
        let requests = Semaphore::new(max_requests);
        Self {
            desk,
            routes,
            given: Arc::new(api.given),
            requests,
            buffered_bytes: Arc::new(Semaphore::new(MAX_BUFFERED_BYTES)),
        }
    }

    pub async fn answer(&self, request: HttpRequest, payload: Payload) -> HttpResponse {
        let mut response = match self.find(&request) {
            Some(route) => {
                self.run(route, request, payload).await.unwrap_or_else(|problem| problem::response(&problem))
            }
            None => self.no_route(&request),
        };
        let headers = response.headers_mut();
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        if !headers.contains_key(header::CACHE_CONTROL) {
            headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        }
        response
    }

    fn find(&self, request: &HttpRequest) -> Option<&Arc<Route>> {
        let method = if request.method() == Method::HEAD { &Method::GET } else { request.method() };
        self.routes.iter().find(|route| route.method == method && fits(&route.pattern, request.path()))
    }

    async fn run(&self, route: &Arc<Route>, request: HttpRequest, payload: Payload) -> Result<HttpResponse, Problem> {
        let busy = |_| Refusal::too_many("The server has too many requests in flight. Try again in a moment.");
        // A flood must not make a healthy server look dead to its supervisor.
        let _place = (route.pattern != "/healthz").then(|| self.requests.try_acquire()).transpose().map_err(busy)?;
        let incoming = Incoming::new(
            self.desk.clone(),
            self.given.clone(),
            route.clone(),
            request,
            payload,
            self.buffered_bytes.clone(),
        );
        AssertUnwindSafe((route.endpoint)(incoming)).catch_unwind().await.unwrap_or_else(|_| {
            let detail = "The server failed on this request, which is a bug. Its log says where.";
            Err(Problem::new(http::StatusCode::INTERNAL_SERVER_ERROR, "internal", detail))
        })
    }

    fn no_route(&self, request: &HttpRequest) -> HttpResponse {
        let fitting = self.routes.iter().filter(|route| fits(&route.pattern, request.path()));
        let allowed = fitting.map(|route| route.method.as_str()).collect::<Vec<_>>().join(", ");
        if allowed.is_empty() {
            return problem::response(&Problem::from(Refusal::not_found(
                "There is no such route. /openapi.json lists them.",
            )));
        }
        let detail = format!("This route does not take {}. Use {allowed}.", request.method());
        let mut response =
            problem::response(&Problem::new(http::StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail));
        if let Ok(allowed) = allowed.parse() {
            response.headers_mut().insert(header::ALLOW, allowed);
        }
        response
    }
}

fn fits(pattern: &str, path: &str) -> bool {
    let mut given = path.split('/');
    for expected in pattern.split('/') {
        match given.next() {
            Some(segment) if segment == expected => {}
            Some(segment) if expected.starts_with('{') && !segment.is_empty() => {}
            _ => return false,
        }
    }
    pattern.ends_with("*}") || given.next().is_none()
}

/// The decoded text that stands for the parameter `name` in a path that fits the pattern.
pub(super) fn capture(pattern: &str, path: &str, name: &str) -> Option<Result<String, std::str::Utf8Error>> {
    let names_it = |segment: &str| segment.starts_with('{') && segment.trim_matches(['{', '*', '}']) == name;
    let (index, segment) = pattern.split('/').enumerate().find(|(_, segment)| names_it(segment))?;
    let pieces = if segment.ends_with("*}") { index + 1 } else { usize::MAX };
    Some(percent_decode_str(path.splitn(pieces, '/').nth(index)?).decode_utf8().map(Into::into))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_takes_one_segment_unless_it_is_starred() {
        assert!(fits("/a/{x}/b", "/a/1/b") && fits("/a/{x*}", "/a/1/2") && fits("/", "/"));
        for path in ["/a//b", "/a/1/2/b", "/a/1/b/", "/a/1"] {
            assert!(!fits("/a/{x}/b", path), "{path}");
        }
        assert_eq!(capture("/a/{x}/{y*}", "/a/1%2F+/2/b%20c", "x"), Some(Ok("1/+".into())));
        assert_eq!(capture("/a/{x}/{y*}", "/a/1/2/b%20c", "y"), Some(Ok("2/b c".into())));
    }
}
