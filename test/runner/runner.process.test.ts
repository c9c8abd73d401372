import { testCases } from "./modes.js";

testCases("watchdog");
