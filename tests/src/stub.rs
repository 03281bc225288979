//! An HTTP server on loopback that stands in for an outside service.

use std::{net::TcpListener, sync::Arc, thread};

use actix_web::{App, HttpRequest, HttpResponse, HttpServer, rt::System, web};
use bytes::Bytes;
use tokio::sync::oneshot;

/// Runs on threads of its own, so it answers while the test blocks. It ends when it is dropped.
pub struct Stub {
    /// As in `127.0.0.1:9000`.
    pub address: String,
    _keep_running: oneshot::Sender<()>,
}

impl Stub {
    /// The future that `answer` returns is dropped if the client hangs up.
    pub fn start<F: Future<Output = HttpResponse> + 'static>(
        answer: impl Fn(HttpRequest, Bytes) -> F + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (keep_running, dropped) = oneshot::channel();
        let answer = Arc::new(answer);
        let app = move || {
            let answer = answer.clone();
            let route = web::to(move |request, body| answer(request, body));
            App::new().app_data(web::PayloadConfig::new(64 << 20)).default_service(route)
        };
        thread::spawn(move || {
            System::new().block_on(async {
                let server = HttpServer::new(app).workers(1).disable_signals().h1_allow_half_closed(false);
                // A busy machine must not look like a provider that times out or hangs up.
                let server =
                    server.client_request_timeout(Default::default()).keep_alive(actix_web::http::KeepAlive::Os);
                let server = server.tcp_nodelay(true).listen(listener).unwrap().run();
                let handle = server.handle();
                let stop = async {
                    dropped.await.ok();
                    handle.stop(false).await;
                };
                tokio::join!(server, stop).0.unwrap();
            });
        });
        Self { address, _keep_running: keep_running }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }
}

/// By lower-case name.
pub(crate) fn headers(request: &HttpRequest) -> std::collections::BTreeMap<String, String> {
    let text = |value: &[u8]| String::from_utf8_lossy(value).into_owned();
    request.headers().iter().map(|(name, value)| (name.to_string(), text(value.as_bytes()))).collect()
}
