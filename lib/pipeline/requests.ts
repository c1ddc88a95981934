// Hears of the HTTP requests that a call sends. Clients build on fetch or node:http, which both report on channels.
import { AsyncLocalStorage } from "node:async_hooks";
import { subscribe } from "node:diagnostics_channel";
import type { ClientRequest } from "node:http";

type OnSent = () => void;

let callers: AsyncLocalStorage<OnSent> | undefined;

function listen(): AsyncLocalStorage<OnSent> {
  const storage = new AsyncLocalStorage<OnSent>();
  const onRequest = <Request>(channel: string, hear: (request: Request) => unknown): void =>
    subscribe(channel, (message) => void hear((message as { request: Request }).request));
  // A request is sent once it has a connection, which may be in the async context of another call.
  const senders = new WeakMap<object, OnSent | undefined>();
  onRequest<object>("undici:request:create", (request) => senders.set(request, storage.getStore()));
  onRequest<object>("undici:client:sendHeaders", (request) => senders.get(request)?.());
  onRequest<ClientRequest>("http.client.request.start", (request) => {
    const onSent = storage.getStore();
    if (onSent) request.once("finish", onSent);
  });
  return storage;
}

/** Makes a call, and says each time that it has sent a request. */
export function watchRequests<Result>(onSent: OnSent, call: () => Result): Result {
  callers ??= listen();
  return callers.run(onSent, call);
}
