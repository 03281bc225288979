//! The HTTP client for addresses that a model or a project chose. It cannot be pointed at the server's own network.

use std::{
    error::Error,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::Arc,
    time::Duration,
};

use dashmap::DashMap;
use reqwest::{
    Client, Method, RequestBuilder,
    dns::{Addrs, Name, Resolve, Resolving},
};
use url::{Host, Url};

use crate::{Reach, http_client};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, thiserror::Error)]
pub enum EgressError {
    /// Nothing was sent, and trying again will not help.
    #[error("{0}")]
    Refused(String),
    /// Nothing was sent.
    #[error("{0}")]
    Unreachable(String),
    /// The request may have arrived.
    #[error("{0}")]
    Broken(String),
}

/// Follows no redirect, uses no proxy and never sends a request again by itself. Cheap to clone.
#[derive(Clone)]
pub struct Egress {
    allowed: Arc<[HostPattern]>,
    /// A resolver is not told the port, so each port that `allowed` names has its own client, and all others share one.
    clients: Arc<DashMap<Option<u16>, Client>>,
}

/// `host` or `host:port`, as a person writes it in a setting.
#[derive(Clone, Debug)]
pub struct HostPattern {
    host: Host,
    port: Option<u16>,
}

impl HostPattern {
    pub fn parse(text: &str) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, Some(port.parse().ok()?)),
            _ => (text, None),
        };
        Some(Self { host: Host::parse(host).ok()?, port })
    }

    /// Without a port, it stands for the scheme's own.
    pub fn matches(&self, url: &Url) -> bool {
        let is_on_port = self.port.map_or(url.port().is_none(), |port| url.port_or_known_default() == Some(port));
        is_on_port && url.host().is_some_and(|host| host.to_owned() == self.host)
    }

    /// Without a port, it stands for every port.
    fn covers(&self, host: &Host, port: Option<u16>) -> bool {
        self.host == *host && (self.port.is_none() || self.port == port)
    }
}

impl Egress {
    pub fn new(allow_private: &[String]) -> Result<Self, String> {
        let parse = |entry: &String| {
            let example = r#"Write a host and perhaps a port, such as "127.0.0.1:9000" or "[::1]:9000""#;
            HostPattern::parse(entry).ok_or_else(|| format!("http.allow_private has {entry:?}. {example}."))
        };
        Ok(Self { allowed: allow_private.iter().map(parse).collect::<Result<_, _>>()?, clients: Arc::default() })
    }

    /// Refuses what is plainly out of bounds. A host name is checked when it is resolved, at each connection.
    pub fn check(&self, url: &Url) -> Result<(), EgressError> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(EgressError::Refused("Only http and https addresses can be reached.".into()));
        }
        let address: IpAddr = match url.host() {
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            Some(Host::Domain(_)) | None => return Ok(()),
        };
        if is_public(address) || self.is_listed(url) { Ok(()) } else { Err(private(&address.to_string())) }
    }

    /// Whether the operator named this very host in `allow_private`.
    pub fn is_listed(&self, url: &Url) -> bool {
        let port = url.port_or_known_default();
        url.host().is_some_and(|host| self.allowed.iter().any(|entry| entry.covers(&host.to_owned(), port)))
    }

    /// Starts a request. Convert the error of sending it with [`EgressError::from`].
    pub fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, EgressError> {
        self.check(url)?;
        let port = url.port_or_known_default().filter(|port| self.allowed.iter().any(|one| one.port == Some(*port)));
        let client = self.clients.entry(port).or_try_insert_with(|| {
            http_client(Reach::Anywhere)
                .dns_resolver(Arc::new(Guard { allowed: self.allowed.clone(), port }))
                .no_proxy()
                // A kept connection can close just as a request leaves, which would make its outcome unknown.
                .pool_max_idle_per_host(0)
                .connect_timeout(CONNECT_TIMEOUT)
                .build()
        })?;
        Ok(client.request(method, url.clone()))
    }
}

impl From<reqwest::Error> for EgressError {
    /// Leaves the URL out, since a webhook's is a secret.
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes = || std::iter::successors(Some(&error as &(dyn Error + 'static)), |&cause| cause.source());
        if let Some(refusal) = causes().find_map(|cause| cause.downcast_ref::<Self>()) {
            return refusal.clone();
        }
        let cause = causes().last().map(ToString::to_string).unwrap_or_default();
        if error.is_builder() {
            Self::Refused(format!("The request cannot be made: {cause}."))
        } else if error.is_connect() {
            Self::Unreachable(format!("The server cannot be reached: {cause}."))
        } else {
            Self::Broken(format!("No complete reply came: {cause}."))
        }
    }
}

fn private(host: &str) -> EgressError {
    EgressError::Refused(format!(
        "{host} is a private address, so nothing was sent. The operator can list it in http.allow_private."
    ))
}

/// Gives the client only addresses that it may connect to, so that a name cannot change between check and use.
struct Guard {
    allowed: Arc<[HostPattern]>,
    port: Option<u16>,
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let (allowed, port) = (self.allowed.clone(), self.port);
        Box::pin(async move {
            let is_listed = |host: Host| allowed.iter().any(|entry| entry.covers(&host, port));
            let mut addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !is_listed(Host::Domain(name.as_str().into())) {
                addresses.retain(|address| match address.ip() {
                    address if is_public(address) => true,
                    IpAddr::V4(address) => is_listed(Host::Ipv4(address)),
                    IpAddr::V6(address) => is_listed(Host::Ipv6(address)),
                });
            }
            if addresses.is_empty() {
                return Err(private(name.as_str()).into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

/// Whether the address belongs to the internet at large.
pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // This network, carrier-grade NAT, protocol assignments, benchmarking, and multicast with all above it.
    let is_reserved = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..]
    );
    !(is_reserved
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_of_the_internet_at_large_are_public() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.168.0.1 192.0.0.8 198.19.0.1 \
            224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:a00:1:: 2001::1 fc00::1 \
            fe80::1 ff02::1";
        let public = "1.2.3.4 100.128.0.1 172.32.0.1 223.1.1.1 ::ffff:1.2.3.4 64:ff9b::102:304 2600::1";
        for (addresses, expected) in [(private, false), (public, true)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn a_listed_address_opens_only_its_own_port_however_it_is_spelled() {
        let egress = Egress::new(&["127.0.0.1:9000".into()]).unwrap();
        let passes = |url: &str| egress.check(&url.parse().unwrap()).is_ok();
        assert!(passes("http://127.0.0.1:9000/a"));
        for url in ["http://127.0.0.1:9001", "http://2130706433", "http://0x7f.1", "http://[::1]:9000", "file:///a"] {
            assert!(!passes(url), "{url}");
        }
        assert!(Egress::new(&["http://127.0.0.1:9000".into()]).is_err());
    }
}
