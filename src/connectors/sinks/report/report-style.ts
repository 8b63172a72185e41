import { Html } from "./html.ts";

export const REPORT_STYLE = new Html(`
:root { color-scheme: light dark; --page: #fafaf9; --card: #fff; --ink: #1c1c1a; --quiet: #6b6b66; --line: #e4e4e0;
  --done: #2e7d4f; --failed: #bb3a2e; --invalid: #a8620a; --pending: #b9b9b3; --skipped: #dcdcd7; }
@media (prefers-color-scheme: dark) {
  :root { --page: #151514; --card: #1d1d1c; --ink: #e8e8e4; --quiet: #9c9c96; --line: #333331;
    --done: #5fb883; --failed: #ee8378; --invalid: #dfa355; --pending: #666661; --skipped: #3d3d3a; }
}
* { box-sizing: border-box; margin: 0; }
body { max-width: 68rem; margin: 0 auto; padding: 3rem 1.25rem 5rem; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; }
h1 { font-size: 1.6rem; font-weight: 600; overflow-wrap: anywhere; }
h2 { font-size: 1.05rem; font-weight: 600; margin: 2.5rem 0 .75rem; }
h3, h4 { font-size: .9rem; font-weight: 600; overflow-wrap: anywhere; }
h2 .quiet, h3 .quiet { font-weight: 400; margin-left: .5rem; }
a { color: inherit; overflow-wrap: anywhere; }
code { font: .85rem ui-monospace, monospace; }
.quiet, dt, th, summary, figcaption, label { color: var(--quiet); }
dt, th, summary, figcaption { font-size: .8rem; font-weight: 400; overflow-wrap: anywhere; }
.text { white-space: pre-wrap; overflow-wrap: anywhere; }
dd { margin-bottom: .6rem; }
dd:empty::before { content: "empty"; color: var(--quiet); font-style: italic; }
.figures { display: flex; flex-wrap: wrap; gap: .75rem 3rem; margin-top: 1.5rem; }
.figures dd { margin: 0; font-size: 1.5rem; line-height: 1.25; }
.wide { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .45rem 1rem .45rem 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: baseline; }
th { text-transform: capitalize; white-space: nowrap; }
.number { width: 9%; padding: .45rem 0 .45rem .75rem; text-align: right; font-variant-numeric: tabular-nums; }
.progress { width: 40%; vertical-align: middle; }
.bar { display: flex; gap: 1px; height: 6px; border-radius: 3px; overflow: hidden; }
.bar span { min-width: 3px; background: var(--tone); }
.done { --tone: var(--done); } .failed { --tone: var(--failed); } .invalid, .blocked { --tone: var(--invalid); }
.pending { --tone: var(--pending); } .skipped { --tone: var(--skipped); }
.status { margin-left: .4rem; color: var(--quiet); font-size: .8rem; font-weight: 400; }
.status::before { content: ""; display: inline-block; width: 7px; height: 7px; margin-right: .3rem; border-radius: 50%;
  background: var(--tone); }
.error { color: var(--failed); }
article { display: grid; grid-template-columns: 1fr 1fr; margin-bottom: 1rem; background: var(--card);
  border: 1px solid var(--line); border-radius: 8px; break-inside: avoid; }
article h3 { grid-column: 1 / -1; padding: .6rem 1rem; border-bottom: 1px solid var(--line); }
.source, .results { min-width: 0; padding: .85rem 1rem; }
.results { border-left: 1px solid var(--line); }
.question { margin-top: 1.25rem; }
.question dd { max-height: 12rem; overflow-y: auto; }
.step + .step { margin-top: .85rem; }
h4 { margin-bottom: .25rem; }
summary { width: fit-content; cursor: pointer; }
details[open] summary { margin-bottom: .5rem; }
.images { display: flex; flex-wrap: wrap; align-items: flex-start; gap: .6rem; }
img { display: block; max-width: 100%; max-height: 18rem; margin: .25rem 0; border-radius: 4px; color: var(--quiet); }
label { display: block; width: fit-content; margin-top: 2rem; cursor: pointer; }
.remote { display: none; }
body:has(#remote:checked) .remote { display: block; }
@media (max-width: 42rem) {
  article { grid-template-columns: 1fr; }
  .results { border-left: 0; border-top: 1px solid var(--line); }
  .progress { display: none; }
  .figures { column-gap: 1.75rem; }
}
`);
