export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --ink: #1c2430; --faint: #5d6878; --line: #dde1e7;
  --used: #2563b8; --spare: #b4bcc8; --saved: #13805a; --added: #9040b8; --alert: #a8430f;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #12161c; --card: #1b212a; --ink: #e6eaf0; --faint: #9aa5b4; --line: #303946;
    --used: #5b9cf0; --spare: #566273; --saved: #43c596; --added: #d29bf0; --alert: #f0a070;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 1120px; margin: 0 auto; padding: 32px 20px 56px; }
h1 { margin: 0; font-size: 28px; }
h2 { margin: 36px 0 4px; font-size: 19px; }
h3 { margin: 0; font-size: 14px; overflow-wrap: anywhere; }
p { margin: 4px 0 12px; }
p, li { overflow-wrap: anywhere; }
.faint, th, dt { color: var(--faint); }
.scope { display: block; color: var(--faint); font-size: 11px; font-weight: 400; line-height: 1.2;
  /* Right to left, so that the start, which many jobs share, is what gets cut. */
  direction: rtl; text-align: left; white-space: nowrap; overflow: hidden; text-overflow: ellipsis; contain: inline-size; }
.alert { color: var(--alert); font-size: 13px; margin: 4px 0 0; }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 14px 16px; }
.tiles, .plots { display: grid; gap: 12px; margin: 16px 0 0; }
.tiles { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); }
.plots { grid-template-columns: repeat(auto-fill, minmax(min(300px, 100%), 1fr)); }
.plots .card { break-inside: avoid; }
.plots p { font-size: 13px; margin-bottom: 0; }
dd { margin: 0; font-size: 28px; font-weight: 650; }
dd small { font-size: 14px; font-weight: 400; color: var(--faint); }
dd.saved, dd.added, .figures b { color: var(--mark); }
summary { cursor: pointer; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px; }
th, td { padding: 5px 8px; text-align: right; white-space: nowrap; }
th { font-weight: 500; white-space: normal; vertical-align: bottom; }
td { border-top: 1px solid var(--line); }
th:first-child, td:first-child { width: 34%; text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 160px; }
.warnings td:first-child { border: 0; padding-top: 0; }
/* A warning stays in view while the table scrolls sideways. */
.warnings p { position: sticky; left: 0; max-width: min(100%, 100vw - 90px); margin: 0; }
.bars { list-style: none; margin: 0; font-size: 14px; }
.bars li { display: grid; grid-template-columns: 26% 1fr 19em; gap: 0 12px; align-items: center; padding: 4px 0; }
.bars details { grid-column: 1 / -1; }
.bars summary { margin: 0; }
.figures { text-align: right; font-variant-numeric: tabular-nums; }
@media (max-width: 760px) {
  .bars li { grid-template-columns: 1fr; padding: 8px 0; }
  .figures { text-align: left; }
}
svg { display: block; width: 100%; }
svg text { fill: var(--faint); font-size: 11px; }
.legend { display: flex; flex-wrap: wrap; gap: 0 16px; }
.key::before { content: ""; display: inline-block; width: 11px; height: 11px; margin-right: 5px; border-radius: 2px; background: var(--mark); }
.key.advised::before, .key.requested::before { width: 0; height: 14px; border-radius: 0; border-left: 2px solid var(--mark); background: none; vertical-align: -2px; }
.key.requested::before { border-left-style: dotted; }
.used { --mark: var(--used); } .spare { --mark: var(--spare); }
.saved { --mark: var(--saved); } .added { --mark: var(--added); }
.advised, .requested { --mark: var(--ink); }
rect { fill: var(--mark); }
line { stroke: var(--mark, var(--line)); stroke-width: 2; }
line.requested { stroke-dasharray: 2 3; }
`;
