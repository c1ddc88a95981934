import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

interface Bounds {
  readonly calls?: number;
  readonly perMs?: number;
}

/** What a server has seen. */
export interface Traffic {
  /** When each request that it took arrived. */
  readonly arrivals: number[];
  refused: number;
  mostAtOnce: number;
}

/** A server on loopback that refuses a request beyond its rate. It answers any other after the milliseconds in its path. */
export async function strictApi({ calls = Infinity, perMs = 0 }: Bounds, now: () => number = Date.now) {
  const traffic: Traffic = { arrivals: [], refused: 0, mostAtOnce: 0 };
  let open = 0;
  const server = createServer((request, response) => {
    const time = now();
    if (time - (traffic.arrivals[traffic.arrivals.length - calls] ?? -Infinity) < perMs) {
      traffic.refused++;
      response.writeHead(429).end();
      return;
    }
    traffic.arrivals.push(time);
    traffic.mostAtOnce = Math.max(traffic.mostAtOnce, ++open);
    setTimeout(
      () => {
        open--;
        response.end();
      },
      Number.parseInt(request.url?.slice(1) ?? "", 10),
    );
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    traffic,
    close: (): void => void server.close().closeAllConnections(),
  };
}

/** The share of a rate that some calls used. The first `calls` need not wait, so they are left out. */
export function utilization(arrivals: readonly number[], { calls, perMs }: Required<Bounds>): number {
  const periods = Math.floor((arrivals.length - 1) / calls);
  const spanMs = (arrivals.at(-1) as number) - (arrivals.at(-1 - periods * calls) as number);
  return (periods * perMs) / spanMs;
}
