import { rm } from "node:fs/promises";
import { errorCode } from "../system/system-error.js";
import { ask } from "./ask.js";

/** Removes a folder, even if a build left parts of it read-only, as Go's module cache is. */
export async function removeTree(path: string): Promise<void> {
  const options = { recursive: true, force: true, maxRetries: 2 };
  try {
    await rm(path, options);
  } catch (error) {
    if (errorCode(error) !== "EACCES") throw error;
    await ask(["chmod", "-R", "u+rwX", path]);
    await rm(path, options);
  }
}
