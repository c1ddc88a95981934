// The page holds the user's AWS rights, and any site that they visit can send requests to loopback.
import type { MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { timingSafeEqual } from "hono/utils/buffer";

/** Lets nothing load from elsewhere, no script run but ours, and no other site frame a view or learn its address. */
export const policy: MiddlewareHandler = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'", "'unsafe-inline'"],
    imgSrc: ["data:"],
    connectSrc: ["'self'"],
    formAction: ["'self'"],
    frameAncestors: ["'none'"],
    baseUri: ["'none'"],
  },
  // With "no-referrer", a browser would not name the origin of our own forms.
  referrerPolicy: "same-origin",
  strictTransportSecurity: false,
});

/**
 * Admits only requests for loopback, from the page itself, whose path starts with the token. The token is in the path
 * because a cookie would also go to every other port of this host.
 */
export function guard(token: string): MiddlewareHandler {
  return async (context, next) => {
    const { req } = context;
    const [host = "", origin] = [req.header("host"), req.header("origin")];
    context.header("cache-control", "no-store");
    // The port is free, for a tunnel's sake. It is the name that a rebinding of DNS cannot forge.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host)) {
      return context.text("This page answers only as 127.0.0.1 or localhost.", 403);
    }
    const isOwn = origin === undefined ? req.method === "GET" || req.method === "HEAD" : origin === `http://${host}`;
    if (!isOwn) return context.text("This page takes no request from another origin.", 403);
    if (!(await timingSafeEqual(req.path.split("/")[1] ?? "", token))) {
      return context.text("Open the address that `stepline ui` printed. It has a new token each time it starts.", 403);
    }
    return next();
  };
}
