"""Signs requests and validates blocks with Slack's own SDK. It answers each line of JSON with one."""

import json
import sys
from typing import Any

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block
from slack_sdk.signature import SignatureVerifier


def fault(blocks: list[dict[str, Any]]) -> str | None:
    for given in blocks:
        block = Block.parse(given)
        if block is None:
            return f"not a block: {given}"
        try:
            # This runs validate_json() on the block and on everything inside it.
            block.to_dict()
        except SlackObjectFormationError as error:
            return f"{error}: {given}"
    return None


for line in sys.stdin:
    asked = json.loads(line)
    if "blocks" in asked:
        answer = fault(asked["blocks"])
    else:
        answer = SignatureVerifier(asked["secret"]).generate_signature(timestamp=asked["timestamp"], body=asked["body"])
    print(json.dumps(answer), flush=True)
