"""Reads with KurrentDB's official Python client, and prints one line of JSON for each request.

Usage: kurrentdb_reader.py URI CERTIFICATE, with a JSON [method, arguments, count] on each line of stdin.
A subscription prints "subscribed" first, and ends after `count` events.
"""

import json
import sys
from itertools import islice
from pathlib import Path
from typing import Any

from kurrentdbclient import KurrentDBClient, NewEvent, RecordedEvent, StreamState
from kurrentdbclient.exceptions import KurrentDBClientError


def describe(event: RecordedEvent) -> dict[str, Any]:
    return {
        "id": str(event.id),
        "stream": event.stream_name,
        "revision": event.stream_position,
        "position": event.commit_position,
        "type": event.type,
        "data": json.loads(event.data),
        "metadata": json.loads(event.metadata),
    }


def answer(client: KurrentDBClient, method: str, arguments: dict[str, Any], count: int | None) -> object:
    if method == "append":
        event = NewEvent(type="forged", data=b"{}")
        return client.append_to_stream(**arguments, current_version=StreamState.ANY, events=[event])
    with getattr(client, method)(**arguments) as events:
        if method.startswith("subscribe"):
            print('"subscribed"', flush=True)
        return [describe(event) for event in islice(events, count)]


with KurrentDBClient(sys.argv[1], root_certificates=Path(sys.argv[2]).read_text()) as connection:
    for line in sys.stdin:
        try:
            print(json.dumps(answer(connection, *json.loads(line))), flush=True)
        except KurrentDBClientError as error:
            print(json.dumps(f"{type(error).__name__}: {error}"), flush=True)
