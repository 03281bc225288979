//! The `[slack]` section of the configuration.

use std::time::Duration;

use deskhand_client::Failure;
use deskhand_io::settings::from_environment;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

/// `[slack]`
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SlackConfig {
    mode: Mode,
    bot_token_env: String,
    signing_secret_env: String,
    app_token_env: String,
    pub(super) api_url: Url,
    /// The least time between two posts in one Slack channel.
    #[serde(deserialize_with = "deskhand_io::settings::duration")]
    pub(super) post_every: Duration,
    /// The least time between two edits, in all channels together.
    #[serde(deserialize_with = "deskhand_io::settings::duration")]
    pub(super) update_every: Duration,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Socket,
    Http,
}

/// How Slack's requests reach us.
pub(super) enum Transport {
    Signed { secret: SecretString },
    Socket { app_token: SecretString },
}

impl Default for SlackConfig {
    fn default() -> Self {
        Self {
            mode: Mode::Socket,
            bot_token_env: "SLACK_BOT_TOKEN".into(),
            signing_secret_env: "SLACK_SIGNING_SECRET".into(),
            app_token_env: "SLACK_APP_TOKEN".into(),
            api_url: Url::parse("https://slack.com/api").expect("the address is valid"),
            post_every: Duration::from_secs(1),
            // Slack allows about 50 a minute.
            update_every: Duration::from_millis(1300),
        }
    }
}

impl SlackConfig {
    pub(super) fn bot_token(&self) -> Result<SecretString, Failure> {
        secret(&self.bot_token_env, "the bot token", "SLACK_BOT_TOKEN", "bot_token_env")
    }

    pub(super) fn transport(&self) -> Result<Transport, Failure> {
        match self.mode {
            Mode::Http => {
                secret(&self.signing_secret_env, "the signing secret", "SLACK_SIGNING_SECRET", "signing_secret_env")
                    .map(|secret| Transport::Signed { secret })
            }
            Mode::Socket => {
                secret(&self.app_token_env, "an app token for Socket Mode", "SLACK_APP_TOKEN", "app_token_env")
                    .map(|app_token| Transport::Socket { app_token })
            }
        }
    }
}

/// `variable` stays out of the message, in case it is the secret itself.
fn secret(variable: &str, what: &str, usual: &str, setting: &str) -> Result<SecretString, Failure> {
    let unset = || Failure::new(format!("[slack] needs {what}. Set {usual}, or the variable that {setting} names."));
    from_environment(variable).map(Into::into).ok_or_else(unset)
}
