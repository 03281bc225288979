"""Given a secret, headers as JSON and a body, prints whether the Standard Webhooks library accepts them."""

import json
import sys

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

secret, headers, body = sys.argv[1:]
try:
    Webhook(secret).verify(body, json.loads(headers))
except WebhookVerificationError:
    print("false")
else:
    print("true")
