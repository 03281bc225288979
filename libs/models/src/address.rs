//! Where a model's calls are posted, and what the host tells of who answers there.

use std::net::IpAddr;

use url::{Host, Url};

use super::Api;

/// Endings of names that only a private network resolves.
const PRIVATE_DOMAINS: &[&str] = &[".localhost", ".local", ".internal", ".lan", ".home.arpa", ".svc"];
const AZURE_DOMAINS: &[&str] =
    &[".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com", ".azure-api.net"];

/// Its query may hold a key, so only its origin is ever shown.
pub(super) struct Address(pub Url);

impl Address {
    pub fn new(api: Api, base_url: Option<&str>) -> Result<Self, String> {
        let (usual, route) = match api {
            Api::Openai => ("https://api.openai.com/v1", "/chat/completions"),
            Api::OpenaiResponses => ("https://api.openai.com/v1", "/responses"),
            Api::Anthropic => ("https://api.anthropic.com/v1", "/messages"),
        };
        let url = Url::parse(base_url.unwrap_or(usual)).ok();
        let mut url = url
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| format!("base_url is not an http or https address. Write it in full, as in \"{usual}\"."))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("base_url holds a credential. Put the key in a variable, and name it in api_key_env.".into());
        }
        let base = url.path().trim_end_matches('/').trim_end_matches(route);
        // Anthropic's own clients take the address without its version.
        let version = if api == Api::Anthropic && !base.ends_with("/v1") { "/v1" } else { "" };
        url.set_path(&format!("{base}{version}{route}"));
        Ok(Self(url))
    }

    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default().trim_end_matches('.')
    }

    fn is_under(&self, domains: &[&str]) -> bool {
        domains.iter().any(|domain| self.host().ends_with(domain))
    }

    fn ip(&self) -> Option<IpAddr> {
        match self.0.host()? {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
        }
    }

    /// As the price catalogue names it.
    pub fn provider(&self) -> Option<&'static str> {
        Some(match self.host() {
            "api.anthropic.com" => "anthropic",
            "api.cerebras.ai" => "cerebras",
            "api.deepseek.com" => "deepseek",
            "api.fireworks.ai" => "fireworks",
            "api.groq.com" => "groq",
            "api.minimax.io" | "api.minimaxi.com" => "minimax",
            "api.mistral.ai" => "mistral",
            "api.moonshot.ai" | "api.moonshot.cn" => "moonshotai",
            "api.openai.com" => "openai",
            "api.together.xyz" | "api.together.ai" => "together",
            "api.x.ai" => "x-ai",
            "api.z.ai" => "zai",
            "openrouter.ai" => "openrouter",
            host if host.starts_with("bedrock-") && self.is_under(&[".amazonaws.com", ".api.aws"]) => "aws",
            _ if self.is_under(&[".googleapis.com"]) => "google",
            _ if self.is_under(AZURE_DOMAINS) => "azure",
            _ => return None,
        })
    }

    /// OpenAI in any region, or Azure.
    pub fn runs_openais_api(&self) -> bool {
        self.is_under(&[".openai.com"]) || self.is_under(AZURE_DOMAINS)
    }

    pub fn is_loopback(&self) -> bool {
        self.ip().map_or(self.host() == "localhost", |ip| ip.is_loopback())
    }

    /// Judged by its spelling, as nothing is resolved at start-up.
    pub fn is_private(&self) -> bool {
        match self.ip() {
            Some(ip) => !deskhand_io::is_public(ip),
            None => !self.host().contains('.') || self.is_under(PRIVATE_DOMAINS),
        }
    }
}
