import axe from "axe-core";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";

export type OpenTab = (url: string, options?: BrowserContextOptions) => Promise<Tab>;

/** A page in a profile of its own. A script error, a policy breach or an outside request fails. */
export class Tab {
  private constructor(
    readonly page: Page,
    private readonly origin: string,
  ) {}

  static async open(browser: Browser, url: string, options?: BrowserContextOptions) {
    const context = await browser.newContext(options);
    // The browser waits as long as the system tier's polls do.
    context.setDefaultTimeout(120_000);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /policy|trusted/i.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => {
      if (!/^(file:|http:\/\/(127\.0\.0\.1|localhost):)/.test(request.url()))
        faults.push(request.url());
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return new Tab(page, new URL(url).origin);
  }

  get main() {
    return this.page.getByRole("main");
  }

  card(name: string) {
    return this.page.getByRole("region", { name });
  }

  link(name: string) {
    return this.page.getByRole("link", { name, exact: true }).first();
  }

  button(name: string) {
    return this.page.getByRole("button", { name, exact: true });
  }

  async visit(address: string) {
    await this.page.goto(`${this.origin}/#/${address}`);
  }

  /** Waits for the page with this title, since the one before it may have buttons of the same names. */
  async reaches(title: string) {
    await this.page.getByRole("heading", { level: 1, name: title }).waitFor();
  }

  /** The text of all that is wider than its place, the whole page included. */
  async clipped() {
    return this.page
      .locator("html, .scroller, td, td *")
      .evaluateAll((all) =>
        all
          .filter((one) => one.textContent && one.scrollWidth > one.clientWidth)
          .map((one) => one.textContent),
      );
  }

  /** Waits until the text is there. */
  async shows(text: string | RegExp, within: Locator = this.main) {
    await expect.poll(async () => (await within.allInnerTexts()).join()).toMatch(text);
  }

  /** What the automated accessibility check objects to, however slightly. */
  async violations() {
    if (await this.page.evaluate("typeof axe === 'undefined'"))
      await this.page.evaluate(axe.source);
    // Every rule runs. Describing and sending all that passed would take longer than that.
    const violations = await this.page.evaluate<axe.Result[]>(
      "axe.run({ resultTypes: ['violations'] }).then((results) => results.violations)",
    );
    return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
  }
}
