import { html, raw } from "hono/html";
import { count, formatMib } from "../../core/units.js";
import type { JobAdvice } from "../advice/advise-job.js";
import { savedShare, someOf, warningLines, type Advice } from "../advice/advise.js";
import { cpusText, headline, hoursText, shareText, sizeText, timeText } from "../advice/figures.js";
import { REPORT_TITLE } from "./own-report.js";
import { barHours, hoursBar, peaksPlot, type Markup } from "./plots.js";
import { STYLE } from "./style.js";

const BARS = 15;
const PLOTS = 18;
const TABLE_ROWS = 2000;
/** Each colour or stroke means one thing throughout the page. */
const KEYS = {
  used: "Used",
  spare: "Headroom that the advice keeps",
  saved: "Saved by the advice",
  added: "Added by the advice",
  advised: "Advised",
  requested: "Requested",
};
type Key = keyof typeof KEYS;
const HEADINGS = [
  "Job",
  "Runs",
  "Requested",
  "Median peak",
  "Largest peak",
  "Advised",
  "CPUs",
  "Time limit",
  "Wasted GiB-h",
  "Saved GiB-h",
  "Retries GiB-h",
];

/** One page that needs no other file, no network and no script. */
export async function reportHtml(advice: Advice, paths: readonly string[]): Promise<string> {
  const page = await html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta
          http-equiv="Content-Security-Policy"
          content="default-src 'none'; style-src 'unsafe-inline'"
        />
        <title>${REPORT_TITLE}</title>
        <style>
          ${raw(STYLE)}
        </style>
      </head>
      <body>
        <main>
          <h1>Memory advice</h1>
          <p class="faint">By snug, from ${someOf(paths)}</p>
          <p>${headline(advice)}</p>
          ${tiles(advice)} ${bars(advice.jobs)} ${plots(advice.jobs)} ${table(advice.jobs)}
          ${remarks(advice)}
        </main>
      </body>
    </html>`;
  return `${page.toString()}\n`;
}

function tiles({ total }: Advice): Markup {
  const tile = (title: string, hours: number | null, kind = ""): Markup =>
    html`<div class="card">
      <dt>${title}</dt>
      <dd class="${kind}">
        ${hoursText(hours)} <small>${hours === null ? "unknown" : "GiB-h"}</small>
      </dd>
    </div>`;
  const share = savedShare(total);
  const saving = share === null ? "Saving" : `Saving, ${shareText(share)} of the request`;
  return html`<dl class="tiles">
    ${tile("Requested", total.requestedGibHours)} ${tile("Used", total.usedGibHours)}
    ${tile("Wasted", total.wastedGibHours)}
    ${tile(saving, total.savedGibHours, share === null ? "" : share < 0 ? "added" : "saved")}
  </dl>`;
}

function bars(jobs: readonly JobAdvice[]): Markup {
  const shown = jobs.slice(0, BARS).filter((job) => barHours(job) > 0);
  if (shown.length === 0) return html``;
  const longestHours = Math.max(...shown.map(barHours));
  const rows = shown.map(
    (job) =>
      html`<li>
        <div>${jobName(job)}</div>
        ${hoursBar(job, longestHours)}
        <div class="figures">${barFigures(job)}</div>
        ${foldedWarnings(job)}
      </li>`,
  );
  const keys: Key[] = ["used"];
  if (shown.some((job) => job.requestedGibHours !== null)) keys.push("spare", "saved");
  if (shown.some((job) => (job.savedGibHours ?? 0) < 0)) keys.push("added");
  return html`<h2>Where the memory goes${firstOf(BARS, jobs)}</h2>
    <p class="faint">A GiB-h is 1 GB of memory held for an hour.</p>
    ${legend(keys)}
    <ul class="card bars">
      ${rows}
    </ul>`;
}

function barFigures({ requestedGibHours, usedGibHours, savedGibHours }: JobAdvice): Markup {
  if (requestedGibHours === null) return html`${hoursText(usedGibHours)} GiB-h used`;
  const saving = savedGibHours ?? 0;
  const change = saving < 0 ? "added" : "saved";
  return html`${hoursText(requestedGibHours)} GiB-h requested,
    <b class="${change}">${hoursText(Math.abs(saving))} ${change}</b>`;
}

function legend(keys: readonly Key[]): Markup {
  return html`<p class="legend">
    ${keys.map((key) => html`<span class="key ${key}">${KEYS[key]}</span>`)}
  </p>`;
}

function warningTexts({ warnings }: JobAdvice): Markup[] {
  return warnings.map((warning) => html`<p class="alert">Warning: ${warning}</p>`);
}

/** Many jobs may share one long warning, which would crowd the plots out. */
function foldedWarnings(job: JobAdvice): Markup {
  if (job.warnings.length === 0) return html``;
  return html`<details>
    <summary class="alert">${count(job.warnings.length, "warning")}</summary>
    ${warningTexts(job)}
  </details>`;
}

function plots(jobs: readonly JobAdvice[]): Markup {
  const cards = jobs.slice(0, PLOTS).map((job) => {
    const requested =
      job.requestedBytes === null ? "" : `${sizeText(job.requestedBytes)} requested, `;
    return html`<div class="card">
      <h3>${jobName(job)}</h3>
      <p class="faint">
        ${count(job.runs, "run")}; ${requested}${formatMib(job.memoryMib)} advised
      </p>
      ${peaksPlot(job)} ${foldedWarnings(job)}
    </div>`;
  });
  return html`<h2>How high runs peak${firstOf(PLOTS, jobs)}</h2>
    <p class="faint">A column's height is the number of runs that peaked at that size.</p>
    ${legend(["used", "advised", "requested"])}
    <div class="plots">${cards}</div>`;
}

function table(jobs: readonly JobAdvice[]): Markup {
  const rows = jobs.slice(0, TABLE_ROWS).map((job) => {
    const figures = [
      job.runs,
      sizeText(job.requestedBytes),
      sizeText(job.medianPeakBytes),
      sizeText(job.maxPeakBytes),
      html`<b>${formatMib(job.memoryMib)}</b>`,
      cpusText(job.requestedCpus, job.cpus),
      timeText(job.requestedSeconds, job.timeSeconds),
      hoursText(job.wastedGibHours),
      hoursText(job.savedGibHours),
      hoursText(job.retryGibHours || null),
    ];
    const warnings = html`<tr class="warnings">
      <td colspan="${HEADINGS.length}">${warningTexts(job)}</td>
    </tr>`;
    return html`<tr>
        <td>${jobName(job)}</td>
        ${figures.map((figure) => html`<td>${figure}</td>`)}
      </tr>
      ${job.warnings.length > 0 ? warnings : ""}`;
  });
  return html`<h2>Every job${firstOf(TABLE_ROWS, jobs)}</h2>
    <p class="faint">
      The advice covers the largest recorded peak, with a margin. Under CPUs and the time limit, an
      arrow leads from the request to the advice. For settings to paste, run
      <code>snug advise --emit</code> with nextflow, snakemake, sbatch or toml.
    </p>
    <div class="card scroll" tabindex="0">
      <table>
        <tr>
          ${HEADINGS.map((heading) => html`<th scope="col">${heading}</th>`)}
        </tr>
        ${rows}
      </table>
    </div>`;
}

function remarks({ jobs, tally }: Advice): Markup {
  const skipped = tally.skipped.length > 0 ? [tally.skippedText()] : [];
  const lines = [...skipped, ...tally.notes, ...warningLines(jobs.slice(TABLE_ROWS))];
  if (lines.length === 0) return html``;
  return html`<h2>About the records</h2>
    <ul>
      ${lines.map((line) => html`<li>${line}</li>`)}
    </ul>`;
}

/** The workflows that a process is nested in recede, so that its own name stands out. */
function jobName({ job }: JobAdvice): Markup {
  const ownAt = job.lastIndexOf(":") + 1;
  const scope = html`<span class="scope" title="${job}"><bdi>${job.slice(0, ownAt)}</bdi></span>`;
  return html`${ownAt > 0 ? scope : ""}<bdi>${job.slice(ownAt)}</bdi>`;
}

function firstOf(limit: number, jobs: readonly JobAdvice[]): string {
  return jobs.length > limit ? ` (the first ${limit} of ${jobs.length} jobs)` : "";
}
