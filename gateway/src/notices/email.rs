//! E-mail, through the operator's SMTP server.

use deskhand_client::{Failure, OrFail};
use deskhand_events::{
    Name, Refusal,
    outbox::{Attempt, Delivery},
};
use deskhand_notes::{html, text};
use lettre::{
    Address, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{
        Mailbox, MultiPart, SinglePart,
        header::{HeaderName, HeaderValue},
    },
    transport::smtp::{authentication::Credentials, extension::ClientId},
};
use serde::Deserialize;
use tokio::time::timeout;
use url::Host;

use super::{ATTEMPT_TIMEOUT, enclosed::Enclosed, wording};

type Transport = AsyncSmtpTransport<Tokio1Executor>;

/// `[notices.email]`
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmailConfig {
    host: String,
    port: Option<u16>,
    #[serde(default)]
    security: Security,
    from: String,
    username: Option<String>,
    password_env: Option<String>,
    /// Empty allows any.
    #[serde(default)]
    allowed_domains: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Security {
    #[default]
    StartTls,
    Tls,
    None,
}

impl EmailConfig {
    pub(super) fn recipient(&self, address: &str) -> Result<Address, Refusal> {
        let bad = || Refusal::invalid("address must be one e-mail address, such as desk@example.com.");
        let parsed: Option<Address> = address.parse().ok();
        let address = parsed.filter(|_| !address.contains(char::is_control)).ok_or_else(bad)?;
        let domains = &self.allowed_domains;
        if domains.is_empty() || domains.iter().any(|domain| domain.eq_ignore_ascii_case(address.domain())) {
            return Ok(address);
        }
        Err(Refusal::invalid(format!("This server writes only to addresses at {}.", domains.join(", "))))
    }

    fn credentials(&self) -> Result<Option<Credentials>, Failure> {
        let password = |variable| std::env::var(variable).ok().filter(|password| !password.is_empty());
        let fault = match (&self.username, self.password_env.as_ref().map(password)) {
            (None, None) => return Ok(None),
            (Some(_), None) | (None, Some(_)) => "needs both username and password_env, or neither.",
            _ if self.security == Security::None => {
                "would send its password in the clear. Set security = \"starttls\"."
            }
            // The setting's value stays out of the message, in case it is the password itself.
            (Some(_), Some(None)) => "needs its password. Set the environment variable that password_env names.",
            (Some(username), Some(Some(password))) => return Ok(Some(Credentials::new(username.clone(), password))),
        };
        Err(Failure::new(format!("[notices.email] {fault}")))
    }
}

pub(super) struct Mailer {
    config: EmailConfig,
    from: Mailbox,
    transport: Transport,
}

impl Mailer {
    pub fn new(config: &EmailConfig) -> Result<Self, Failure> {
        let from: Mailbox =
            config.from.parse().or_fail("[notices.email] from must be like \"Deskhand <deskhand@example.com>\"")?;
        let builder = match config.security {
            Security::StartTls => Transport::starttls_relay(&config.host),
            Security::Tls => Transport::relay(&config.host),
            Security::None => Ok(Transport::builder_dangerous(config.host.as_str())),
        };
        let mut builder = builder.or_fail("[notices.email] host cannot be used")?;
        // The client's own greeting names 127.0.0.1, which some relays turn away.
        if let Ok(Host::Domain(domain)) = Host::parse(from.email.domain()) {
            builder = builder.hello_name(ClientId::Domain(domain));
        }
        if let Some(port) = config.port {
            builder = builder.port(port);
        }
        if let Some(credentials) = config.credentials()? {
            builder = builder.credentials(credentials);
        }
        Ok(Self { config: config.clone(), from, transport: builder.build() })
    }

    pub async fn send(
        &self,
        address: &str,
        project: &Name,
        delivery: &Delivery,
        link: &str,
        note: Option<&Enclosed>,
    ) -> Attempt {
        let message = match self.compose(address, project, delivery, link, note) {
            Ok(message) => message,
            Err(refusal) => return Attempt::Refused(refusal.detail),
        };
        let Err(error) = self.transport.send(message).await else { return Attempt::Sent };
        let detail = format!("The SMTP server did not take the message: {error}");
        if error.status().is_some_and(|code| is_final(code.into(), &error.to_string())) {
            Attempt::Refused(detail)
        } else {
            Attempt::Failed(detail)
        }
    }

    fn compose(
        &self,
        address: &str,
        project: &Name,
        delivery: &Delivery,
        link: &str,
        note: Option<&Enclosed>,
    ) -> Result<Message, Refusal> {
        let notice = &delivery.notice;
        // A mail program would decode what follows `=?`, and so show something other than what was written.
        let title = notice.title.replace("=?", "= ?");
        let subject = if note.is_some() { title } else { format!("[{project}] {title}") };
        // Quoted, so that a model's words cannot pass for Deskhand's own link.
        let quoted: String = notice.text.lines().flat_map(|line| ["> ", line, "\n"]).collect();
        let automatic = HeaderValue::new(HeaderName::new_from_ascii_str("Auto-Submitted"), "auto-generated".into());
        let message = Message::builder()
            .from(self.from.clone())
            .to(Mailbox::new(None, self.config.recipient(address)?))
            .subject(subject)
            .message_id(Some(format!("<{}@{}>", delivery.id, self.from.email.domain())))
            .raw_header(automatic);
        let message = match note {
            Some(note) => {
                let link = note.link(link);
                let plain = link
                    .iter()
                    .fold(text::plain(&note.page), |text, link| format!("{text}\n\nOpen it in Deskhand: {link}"));
                message.multipart(MultiPart::alternative_plain_html(plain, html::document(&note.page, link)))
            }
            None => message.singlepart(SinglePart::plain(format!(
                "{}\n\n{quoted}\nOpen it in Deskhand: {link}\n",
                wording::heading(notice)
            ))),
        };
        message.map_err(|error| Refusal::invalid(format!("The message cannot be written: {error}.")))
    }
}

/// Codes 550 to 559 are about the recipient or the content. Others, such as a wrong password, can be mended in time.
///
/// Servers also use 55x for a sending limit or a full mailbox, which only the extended code or the words give away.
fn is_final(code: u16, reply: &str) -> bool {
    const PASSING: [&str; 9] =
        [" 5.2.2 ", " 5.4.5 ", "limit", "quota", " rate ", "too many", "throttl", "temporar", "try again"];

    let reply = reply.to_lowercase();
    (550..560).contains(&code) && !PASSING.iter().any(|words| reply.contains(words))
}

pub(super) async fn probe(mailer: &Mailer) -> Result<(), Failure> {
    let unusable = "the SMTP server cannot be used (check [notices.email])";
    let answers = timeout(ATTEMPT_TIMEOUT, mailer.transport.test_connection()).await.or_fail(unusable)?;
    if answers.or_fail(unusable)? { Ok(()) } else { Err(Failure::new(unusable)) }
}

#[cfg(test)]
mod tests {
    use super::is_final;

    #[test]
    fn a_limit_passes_whatever_its_code() {
        for (code, reply, expected) in [
            (550, "550 5.1.1 No such user in the corporate directory", true),
            (554, "554 5.7.1 Rejected as spam", true),
            (550, "550 5.4.5 Come back tomorrow", false),
            (554, "554 5.2.0 SubmissionQuotaExceededException", false),
            (552, "552 5.2.2 Mailbox full", false),
            (535, "535 5.7.8 Wrong password", false),
        ] {
            assert_eq!(is_final(code, reply), expected, "{reply}");
        }
    }
}
