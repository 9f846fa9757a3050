// An OpenID provider on loopback: `node provider.mjs PORT REDIRECT_URI`. Any address can sign in, and it
// counts as verified unless it starts with "unverified".

import Provider from "oidc-provider";

const [port, redirect] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    { client_id: "rnf", client_secret: "secret", redirect_uris: [redirect], post_logout_redirect_uris: [redirect] },
  ],
  claims: { email: ["email", "email_verified"] },
  conformIdTokenClaims: false, // Streamlit reads the ID token, and never asks the UserInfo endpoint
  pkce: { required: () => true },
  findAccount: (_, email) => ({
    accountId: email,
    claims: () => ({ sub: email, email, email_verified: !email.startsWith("unverified") }),
  }),
});

// Its built-in pages would fetch a font from another host.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
});
provider.listen(Number(port), "127.0.0.1");
