import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { connect, createServer as createTcpServer, type AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { appears } from "../../server/support.js";
import { Home } from "../../support/home.js";
import { lastingLinkOf, linkOf } from "../support.js";
import type { OpenTab } from "../tab.js";

async function otherSite(port: number, listener: RequestListener) {
  const site = createServer(listener).listen(port, "127.0.0.1");
  onTestFinished(() => site.close().closeAllConnections());
  await once(site, "listening");
  return (site.address() as AddressInfo).port;
}

/** What `ssh -L` does. */
async function tunnelTo(port: number) {
  const tunnel = createTcpServer((near) => {
    const far = connect(port, "127.0.0.1").on("error", () => near.destroy());
    near.on("error", () => far.destroy());
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void tunnel.close());
  await once(tunnel, "listening");
  return (tunnel.address() as AddressInfo).port;
}

export function connecting(open: OpenTab) {
  test("the browser is opened on a private file, and the key leaves the address", async () => {
    const home = await Home.withServer();
    const BROWSER = home.write(
      "browser",
      '#!/bin/sh\nprintf %s "$*" >a.new; mv a.new args\n',
      0o755,
    );
    const url = (await home.ok(["ui"], { env: { BROWSER } })).trim();
    await appears(home, "args");
    const file = readFileSync(home.path("args"), "utf8");
    expect(file).toBe(`${home.env.SNUG_HOME}/dashboard.html`);
    expect(statSync(file).mode & 0o777).toBe(0o600);

    const tab = await open(`file://${file}`);
    await tab.page.waitForURL(url.replace(/key=.*/, "/"));
    await tab.shows("Jobs that waste most");
  });

  test("it works through a tunnel, says when the server is away, and comes back", async () => {
    const home = await Home.withServer();
    const { port, key } = await lastingLinkOf(home);
    const tab = await open(`http://localhost:${await tunnelTo(port)}/#key=${key}`);
    await tab.link("Runs").click();
    await tab.shows("No runs yet");
    await home.ok(["server", "stop"]);
    await tab.shows(/The server is away[^]*No runs yet/, tab.page.locator("body"));

    await home.submit("--job", "after-restart", "--", "true");
    await tab.shows("after-restart");
    await expect.poll(() => tab.page.getByRole("alert").count()).toBe(0);
  });

  test("eight windows follow and cancel a run, and a page says when the dashboard is closed", async () => {
    const home = await Home.withServer();
    await home.submit("-c", "echo begun; sleep 600");
    const { url, origin } = await linkOf(home);
    const tab = await open(url);
    await tab.shows("Jobs that waste most");
    const windows = [tab.page];
    while (windows.length < 8) windows.push(await tab.page.context().newPage());
    const allShow = (text: string | RegExp) =>
      Promise.all(windows.map((window) => tab.shows(text, window.getByRole("main"))));
    await Promise.all(windows.map((window) => window.goto(`${origin}/#/runs/1`)));
    await allShow("\nbegun\n");
    for (const window of windows) expect(await window.evaluate("document.hidden")).toBe(false);
    tab.page.once("dialog", (question) => question.accept());
    await tab.button("Cancel").click();
    await allShow(/Attempt 1\s+cancelled/);

    await Promise.all(windows.splice(1).map((window) => window.close()));
    await home.ok(["ui", "--close"]);
    await tab.shows(/This dashboard was closed[^]*snug ui/);
    await tab.page.waitForEvent("requestfailed");
    await tab.page.waitForEvent("requestfailed");
    expect(await tab.page.locator("body").innerText()).not.toMatch(/away/i);
  });

  test("a page gives its key to nothing else that takes the port", async () => {
    const home = await Home.withServer();
    const { url, port, key } = await lastingLinkOf(home);
    const tab = await open(url);
    await tab.shows("Jobs that waste most");
    await home.ok(["server", "stop"]);
    await tab.shows("The server is away", tab.page.getByRole("alert"));
    const heard: string[] = [];
    await otherSite(port, (incoming, outgoing) => {
      heard.push(JSON.stringify([incoming.url, incoming.headers]));
      outgoing.end("{}");
    });
    await tab.shows("This dashboard is private");
    expect(heard.join()).toContain("/proof/");
    expect(heard.join()).not.toContain(key);
    expect((await linkOf(home)).key).not.toBe(key);
  });

  test("a browser without a link, and a page of another origin, get nothing", async () => {
    const home = await Home.withServer();
    const id = await home.submit("--", "sleep", "80");
    const { url, origin, bearer } = await linkOf(home);
    const tab = await open(origin);
    await tab.shows(/private[^]*snug ui/);
    await tab.page.goto(url);
    await tab.shows("Jobs that waste most");

    const other = await tab.page.context().newPage();
    await other.goto(`http://127.0.0.1:${await otherSite(0, (_, outgoing) => outgoing.end("hi"))}`);
    const body = JSON.stringify({ runs: [id] });
    const outcomes = await other.evaluate(
      ({ origin, headers, body }) =>
        Promise.allSettled([
          fetch(`${origin}/v1/overview`, { headers }),
          fetch(`${origin}/v1/cancel`, { method: "POST", headers, body }),
          fetch(`${origin}/v1/cancel`, { method: "POST", mode: "no-cors", body }),
        ]).then((all) => all.map(({ status }) => status)),
      { origin, headers: bearer, body },
    );
    expect(outcomes).toEqual(["rejected", "rejected", "rejected"]);
    expect((await home.show(id)).state).toBe("running");
  });
}
