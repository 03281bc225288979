//! How often a token may call, and how often an address may try to sign in.

use std::{net::IpAddr, num::NonZero};

use actix_web::{HttpRequest, http::header};
use deskhand_events::{Id, Refusal};
use deskhand_io::{Throttle, is_public};

use super::{Extract, Given, Incoming, Problem};

pub struct Rates {
    requests: Throttle<Id>,
    sign_ins: Throttle<Option<IpAddr>>,
}

impl Rates {
    pub fn new(requests_per_second: NonZero<u32>, sign_ins_per_minute: NonZero<u32>) -> Self {
        Self {
            requests: Throttle::per_second(requests_per_second),
            sign_ins: Throttle::per_minute(sign_ins_per_minute),
        }
    }
}

pub(super) async fn count_request(incoming: &mut Incoming, token: Id) -> Result<(), Problem> {
    let Given(rates) = Given::<Rates>::extract(incoming).await?;
    if incoming.route.is_brake || rates.requests.admits(&token) {
        return Ok(());
    }
    Err(Refusal::too_many("This token calls too often. Slow down, or raise server.requests_per_second.").into())
}

/// Counts the request as an attempt to sign in.
pub struct SigningIn;

impl Extract for SigningIn {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let Given(rates) = Given::<Rates>::extract(incoming).await?;
        let often = || Refusal::too_many("There were too many attempts to sign in from here. Wait a minute.").into();
        rates.sign_ins.admits(&address(&incoming.request)).then_some(Self).ok_or_else(often)
    }
}

/// A peer on a private network may be a proxy, which adds the address that it saw at the end of the header.
fn address(request: &HttpRequest) -> Option<IpAddr> {
    let peer = request.peer_addr()?.ip();
    let forwarded = || {
        let hops = request.headers().get_all(header::X_FORWARDED_FOR).last()?.to_str().ok()?;
        hops.rsplit(',').next()?.trim().parse().ok()
    };
    Some(if is_public(peer) { peer } else { forwarded().unwrap_or(peer) })
}
