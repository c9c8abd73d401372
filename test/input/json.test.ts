import { expect, test } from "vitest";
import { checkJsonSize } from "../../src/input/json.js";

const LIMITS = { containers: 4, entries: 3, values: 8 };

test.each([
  ["objects and arrays", "[[[[1]]]]", "[[[[[1]]]]]"],
  ["entries in one object or array", "[1,[1,2,3],3]", "[1,[1,2,3],3,4]"],
  ["entries in one object or array", '{"a":1,"b":2,"c":3}', '{"a":1,"b":2,"c":3,"d":4}'],
  ["values", "[[1,2,3],[1,2,3]]", "[[1,2,3],[1,2,3],3]"],
])("takes %s up to the limit", (what, atLimit, pastLimit) => {
  expect(() => checkJsonSize(atLimit, LIMITS)).not.toThrow();
  expect(() => checkJsonSize(pastLimit, LIMITS)).toThrow(`has more ${what} than the limit`);
});

test("counts keys with objects and arrays as parts", () => {
  expect(() => checkJsonSize('{"a":[1,2],"b":":"}', { parts: 4 })).not.toThrow();
  expect(() => checkJsonSize('{"a":[1,2],"b":[]}', { parts: 4 })).toThrow("arrays and keys");
});

test("counts nothing inside a string, and goes on after it", () => {
  const texts = ['",,,,[[[[[', "{{{{{,,,,\\", "]"];
  expect(() => checkJsonSize(JSON.stringify(texts), LIMITS)).not.toThrow();
  expect(() => checkJsonSize(JSON.stringify([...texts, 4]), LIMITS)).toThrow("entries");
});
