"""An MCP server from the official SDK, on stdio or on the port given, whose tools can misbehave."""

import os
import sys

import anyio
from mcp.server.mcpserver import MCPServer

server = MCPServer("sample")


@server.tool(name="process.id")
def process_id() -> str:
    """Says which process this is, and what it was told."""
    return f"{os.getpid()} {os.environ.get('SAMPLE_KEY')} {os.environ.get('DESKHAND_OWNER_TOKEN')}"


@server.tool()
def add(left: int, right: int) -> int:
    """Adds two numbers."""
    return left + right


@server.tool()
async def hang() -> None:
    """Never answers."""
    await anyio.sleep_forever()


@server.tool()
def die() -> None:
    """Ends the server in the middle of a call."""
    os._exit(1)


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
