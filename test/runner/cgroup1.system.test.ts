import { describe } from "vitest";
import { needCgroup1, testCases } from "./modes.js";

describe.runIf(needCgroup1())("as root", () => testCases("cgroup1"));
