import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe } from "vitest";
import { needProgram } from "../support/needs.js";
import { connecting } from "./cases/connecting.js";
import { lists } from "./cases/lists.js";
import { reading } from "./cases/reading.js";
import { runPage } from "./cases/run-page.js";
import { steering } from "./cases/steering.js";
import { launchChromium } from "./chromium.js";
import { Tab, type OpenTab } from "./tab.js";

describe.runIf(needProgram("chromium", "chromium"))("the dashboard in Chromium", () => {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser.close());

  const open: OpenTab = (url, options) => Tab.open(browser, url, options);
  steering(open);
  runPage(open);
  lists(open);
  reading(open);
  connecting(open);
});
