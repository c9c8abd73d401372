import { expect, test } from "vitest";
import { hogPath } from "../../support/hog.js";
import { Home } from "../../support/home.js";
import { linkOf } from "../support.js";
import type { OpenTab } from "../tab.js";

export function steering(open: OpenTab) {
  test("a run is watched, read, cancelled and retried, and its job's card changes", async () => {
    const home = await Home.withServer();
    const tab = await open((await linkOf(home)).url);
    await tab.link("Runs").click();
    await tab.shows("No runs yet");

    const script = `echo "try $SNUG_ATTEMPT"; ${hogPath()} 40 80000 --until go; echo finished`;
    await home.submit("--job", "train", "-c", script);
    await tab.shows(/1\s+running\s+train/);
    await tab.link("train").click();
    await tab.shows("needs 1 successful run", tab.card("Resources"));

    await tab.link("run 1").click();
    await tab.shows("try 1", tab.card("Output of attempt 1"));
    await tab.page
      .getByRole("img", { name: /Memory over time: at most 4\d MB, with 1 GB/ })
      .waitFor();
    tab.page.once("dialog", (question) => question.accept());
    await tab.button("Cancel").click();
    await tab.shows(/Attempt 1\s+cancelled/);
    expect((await home.show(1)).state).toBe("cancelled");

    await tab.button("Retry").click();
    await tab.shows("try 2", tab.card("Output of attempt 2"));
    await tab.link("train").click();
    await tab.shows("learning", tab.card("Resources"));
    await tab.page.getByRole("img", { name: "Peak memory by run of 1 attempt" }).waitFor();
    home.write("go", "");
    await tab.shows(/applied[^]*from 1 run/, tab.card("Resources"));
    await tab.page.getByRole("img", { name: /memory by run of 2 attempts.*learned/ }).waitFor();

    await tab.visit("runs/1?attempt=1");
    await tab.shows("try 1", tab.card("Output of attempt 1"));
    await tab.page.getByRole("img", { name: "Memory over time" }).waitFor();
  });

  test("runs are filtered, searched and paged by keyboard, at lasting addresses", async () => {
    const home = await Home.withServer();
    const values = Array.from({ length: 60 }, (_, index) => `file-${index + 1}`);
    await home.snug([
      "map",
      "--job",
      "check",
      "--",
      "test",
      "{}",
      "!=",
      "file-7",
      ":::",
      ...values,
    ]);
    const tab = await open((await linkOf(home)).url);
    const ids = () => tab.page.locator("tbody td:first-child").allInnerTexts();
    await tab.shows("Jobs that waste most");
    await tab.page.keyboard.press("Tab");
    await tab.shows("Skip to content", tab.page.locator(":focus"));

    await tab.link("Runs").press("Enter");
    await expect.poll(ids).toHaveLength(50);
    await tab.page.keyboard.press("Tab");
    await tab.page.keyboard.type("TEST file-42\n");
    await expect.poll(ids).toEqual(["42"]);
    await tab.page.goBack();
    await tab.link("Older").press("Enter");
    await expect.poll(ids).toEqual(["10", "9", "8", "7", "6", "5", "4", "3", "2", "1"]);
    await tab.link("failed").press("Enter");
    await expect.poll(ids).toEqual(["7"]);

    const bookmarked = await tab.page.context().newPage();
    await bookmarked.goto(tab.page.url());
    await tab.shows(/7\s+b1\s+failed/, bookmarked.getByRole("table"));
    expect(tab.page.url()).toMatch(/\/#\/runs\?state=failed$/);
  });

  test("the pages, snug ls and snug capacity say that the server is paused", async () => {
    const home = await Home.withServer();
    const tab = await open((await linkOf(home)).url);
    await home.ok(["pause"]);
    await tab.shows("The server is paused");
    await home.ok(["submit", "--", "true"]);
    for (const page of ["Runs", "Plans"]) {
      await tab.visit(page.toLowerCase());
      await tab.shows(new RegExp(`^${page}[^]*The server is paused`));
    }
    expect((await home.snug(["ls"])).stderr).toContain("the server is paused");
    expect(await home.ok(["capacity", "--memory", "1M"])).toContain("is paused");
  });

  test("the card does not call memory applied that a script's --mem holds up", async () => {
    const home = await Home.withServer();
    await home.ok(["sbatch", "--wait", "--mem=1G", "-J", "count", "--wrap", hogPath() + " 20 200"]);
    expect(await home.ok(["jobs"])).toMatch(/at least 1 GB[^]*the declared 1 GB is far above/);
    const tab = await open((await linkOf(home)).url);
    await tab.visit("jobs");
    await tab.link("count").click();
    await tab.shows(/at least 1 GB memory[^]*with --memory auto/, tab.card("Resources"));
  });

  test("a read-only link offers no way to steer, and takes none from the owner", async () => {
    const home = await Home.withServer();
    await home.ok(["map", "--detach", "-j", "1", "--", "sleep", ":::", "80", "80"]);
    const [owner, reader] = [await linkOf(home), await linkOf(home, "--read-only")];
    const tab = await open(reader.url);
    const status = tab.page.getByRole("banner").getByRole("status");
    await tab.shows("read-only", status);
    await tab.page.reload();
    await home.ok(["cancel", "1"]);
    for (const address of ["runs/1", "runs/2", "batches/1", "runs"]) {
      await tab.visit(address);
      await tab.shows(address === "runs/2" ? "running" : "cancelled");
      expect(await tab.main.locator("button:not(:text('Search'))").count(), address).toBe(0);
    }

    await tab.page.goto(owner.url);
    await tab.shows(/^Live$/, status);
    await tab.page.goto(reader.url);
    await tab.shows("read-only", status);
    await tab.page.reload();
    await tab.shows(/^Live$/, status);
  });
}
