//! What every HTTP client of the program starts from.

use std::{error::Error, time::Duration};

use reqwest::{Client, ClientBuilder, redirect, retry};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// What a client must be able to reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// With the system's root certificates, and its proxy.
    Anywhere,
    /// Plain HTTP alone. Loading certificates would be most of a short command's time, and a proxy would see any key.
    PlainAndDirect,
}

impl Reach {
    pub fn of(url: &Url) -> Self {
        let is_loopback = matches!(url.host(), Some(Host::Ipv4(address)) if address.is_loopback());
        if is_loopback && url.scheme() == "http" { Self::PlainAndDirect } else { Self::Anywhere }
    }
}

/// It follows no redirect, which could take a key elsewhere, and never sends a request twice.
pub fn http_client(reach: Reach) -> ClientBuilder {
    install_tls();
    let client = Client::builder()
        .user_agent(concat!("deskhand/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .connect_timeout(CONNECT_TIMEOUT);
    if reach == Reach::PlainAndDirect { client.no_proxy().tls_certs_only([]) } else { client }
}

/// The innermost cause, which is the one that says what happened. The URL is left out, since it can hold a key.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(error.source(), |&cause| cause.source()).last().unwrap_or(&error).to_string()
}

/// Building a client would panic without a provider of cryptography.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but the alternative is a long C build")]
fn install_tls() {
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
}
