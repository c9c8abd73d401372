// Takes the place of `eb` when snug asks about recipes. It gives the answer that a real EasyBuild
// gave to the same question, or asks the real one, and in the mode `record` keeps its answer.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const [mode, file, root, ...args] = process.argv.slice(2);
const exchange = dirname(args.at(-1).replace("--hooks=", ""));
const answerFile = join(exchange, "answer.json");
const read = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : null);
const replaced = (value, ...pairs) =>
  JSON.parse(pairs.reduce((text, pair) => text.replaceAll(...pair), JSON.stringify(value)));
const places = [
  [exchange, "$EXCHANGE"],
  [root, "$ROOT"],
];

const question = replaced({ args, ...read(join(exchange, "question.json")) }, ...places);
const isAsked = (entry) => JSON.stringify(entry.question) === JSON.stringify(question);
const recorded = read(file) ?? [];

if (mode !== "recorded") {
  const { stderr } = spawnSync("eb", args, { encoding: "utf8" });
  process.stderr.write(stderr);
  const heard = { answer: read(answerFile), complaint: /^ERROR.*/m.exec(stderr)?.[0] ?? "" };
  const entries = [
    ...recorded.filter((entry) => !isAsked(entry)),
    { question, ...replaced(heard, ...places) },
  ];
  if (mode === "record") writeFileSync(file, `${JSON.stringify(entries, null, 2)}\n`);
} else {
  const entry = recorded.find(isAsked) ?? { complaint: "ERROR: that question is not recorded" };
  const { answer, complaint } = replaced(entry, ...places.map((pair) => pair.toReversed()));
  if (answer) writeFileSync(answerFile, JSON.stringify(answer));
  process.stderr.write(complaint);
}
