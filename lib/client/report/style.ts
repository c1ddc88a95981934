/** The styles that every page has. A tone sets `--ink` and `--wash`, which badges, bars and the diagram's steps all use. */
export const STYLE = `
:root { color-scheme: light dark; --page: #fff; --panel: #f6f8fa; --line: #d1d9e0; --text: #1f2328; --muted: #59636e;
  --good: #116329; --bad: #b3202c; --warn: #7d4e00; --live: #0550ae; }
@media (prefers-color-scheme: dark) {
  :root { --page: #0d1117; --panel: #161b22; --line: #3d444d; --text: #e6edf3; --muted: #9ea7b3;
    --good: #56d364; --bad: #ff8a80; --warn: #e3b341; --live: #79c0ff; }
}
.good { --ink: var(--good) } .bad { --ink: var(--bad) } .warn { --ink: var(--warn) }
.live { --ink: var(--live) } .idle { --ink: var(--muted) }
.good, .bad, .warn, .live { --wash: color-mix(in srgb, var(--ink) 13%, var(--page)) }
.idle { --wash: var(--page) }

* { box-sizing: border-box }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 1.6rem } h1 .badge { vertical-align: middle; font-size: 1rem }
h2 { margin: 2.2rem 0 .8rem; padding-bottom: .3rem; border-bottom: 1px solid var(--line); font-size: 1.2rem }
h3 { margin: 1.1rem 0 .4rem; font-size: 1rem } h4 { margin: 0; font-size: .85rem }
a { color: inherit; text-decoration-color: var(--line); text-underline-offset: 3px }
small, .muted, dt, .tally, .axis { color: var(--muted); font-size: .85rem; font-weight: 400 }
dl { display: flex; flex-wrap: wrap; gap: .5rem 2rem } dd { margin: 0 }
pre, .items td { font: 13px/1.45 ui-monospace, monospace; white-space: pre-wrap }
pre { max-height: 16rem; margin: .25rem 0 .75rem; padding: .6rem .75rem; overflow: auto; border-radius: 6px;
  background: var(--panel) }
.error { border-left: 3px solid var(--bad) } .error b { color: var(--bad) } .frames { color: var(--muted) }
.values { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(20rem, 100%), 1fr)); gap: 0 1rem }
.badge { display: inline-block; padding: 0 .6em; border: 1px solid var(--ink); border-radius: 1em;
  background: var(--wash); color: var(--ink); font-size: .8rem; font-weight: 600; white-space: nowrap }
.tally { white-space: pre; font-variant-numeric: tabular-nums }

figure { margin: 0; overflow-x: auto }
svg { max-width: 100%; min-width: var(--narrowest); height: auto }
svg .graph > polygon { fill: none } svg text { fill: var(--text); font-family: Helvetica, Arial, sans-serif }
svg .cluster :is(path, polygon) { fill: var(--panel); stroke: var(--line) }
svg :is(.cluster, .edge) text { fill: var(--muted) }
svg .edge path { stroke: var(--muted) } svg .edge polygon { fill: var(--muted); stroke: var(--muted) }
svg .node :is(path, polygon, ellipse, polyline) { fill: var(--wash, var(--page)); stroke: var(--ink, var(--muted)) }
svg .node.point ellipse { fill: var(--muted) }
svg a .node > * { stroke-width: 1.6 } svg .bad .node > * { stroke-width: 3 }
svg .idle .node > * { stroke-width: 1; stroke-dasharray: 4 3 } svg .idle text { fill: var(--muted) }

.chart { display: grid; grid-template-columns: min(12rem, 25%) 1fr min(16rem, 35%); gap: .3rem .8rem; align-items: center }
.chart .tally { white-space: pre-wrap }
.track { position: relative; height: 1.1rem; margin-right: 6px; background: var(--panel); box-shadow: 6px 0 var(--panel) }
.bar { position: absolute; min-width: 6px; height: 100%; border: 1px solid var(--ink); border-radius: 2px; background: var(--ink) }
.bar.bad { background: repeating-linear-gradient(135deg, var(--ink) 0 2px, var(--wash) 2px 4px) }
.bar.warn { background: repeating-linear-gradient(135deg, var(--ink) 0 9px, var(--wash) 9px 11px) }
.bar.live { background: var(--wash) }
.axis { display: flex; justify-content: space-between; border-top: 1px solid var(--line); white-space: nowrap }

summary { cursor: pointer }
table { width: 100%; border-collapse: collapse; font-size: .85rem }
th, td { padding: .25rem 1rem .25rem 0; border-top: 1px solid var(--line); text-align: left; vertical-align: top }
tr:first-child th { border: 0; color: var(--muted); font-weight: 400 }
.tight { width: 1%; white-space: nowrap }
.bill { max-width: 36rem; font-variant-numeric: tabular-nums } .bill tr > :not(:first-child) { text-align: right; white-space: nowrap }
`;

/** The styles that only the report has. */
export const REPORT_STYLE = `
body { max-width: 72rem; margin: 0 auto; padding: 1.5rem }
.step { border-bottom: 1px solid var(--line) } .step:last-child { border: 0 }
.step > summary { display: grid; grid-template-columns: 1rem 7.5rem 1fr auto; gap: .5rem; padding: .45rem 0;
  align-items: baseline; justify-items: start }
.step > summary::before { content: "▸"; color: var(--muted) } .step[open] > summary::before { content: "▾" }
.step > div { padding: .2rem 0 1rem 1.5rem; scroll-margin-top: 3rem }
.pages { display: flex; flex-wrap: wrap; gap: .2rem 0 }
.page { width: 13rem; font-size: .85rem } .page[open] { width: 100% }
.items { table-layout: fixed } .items th:nth-child(-n + 2) { width: 5rem }
@media (max-width: 40rem) {
  body { padding: 1rem } .step > summary { grid-template-columns: 1rem 7.5rem 1fr } .step > summary .tally { grid-column: 3 }
  .step > div { padding-left: 0 } .tight { white-space: normal; width: auto } .items th:nth-child(-n + 2) { width: 3.5rem }
}
`;
