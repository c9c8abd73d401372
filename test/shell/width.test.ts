import stringWidth from "string-width";
import { expect, it } from "vitest";
import { widthOf } from "../../src/shell/output/width.js";

it("measures as string-width does, whether or not it needs its tables", () => {
  const characters = [0, 0x2000].flatMap((first) =>
    Array.from({ length: 0x500 }, (_, n) => String.fromCharCode(first + n)),
  );
  const texts = [...characters.map((one) => `1${one}${one}`), "日本語", "e\u0301", "©\ufe0f", "👩‍🔬"];
  expect(texts.filter((text) => widthOf(text) !== stringWidth(text))).toEqual([]);
});
