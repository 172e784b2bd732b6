// An OpenID Connect provider for the console's tests, on loopback. It prints its issuer.
//
//   node provider.js CLIENT_ID CLIENT_SECRET REDIRECT_URI
//
// Any password works. The login NAME gives the address NAME@example.com.

import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const [clientID, secret, redirect] = process.argv.slice(2);
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");

// To a browser, localhost is another site than a console at 127.0.0.1.
const issuer = `http://localhost:${server.address().port}`;
const provider = new Provider(issuer, {
  clients: [{ client_id: clientID, client_secret: secret, redirect_uris: [redirect] }],
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  findAccount: (_, login) => ({
    accountId: login,
    claims: () => ({ sub: login, email: `${login}@example.com`, email_verified: true, groups: ["leads", "staff"] }),
  }),
});

// The login pages would load a font from the internet.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
});
server.on("request", provider.callback());
console.log(`issuer ${issuer}`);
