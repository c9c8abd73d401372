import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** The whole browser draws its own toolbar for every profile, which takes a second of CPU. */
const FIND = "command -v chromium-headless-shell || command -v chromium";

/** The Chromium on the PATH, kept from calling home. */
export function launchChromium() {
  return chromium.launch({
    executablePath: execFileSync("sh", ["-c", FIND], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"],
  });
}
