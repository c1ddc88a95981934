// Keeps a view up to date while it is looked at, without disturbing what the reader has opened, ticked or typed.
import { morphChildren, visit } from "@hotwired/turbo";

// A view that is slow to render must not keep its server busy.
const REST_PER_WORK = 4;

let timer: ReturnType<typeof setTimeout> | undefined;

function isInUse(): boolean {
  return document.hidden || getSelection()?.isCollapsed === false || document.querySelector("[aria-busy]") !== null;
}

function say(problem: string): void {
  (document.getElementById("offline") as HTMLElement).textContent = problem;
}

async function update(): Promise<void> {
  const { body } = document;
  const response = await fetch(location.href);
  const text = await response.text();
  // The reader has moved on meanwhile.
  if (body !== document.body || isInUse()) return;
  if (response.redirected) return visit(response.url, { action: "replace" });
  const next = new DOMParser().parseFromString(text, "text/html");
  if (!response.ok) return say(`Not up to date. ${(next.querySelector(".problem p") ?? next.body).textContent}`);
  const followsEnd =
    body.querySelector("[data-follows]") && scrollY > 0 && scrollY + innerHeight >= body.scrollHeight - 2;
  morphChildren(body, next.body);
  body.dataset.refreshMs = next.body.dataset.refreshMs ?? "";
  document.title = next.title;
  if (followsEnd) scrollTo(0, body.scrollHeight);
}

async function refresh(): Promise<void> {
  const since = performance.now();
  if (!isInUse()) await update().catch(() => say("Not up to date: stepline ui does not answer. Is it still running?"));
  schedule((performance.now() - since) * REST_PER_WORK);
}

function schedule(restMs = 0): void {
  clearTimeout(timer);
  const ms = Number(document.body.dataset.refreshMs);
  if (ms) timer = setTimeout(refresh, Math.max(ms, restMs));
}

addEventListener("turbo:load", () => schedule());
addEventListener("turbo:render", () => schedule());
addEventListener("turbo:before-morph-element", (event) => {
  if ((event.target as Element).matches("input:not([type=hidden]), select, textarea")) event.preventDefault();
});
addEventListener("turbo:before-morph-attribute", (event) => {
  if ((event as CustomEvent).detail.attributeName === "open") event.preventDefault();
});
