//! Serves the routes over HTTP.

use std::{convert::Infallible, io, net::TcpListener, num::NonZero, sync::Arc, time::Duration};

use actix_web::{HttpServer, dev::ServerHandle, web};

use super::Router;

/// Longer than clients and proxies keep an idle connection, so that they are the ones to close it.
const KEEP_ALIVE: Duration = Duration::from_secs(120);
const SHUTDOWN_SECONDS: u64 = 2;

pub fn listen(router: Router, listener: TcpListener) -> io::Result<ServerHandle> {
    let router = Arc::new(router);
    let server = HttpServer::new(move || {
        let router = router.clone();
        actix_web::App::new().default_service(web::to(move |request, payload| {
            let router = router.clone();
            async move { Ok::<_, Infallible>(router.answer(request, payload).await) }
        }))
    })
    .workers(std::thread::available_parallelism().map_or(1, NonZero::get).div_ceil(2))
    .keep_alive(KEEP_ALIVE)
    .tcp_nodelay(true)
    .shutdown_timeout(SHUTDOWN_SECONDS)
    .disable_signals()
    .listen(listener)?
    .run();
    let handle = server.handle();
    actix::spawn(server);
    Ok(handle)
}
