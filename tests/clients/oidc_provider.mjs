// A real OpenID provider, from the oidc-provider package, with made-up accounts and no passwords.
//
//   node oidc_provider.mjs PACKAGE_FOLDER PORT
//
// PUT /control sets `redirect`, `accounts`, `algorithm` (which rotates the key) and `forge` (which alters ID tokens).

import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const { Provider } = await import(pathToFileURL(join(process.argv[2], "lib/index.js")));
const settings = { accounts: {}, algorithm: "RS256", forge: null };
const stored = new Map();
let key;
let provider;

/** Outlasts a provider, so that a rotation ends no grant. */
function adapter(kind) {
  const all = () => [...stored].filter(([name]) => name.startsWith(`${kind} `));
  return {
    upsert: async (id, value) => void stored.set(`${kind} ${id}`, value),
    find: async (id) => stored.get(`${kind} ${id}`),
    findByUid: async (uid) => all().find(([, value]) => value.uid === uid)?.[1],
    consume: async (id) => void (stored.get(`${kind} ${id}`).consumed = Math.floor(Date.now() / 1000)),
    destroy: async (id) => void stored.delete(`${kind} ${id}`),
    revokeByGrantId: async (id) => all().forEach(([name, value]) => value.grantId === id && stored.delete(name)),
  };
}

const newKey = () =>
  (settings.algorithm === "RS256"
    ? generateKeyPairSync("rsa", { modulusLength: 2048 })
    : generateKeyPairSync("ec", { namedCurve: "P-256" })
  ).privateKey;

function forged(token) {
  const { header: headerChange, stranger, ...claimsChange } = settings.forge;
  const [header, claims] = token.split(".", 2).map((part) => JSON.parse(Buffer.from(part, "base64url")));
  const parts = [
    { ...header, ...headerChange },
    { ...claims, ...claimsChange },
  ];
  const text = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  const signature = sign("sha256", Buffer.from(text), { key: stranger ? newKey() : key, dsaEncoding: "ieee-p1363" });
  return `${text}.${signature.toString("base64url")}`;
}

function build() {
  key = newKey();
  provider = new Provider(`http://127.0.0.1:${server.address().port}`, {
    adapter,
    clients: [
      {
        client_id: "deskhand",
        client_secret: "sample-client-secret",
        redirect_uris: [settings.redirect],
        grant_types: ["authorization_code", "refresh_token"],
        id_token_signed_response_alg: settings.algorithm,
      },
    ],
    jwks: { keys: [{ ...key.export({ format: "jwk" }), kid: randomUUID() }] },
    cookies: { keys: ["sample-cookie-key"] },
    claims: { profile: ["preferred_username", "groups"] },
    pkce: { required: () => true },
    rotateRefreshToken: true,
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => settings.accounts[sub] && { accountId: sub, claims: () => ({ sub, ...settings.accounts[sub] }) },
  });
  provider.use(async (context, next) => {
    await next();
    if (settings.forge && context.body?.id_token) context.body.id_token = forged(context.body.id_token);
  });
}

async function interact(request, response, accountId) {
  if (!accountId) {
    response.setHeader("content-type", "text/html");
    return response.end("<form><label>Account <input name=account></label><button>Continue</button></form>");
  }
  const grant = new provider.Grant({ accountId, clientId: "deskhand" });
  grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope);
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const server = createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
  if (pathname.startsWith("/interaction/")) return interact(request, response, searchParams.get("account"));
  if (pathname !== "/control") return provider ? provider.callback()(request, response) : response.writeHead(503).end();
  const change = await json(request);
  Object.assign(settings, change);
  if (change.redirect || change.algorithm) build();
  return response.end();
});
server.listen(Number(process.argv[3]), "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
