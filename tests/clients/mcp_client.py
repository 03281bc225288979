"""Makes calls to `deskhand mcp` with the official SDK, and prints the tools and the results as JSON.

Usage: mcp_client.py PROGRAM MODE CALLS, where CALLS is a JSON list of [tool, arguments].
An argument "$task" stands for the id in the first result.
"""

import json
import os
import sys
from typing import Any

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import TextContent


async def main(program: str, mode: str, calls: str) -> None:
    server = StdioServerParameters(command=program, args=["mcp"], env=dict(os.environ))
    results: list[dict[str, Any]] = []
    async with Client(server, mode=mode) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        for name, given in json.loads(calls):
            arguments = {key: results[0]["json"]["id"] if value == "$task" else value for key, value in given.items()}
            result = await client.call_tool(name, arguments)
            text = "".join(block.text for block in result.content if isinstance(block, TextContent))
            results.append({"error": text} if result.is_error else {"json": json.loads(text)})
        print(json.dumps({"version": client.protocol_version, "tools": tools, "results": results}))


anyio.run(main, sys.argv[1], sys.argv[2], sys.argv[3])
