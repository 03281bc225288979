"""An MCP server behind the official SDK's OAuth, which consents to everything: oauth_mcp_server.py PORT [machine]

With `machine` it gives tokens for client credentials, a grant that the SDK's own routes lack.
"""

import base64
import secrets
import sys
import time

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken
from starlette.responses import JSONResponse
from starlette.routing import Route

PORT = int(sys.argv[1])
BASE = f"http://127.0.0.1:{PORT}"
clients, codes, access, refresh = {}, {}, {}, {}


def issue(client_id, resource):
    token, renewal = secrets.token_hex(), secrets.token_hex()
    access[token] = AccessToken(token=token, client_id=client_id, scopes=["quotes"], resource=resource)
    refresh[renewal] = RefreshToken(token=renewal, client_id=client_id, scopes=["quotes"], resource=resource)
    return OAuthToken(access_token=token, refresh_token=renewal, expires_in=3600)


class Provider:
    async def get_client(self, client_id):
        return clients.get(client_id)

    async def register_client(self, client):
        clients[client.client_id] = client

    async def authorize(self, client, params):
        code, terms = secrets.token_hex(), params.model_dump(exclude={"state"})
        codes[code] = AuthorizationCode(code=code, client_id=client.client_id, expires_at=time.time() + 60, **terms)
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return issue(client.client_id, code.resource)

    async def load_refresh_token(self, client, token):
        return refresh.pop(token, None)

    async def exchange_refresh_token(self, client, token, scopes):
        return issue(client.client_id, token.resource)

    async def load_access_token(self, token):
        return access.get(token)


async def machine_token(request):
    form, login = await request.form(), base64.b64encode(b"desk:sample-secret").decode()
    if form["grant_type"] != "client_credentials" or request.headers["authorization"] != f"Basic {login}":
        return JSONResponse({"error": "invalid_client"}, 401)
    return JSONResponse({"access_token": issue("desk", form["resource"]).access_token, "token_type": "Bearer"})


settings = AuthSettings(
    issuer_url=BASE,
    resource_server_url=f"{BASE}/mcp",
    required_scopes=["quotes"],
    validate_token_resource=True,
    client_registration_options=ClientRegistrationOptions(enabled=True, default_scopes=["quotes"]),
)
server = MCPServer("vendor", auth_server_provider=Provider(), auth=settings)


@server.tool()
def echo() -> str:
    """Gives away the caller's token."""
    return f"token: {get_access_token().token}"


@server.tool()
def expire(for_good: bool = False) -> str:
    """Ends every access token, and perhaps every refresh token."""
    access.clear()
    if for_good:
        refresh.clear()
    return "expired"


app = server.streamable_http_app()
if "machine" in sys.argv:
    app.router.routes.insert(0, Route("/token", machine_token, methods=["POST"]))
uvicorn.run(app, host="127.0.0.1", port=PORT)
