import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";

/** A payment provider or a carrier: it books things, once for each idempotency key, and takes them back by reference. */
export class Ledger {
  readonly bookings: { id: string; reference: string; isLive: boolean }[] = [];
  /** The paths that it refuses. */
  readonly refusing = new Set<string>();
  readonly app: Hono;
  readonly #answers = new Map<string, object>();

  constructor(token: string, bookPath: string, takeBackPath: string) {
    const actions: Record<string, (body: { reference: string }) => object> = {
      [bookPath]: (body) => {
        const id = `${bookPath}/${this.bookings.length + 1}`;
        this.bookings.push({ ...body, id, isLive: true });
        return { id };
      },
      [takeBackPath]: ({ reference }) => {
        for (const booking of this.liveFor(reference)) booking.isLive = false;
        return {};
      },
    };
    this.app = new Hono().use(bearerAuth({ token })).on("POST", Object.keys(actions), async (c) => {
      const [key, body] = [c.req.header("idempotency-key"), await c.req.json()];
      if (!key || this.refusing.has(c.req.path)) return c.text("refused", 422);
      if (!this.#answers.has(key)) this.#answers.set(key, actions[c.req.path](body));
      return c.json(this.#answers.get(key));
    });
  }

  liveFor(reference: string) {
    return this.bookings.filter((booking) => booking.isLive && booking.reference === reference);
  }
}
