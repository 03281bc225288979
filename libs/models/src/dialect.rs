//! How requests to one model are written: its API, and where it departs from that API's other models.

use std::sync::atomic::AtomicBool;

use deskhand_events::Id;

use super::{Api, ModelConfig, OutputLimitField, address::Address, anthropic, name::PlainName};

pub(super) struct Dialect {
    pub api: Api,
    pub model: String,
    /// Changes with the API, the address or the provider's model.
    pub fingerprint: Id,
    pub limit_field: &'static str,
    pub effort: Option<String>,
    /// The type of Anthropic's `thinking`.
    pub thinking: Option<&'static str>,
    /// Nothing is cached unless the request asks for it.
    pub asks_for_caching: bool,
    /// The model's own blocks stay valid when a new conversation takes over their reply.
    pub carries_blocks_over: bool,
    pub stand_in: Option<StandIn>,
    /// A reply's text starts inside a thought, with no opening tag. Guessed from the name, then from the last reply.
    pub starts_in_thought: AtomicBool,
}

/// What a provider accepts in place of reasoning that it insists on, where another model made the reply.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum StandIn {
    ThoughtSignature,
    ReasoningContent,
}

impl Dialect {
    pub fn new(config: &ModelConfig, name: &PlainName, address: &Address) -> Result<Self, String> {
        let (api, provider, is_claude) = (config.api, address.provider(), name.family() == "claude");
        let limit_field = match (api, config.output_limit_field) {
            (Api::OpenaiResponses, _) => "max_output_tokens",
            (Api::Openai, Some(OutputLimitField::MaxCompletionTokens)) => "max_completion_tokens",
            // OpenAI's reasoning models refuse the old name. Some servers ignore the new one, which unbinds budgets.
            (Api::Openai, None) if address.runs_openais_api() => "max_completion_tokens",
            (Api::Openai | Api::Anthropic, _) => "max_tokens",
        };
        let (thinking, effort) = match config.reasoning_effort.as_deref() {
            Some(effort) if api == Api::Anthropic => anthropic::thinking(name, effort)?,
            effort => (None, effort),
        };
        // Resellers mend a history themselves, or refuse fields that they do not know.
        let stand_in = match (name.family(), provider) {
            ("gemini", None | Some("google")) => Some(StandIn::ThoughtSignature),
            ("deepseek", None | Some("deepseek")) | ("kimi", None | Some("moonshotai")) => {
                Some(StandIn::ReasoningContent)
            }
            _ => None,
        };
        Ok(Self {
            api,
            model: config.model.clone(),
            fingerprint: Id::derive(format_args!("{api} {} {}", address.0, config.model)),
            limit_field,
            effort: effort.map(Into::into),
            thinking,
            asks_for_caching: api == Api::Anthropic || (is_claude && provider == Some("openrouter")),
            // Claude's signatures cover all that came before them, whichever API carries them.
            carries_blocks_over: api == Api::Openai && !is_claude,
            stand_in,
            starts_in_thought: name
                .as_str()
                .split(['-', ':'])
                .any(|word| matches!(word, "r1" | "qwq" | "thinking"))
                .into(),
        })
    }
}
