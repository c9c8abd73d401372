import { expect, test } from "vitest";
import { until } from "../../server/support.js";
import { Home } from "../../support/home.js";
import { linkOf } from "../support.js";
import type { OpenTab } from "../tab.js";

export function lists(open: OpenTab) {
  test("a map's runs are told apart, counted, found and retried, and go with gc", async () => {
    const home = await Home.withServer();
    const values = Array.from({ length: 120 }, (_, index) => `it's ${index + 1001}`);
    const padding = "--a-long-option=/that/all/of/these/runs/share ".repeat(3).trim().split(" ");
    const script = 'case $SNUG_ATTEMPT"$4" in 1*[02468]) exit 3; esac';
    const command = ["sh", "-c", script, "sh", ...padding, "{}", ...padding];
    await home.snug(["map", "--job", "check", "--", ...command, ":::", ...values]);
    const tab = await open((await linkOf(home)).url);
    const ids = () => tab.page.locator("tbody td:first-child").allInnerTexts();
    const search = async (text: string) => {
      await tab.page.getByRole("searchbox").fill(text);
      await tab.button("Search").click();
    };
    await tab.visit("runs");
    await tab.shows(/120 runs[^]*120\s+b1\s+failed \(3\)/);
    const commands = await tab.page.locator("td code").allInnerTexts();
    expect(commands.map((text) => /\d{4}/.exec(text)?.[0])).toEqual(
      values
        .slice(-50)
        .map((value) => value.slice(-4))
        .reverse(),
    );
    expect(await tab.clipped()).toEqual([]);

    await search(commands[3]!);
    await expect.poll(ids).toEqual(["117"]);
    expect(await tab.page.locator("td code").innerText()).toContain("1117");
    await search("11");
    await expect.poll(async () => (await ids()).slice(0, 2)).toEqual(["11", "120"]);

    await search("s 10");
    await tab.shows("99 runs");
    tab.page.once("dialog", (question) => question.accept());
    await tab.button("Retry 49 failed").click();
    await tab.shows("Retried 49 runs.");
    await home.snug(["wait", "b1"]);
    await tab.visit("runs?state=failed");
    await tab.shows("11 runs");

    await home.ok(["gc", "--older-than", "0s"]);
    await tab.shows("No run matches");
    await tab.visit("batches/1");
    await tab.shows(/120 of 120 ended[^]*Pruning has removed 120 runs/);
  });

  test("a batch and its runs are paused, resumed and given a priority", async () => {
    const home = await Home.withServer();
    const map = ["map", "--detach", "-j", "1", "--job", "steps", "-c", until("go{}")];
    await home.ok([...map, ":::", "1", "2", "3"]);
    home.write("go1", "");
    const tab = await open((await linkOf(home)).url);
    const setPriority = async (priority: string) => {
      await tab.page.getByRole("spinbutton", { name: "Priority" }).fill(priority);
      await tab.button("Set").click();
    };
    await tab.visit("runs");
    await tab.shows(/b1\s+steps\s+1 succeeded, 1 running, 1 waiting/, tab.card("Open batches"));
    await tab.link("b1").click();
    await tab.shows(/1 of 3 ended[^]*at most 1 run[^]*Next\s+3: /, tab.card("Progress"));
    await setPriority("7");
    await tab.shows("Set the priority of 1 run.");
    expect((await home.show(3)).priority).toBe(7);
    await tab.button("Pause").click();
    await tab.shows(/Paused 2 runs.[^]*3\s+held[^]*2\s+paused by hand/);
    expect(await tab.violations()).toEqual([]);

    await tab.link("run 3").click();
    await tab.reaches("Run 3");
    await setPriority("-2");
    await tab.shows(/Priority\s+-2/, tab.card("Submission"));
    await tab.button("Resume").dblclick();
    await tab.button("Pause").waitFor();
    expect((await home.show(3)).paused_by_hand).toBe(false);
    await tab.link("b1").click();
    await tab.button("Resume").click();
    await tab.shows("Resumed 1 run.");

    await tab.link("run 2").click();
    await tab.reaches("Run 2");
    await tab.button("Pause").click();
    await tab.shows(/paused by hand for .*; snug resume 2 lets it go on/);
    await tab.button("Resume").waitFor();
    expect(await home.show(2)).toMatchObject({ state: "running", paused_by_hand: true });
    await tab.link("b1").click();
    await tab.shows("1 of 3 ended");
    tab.page.once("dialog", (question) => question.accept());
    await tab.button("Cancel").click();
    await tab.shows(/3 of 3 ended[^]*1 succeeded, 2 cancelled/);
  });
}
