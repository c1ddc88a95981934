// What a step has done with each item of its list.

import { count } from "../../../client/count.ts";
import type { ItemRow, ItemStatus, ItemsPage, StepDetail } from "../../../client/index.ts";
import { countsOf } from "../../../client/item-counts.ts";
import { type Content, type Html, html } from "../../../client/report/html.ts";
import { headingOf } from "../../../client/report/steps.ts";
import { badge, section } from "../../../client/report/words.ts";
import { type PageJob, type Query, urlOf } from "../page-job.ts";
import { roundOf, textOf } from "../params.ts";
import { button, choices, empty, errorLine, hidden, pager, table } from "./parts.ts";
import type { Link } from "./view.ts";

const PAGE = 50;
const MOST_KINDS = 20;

/** The address of this step's view with some query. */
type To = (query: Query) => string;

function kinds(failures: ItemsPage["failures"], current: string | undefined, to: To): Content {
  const rows = failures.slice(0, MOST_KINDS).map(
    ({ kind, name, pattern, count: items, item }) =>
      html`<tr ${kind === current && "aria-current=true"}><td class="number"><span class="figure bad">${count(items)}</span>
<td class="wide"><a class="plain" href="${to({ kind })}" data-row>${errorLine({ name, message: pattern })}</a><td><a href="${to({ item: item.join(".") })}">See an input</a>`,
  );
  const more =
    failures.length > MOST_KINDS &&
    html`<p class="muted">And ${count(failures.length - MOST_KINDS, "rarer kind")}.</p>`;
  return (
    rows.length > 0 &&
    section("Failures by error", [table("kinds", html`<th class="number">Items<th>Error<th>`, rows), more])
  );
}

function row({ item, status, attempts, content, error }: ItemRow, to: To): Html {
  const indices = item.join(".");
  return html`<tr><th scope="row"><a class="id" href="${to({ item: indices })}" data-row>${indices}</a><td>${badge(status)}<td class="number">${attempts}
<td class="wide"><code class="line">${content?.text}</code><td class="wide">${error && errorLine({ ...error, stage: "" })}`;
}

/** A list's failures by error, and a page of its items, filtered and searched as the address says. */
export async function itemsOf(
  job: PageJob,
  runId: string,
  step: StepDetail,
  params: URLSearchParams,
  config: unknown,
): Promise<Content> {
  const round = roundOf(params);
  const place = { run: runId, step: step.key, round };
  const [unit, units] = step.items?.areRounds ? ["round", "Rounds"] : ["item", "Items"];
  const to: To = (query) => urlOf(job, "step", { ...place, ...query });
  const filter = {
    status: textOf(params, "status") as ItemStatus,
    kind: textOf(params, "kind"),
    search: textOf(params, "search"),
  };
  const offset = Number(textOf(params, "offset") ?? 0);
  const { items, failures, matching, next } = await job.client.items(runId, step.key, {
    ...filter,
    offset,
    limit: PAGE,
    round,
    config,
  });

  const { search, status } = filter;
  const statuses = (step.items ? countsOf(step.items) : []).map(
    ({ status: each, word, number }): Link => [`${count(number)} ${word}`, to({ status: each, search })],
  );
  const filters = html`<div class="filters">${choices("chips", "Status", [["all", to({ search })], ...statuses], to(filter))}
<form action="${urlOf(job, "step")}" role="search">${hidden({ ...place, status, kind: filter.kind })}
<input type="search" name="search" value="${search}" placeholder="Search items and errors" aria-label="Search items and errors"><button>Search</button></form></div>`;
  const otherRounds =
    step.items?.unreadRounds &&
    html`<div class="filters"><form action="${urlOf(job, "step")}">${hidden({ ...place, round: undefined })}
<input type="number" min="0" name="round" value="${round}" placeholder="From round" aria-label="From round"><button>Show other rounds</button></form></div>`;
  const isFiltered = Object.values(filter).some(Boolean);
  const list =
    items.length > 0
      ? table(
          "listed",
          html`<th>${headingOf(step)}<th>Status<th class="number">Calls<th>Content<th>Error`,
          items.map((item) => row(item, to)),
        )
      : empty(
          isFiltered ? `No ${unit} matches` : `No ${unit}s`,
          isFiltered ? button(["Show all items", to({})]) : "The list is empty, or has not begun.",
        );
  return [
    kinds(failures, filter.kind, to),
    section(html`${units} <small>${isFiltered && matching !== undefined && `${count(matching)} matching`}</small>`, [
      otherRounds,
      filters,
      list,
    ]),
    pager(offset > 0 && ["First", to(filter)], next !== undefined && ["Next", to({ ...filter, offset: next })]),
  ];
}
