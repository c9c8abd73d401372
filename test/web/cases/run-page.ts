import { expect, test } from "vitest";
import { until } from "../../server/support.js";
import { hogPath } from "../../support/hog.js";
import { Home } from "../../support/home.js";
import { linkOf } from "../support.js";
import type { OpenTab } from "../tab.js";

export function runPage(open: OpenTab) {
  test("live output keeps the selection and the place, and a flood shows only its end", async () => {
    const home = await Home.withServer();
    const bar = "for n in $(seq 100); do printf '\\r%s%%' $n; done; echo";
    const steps = [`${bar}; seq 1990`, "seq 5001 5050", "seq 1000000"];
    await home.submit("-c", steps.map((step, at) => `${step}; ${until(`go${at}`)}`).join("; "));
    const tab = await open((await linkOf(home)).url);
    const [card, log] = [tab.card("Output"), tab.page.getByRole("group", { name: "Log" })];
    const view = () =>
      tab.page.evaluate(`[document.querySelector(".log").scrollTop, String(getSelection())]`);
    await tab.visit("runs/1");
    await tab.shows(/^100%\n1\n[^]*\n1990\n$/, log);
    await tab.page.evaluate(`{
      const log = document.querySelector(".log");
      getSelection().setBaseAndExtent(log.firstChild, 0, log.firstChild, 4);
      log.scrollTop = 40;
    }`);
    home.write("go0", "");
    await tab.shows(/^100%\n[^]*\n5050\n$/, log);
    expect(await view()).toEqual([40, "100%"]);
    home.write("go1", "");
    await tab.shows("More has been written", card);
    expect(await view()).toEqual([40, "100%"]);

    await tab.page.evaluate(
      `getSelection().empty(); document.querySelector(".log").scrollTop = 1e9`,
    );
    await tab.shows(/\n1000000\s+This is only the end. snug logs 1 --attempt 1 prints/, card);
    expect((await log.innerText()).trimEnd().split("\n")).toHaveLength(2000);

    // Drawing a burst holds up a load, as this jump of the page's clock does.
    await tab.page.evaluate(`{
      const [now, later, get] = [performance.now.bind(performance), setTimeout, fetch];
      let jumpMs = 0;
      performance.now = () => now() + jumpMs;
      window.fetch = (url, how) => (url.endsWith("/detail") && (jumpMs = 60000), get(url, how));
      window.longestMs = 0;
      window.setTimeout = (act, ms = 0) => ((longestMs = Math.max(longestMs, ms)), later(act, ms));
    }`);
    home.write("go2", "");
    await tab.shows(/Attempt 1\s+succeeded/);
    expect(await tab.page.evaluate("longestMs")).toBeLessThan(10_000);
  });

  test("a run's page explains growth and a signal, retries once, and claims no unread log", async () => {
    const home = await Home.withServer();
    await home.ok(["run", "--job", "grow", "--", hogPath(), "10", "200"]);
    await home.ok(["run", "--job", "grow", "--", hogPath(), "300", "200"]);
    const crash = `echo fine; echo boom >&2; [ $SNUG_ATTEMPT = 1 ] && kill -SEGV $$; ${until("go")}`;
    await home.ended(await home.submit("-c", crash));
    const tab = await open((await linkOf(home)).url);
    await tab.visit("runs/2");
    await tab.shows(/3\d\d MB, past a \d+ MB guess[^]*was only a guess, so it could grow/);

    await tab.visit("runs/3");
    await tab.shows(/failed \(SIGSEGV\)[^]*\nboom\n[^]*Exit status\s+139 \(SIGSEGV\)/);
    const asked: string[] = [];
    tab.page.on("request", (call) => call.method() === "POST" && asked.push(call.url()));
    await tab.button("Retry").dblclick();
    await tab.shows("fine", tab.card("Output of attempt 2"));
    expect(asked).toHaveLength(1);
    expect(await tab.page.getByRole("alert").count()).toBe(0);

    home.write("go", "");
    await tab.shows(/Attempt 2\s+succeeded/);
    await home.ok(["server", "stop"]);
    const notice = tab.page.getByRole("alert");
    await tab.shows("The server is away", notice);
    await tab.page.getByRole("link", { name: "stderr" }).click();
    await tab.shows(/5 B\s+This shows once the server is back.$/, tab.card("Output"));
    await tab.page.setViewportSize({ width: 375, height: 500 });
    await tab.page.evaluate("scrollTo(0, document.body.scrollHeight)");
    expect(await tab.page.evaluate("scrollY")).toBeGreaterThan(300);
    expect((await notice.boundingBox())!.y).toBe(8);
    expect(await tab.violations()).toEqual([]);
  });
}
