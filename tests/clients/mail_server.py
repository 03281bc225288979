"""A loopback SMTP server. It prints its port, and then each message as a line of JSON.

The recipient `nobody` is refused for good, `later` is put off once, and `busy` meets a daily limit once.
"""

import asyncio
import json
from email import message_from_bytes, policy

from aiosmtpd.smtp import SMTP, Envelope, Session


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
            "body": message.get_content(),
        }
        print(json.dumps(mail), flush=True)
        return "250 OK"


async def main() -> None:
    handler = Handler()
    server = await asyncio.get_running_loop().create_server(lambda: SMTP(handler, hostname="localhost"), "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
