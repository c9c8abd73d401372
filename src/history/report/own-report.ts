import { closeSync, openSync, readSync } from "node:fs";

/** It is how snug knows a report of any release for its own, so it may never change. */
export const REPORT_TITLE = "Memory advice from snug";
const HEAD_BYTES = 1024;

export function isOwnReport(path: string): boolean {
  const head = Buffer.alloc(HEAD_BYTES);
  const file = openSync(path, "r");
  try {
    readSync(file, head);
  } finally {
    closeSync(file);
  }
  return head.indexOf("<!doctype html>") === 0 && head.includes(`<title>${REPORT_TITLE}</title>`);
}
