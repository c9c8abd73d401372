// `npm run reference`
import { writeFileSync } from "node:fs";
import { REFERENCE_PATH, referencePage } from "./page.js";
import { SCHEDULING_PATH, schedulingPage } from "./wait-reasons.js";

writeFileSync(REFERENCE_PATH, await referencePage());
writeFileSync(SCHEDULING_PATH, await schedulingPage());
