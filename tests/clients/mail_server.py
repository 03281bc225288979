"""A loopback SMTP server. It prints its port, and then each message as a line of JSON.

The recipient `nobody` is refused for good, `later` is put off once, and `busy` meets a daily limit once.
Given a folder with cert.pem and key.pem, it demands STARTTLS, and a login as `desk` with `a-password`.
"""

import asyncio
import json
import ssl
import sys
from email import message_from_bytes, policy
from typing import Any

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session


class Handler:
    def __init__(self) -> None:
        self.put_off = {"later": "451 Try again later", "busy": "550 5.4.5 Daily sending limit exceeded"}

    async def handle_DATA(self, _server: SMTP, session: Session, envelope: Envelope) -> str:
        recipient = envelope.rcpt_tos[0]
        if recipient.startswith("nobody@"):
            return "550 No such mailbox"
        if reply := self.put_off.pop(recipient.partition("@")[0], None):
            return reply
        message = message_from_bytes(envelope.original_content or b"", policy=policy.default)
        mail = {
            "greeting": session.host_name,
            "recipients": envelope.rcpt_tos,
            "headers": {name.lower(): str(value) for name, value in message.items()},
            "body": message.get_body("plain").get_content(),
            "html": html.get_content() if (html := message.get_body("html")) else None,
        }
        print(json.dumps(mail), flush=True)
        return "250 OK"


def check_login(_server: SMTP, _session: Session, _envelope: Envelope, _way: str, given: LoginPassword) -> AuthResult:
    return AuthResult(success=given == (b"desk", b"a-password"), handled=False)


def guards(folder: str) -> dict[str, Any]:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(f"{folder}/cert.pem", f"{folder}/key.pem")
    return {"tls_context": context, "require_starttls": True, "auth_required": True, "authenticator": check_login}


async def main() -> None:
    handler, options = Handler(), guards(sys.argv[1]) if sys.argv[1:] else {}
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(handler, hostname="localhost", **options), "127.0.0.1", 0
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
