import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { Hono } from "hono";

/** Serves an app on loopback. */
export async function listen(app: Hono) {
  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => void server.close() };
}

export const arnOf = (name: string) => `arn:aws:secretsmanager:us-east-1:000000000000:secret:${name}-AbCdEf`;

/** Secrets Manager's GetSecretValue, and the variables that send a client to it. */
export async function serveSecrets(secrets: Record<string, string>) {
  const byArn = new Map(Object.entries(secrets).map(([name, value]) => [arnOf(name), value]));
  const server = await listen(
    new Hono().post("/", async (c) => {
      const SecretString = byArn.get((await c.req.json()).SecretId);
      return SecretString ? c.json({ SecretString }) : c.json({ __type: "ResourceNotFoundException" }, 400);
    }),
  );
  return { ...server, environment: { AWS_ENDPOINT_URL_SECRETS_MANAGER: server.url } };
}
