//! What a model's name tells of it. Rules go by generation, so that they hold for models newer than this code.

/// Room for reasoning and a long file. Each call in flight reserves all of it, so it is not the most that models allow.
const LONG_OUTPUT: u64 = 32_000;

/// A name without its vendor, in lower case and with dashes for dots: `openai/GPT-4.1` is `gpt-4-1`.
pub(super) struct PlainName(String);

impl PlainName {
    pub fn new(model: &str) -> Self {
        let lower = model.trim().to_lowercase();
        let vendors = ["/", "anthropic.", "openai."];
        let bare = vendors.iter().fold(&*lower, |name, vendor| name.rsplit_once(vendor).map_or(name, |(_, it)| it));
        Self(bare.replace('.', "-"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Without the ending that names one snapshot of the model.
    pub fn undated(&self) -> &str {
        let revisions = ["-v#:#", "-#:#"];
        let dates = ["-########", "@########", "-####-##-##", "-latest"];
        revisions.iter().chain(&dates).fold(&self.0, |name, ending| without_ending(name, ending))
    }

    pub fn family(&self) -> &str {
        self.0.split('-').next().unwrap_or_default()
    }

    /// `(5, 6)` for `claude-sonnet-5-6`, and `(4, 0)` for `deepseek-v4-pro`.
    pub fn generation(&self) -> Option<(u8, u8)> {
        let words = self.undated().split('-').map(|word| word.trim_start_matches(['k', 'm', 'o', 'v']));
        let mut words = words.skip_while(|word| word.len() != 1 || word.parse::<u8>().is_err());
        let major = words.next()?.parse().ok()?;
        Some((major, words.next().filter(|word| word.len() <= 2).and_then(|word| word.parse().ok()).unwrap_or(0)))
    }

    /// An output limit that the model is known to accept at `provider`.
    pub fn usual_output(&self, provider: Option<&str>) -> Option<u64> {
        let (name, generation) = (self.undated(), self.generation());
        let is_from = |first| generation.is_some_and(|generation| generation >= first);
        // Whoever else serves a model with open weights sets limits of their own.
        let is_at = |maker| provider == Some(maker) || provider == Some("openrouter");
        let takes_long = match self.family() {
            "gpt" if self.0 == "gpt-4o-2024-05-13" => false,
            "gpt" if name.starts_with("gpt-4o") || name.contains("chat") || name == "gpt-5-3" => return Some(16_000),
            "gpt" => is_from((4, 1)),
            "o1" | "o3" | "o4" => true,
            "claude" => generation.is_none() || is_from((4, 0)),
            "gemini" => generation.is_none() || is_from((2, 5)),
            "grok" => is_from((4, 0)),
            "deepseek" => {
                is_at("deepseek") && (is_from((3, 2)) || ["deepseek-flash", "deepseek-reasoner"].contains(&name))
            }
            "kimi" => is_at("moonshotai") && is_from((2, 5)),
            "glm" => is_at("zai") && is_from((4, 5)) && !name.ends_with('v'),
            "minimax" => is_at("minimax") && is_from((3, 0)),
            _ => false,
        };
        takes_long.then_some(LONG_OUTPUT)
    }
}

/// In `ending`, `#` stands for any digit.
fn without_ending<'a>(name: &'a str, ending: &str) -> &'a str {
    let fits = |(byte, wanted): (u8, u8)| if wanted == b'#' { byte.is_ascii_digit() } else { byte == wanted };
    match name.len().checked_sub(ending.len()).and_then(|at| name.split_at_checked(at)) {
        Some((start, end)) if end.bytes().zip(ending.bytes()).all(fits) => start,
        _ => name,
    }
}
