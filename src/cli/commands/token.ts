import type { Command } from "commander";
import { TOKEN_ROLES, type NewToken } from "../../api/access.js";
import { choice } from "../../config/kinds.js";
import { connect } from "../../shell/connect.js";
import { addExamples, parseFlag } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { tableLines, titled } from "../../shell/output/table.js";
import { timeText } from "../text/time.js";

const COLUMNS = titled("ID", "NAME", "ROLE", "CREATED", "REVOKED");

export function define(command: Command): void {
  command.description("Make, list and revoke the tokens that let others reach this server.");
  addExamples(command, "snug token create --role worker");

  addExamples(command.command("create"), "snug token create --role submit --name ci")
    .description("Print a new token. It is stored hashed, so it cannot be shown again.")
    .summary("print a new token")
    .requiredOption("--role <ROLE>", "worker, submit or read")
    .option("--name <NAME>", "a name to know it by")
    .option("--json", "print JSON")
    .action(createToken);

  addExamples(command.command("ls"), "snug token ls")
    .description("List the tokens.")
    .summary("list them")
    .option("--json", "print JSON")
    .action(listTokens);

  addExamples(command.command("revoke"), "snug token revoke ci")
    .description("Refuse a token from now on, and end the calls that use it.")
    .summary("refuse one from now on")
    .argument("<TOKEN>", "its id, its name or the token itself")
    .option("--json", "print JSON")
    .action(revokeToken);
}

async function createToken(options: {
  role: string;
  name?: string;
  json?: boolean;
}): Promise<void> {
  const role = parseFlag("--role", choice(...TOKEN_ROLES), options.role);
  const client = connect();
  const created = await client.createToken({ role, name: options.name });
  const { addresses } = await client.status();
  if (options.json) printJson(created);
  else printLines([created.token]);
  say(usage(created, addresses));
}

function usage({ role, token }: NewToken, addresses: string[]): string {
  if (addresses.length === 0) {
    return "this server listens on no port; stop it, and run snug server start --listen HOST:PORT";
  }
  const list = addresses.join(",");
  const servers = /[#[]/.test(list) ? `'${list}'` : list;
  if (role === "worker")
    return `join a machine with: snug worker --server ${servers} --token ${token}`;
  return `use it with: export SNUG_SERVER=${servers} SNUG_TOKEN=${token}`;
}

async function listTokens(options: { json?: boolean }): Promise<void> {
  const tokens = await connect().tokens();
  if (options.json) return printJson(tokens);
  if (tokens.length === 0) return say("there are no tokens; make one with snug token create");
  const rows = tokens.map((token) => [
    token.id,
    token.name ?? "-",
    token.role,
    timeText(token.created_at),
    token.revoked_at === null ? "-" : timeText(token.revoked_at),
  ]);
  printLines(tableLines(COLUMNS, rows));
}

async function revokeToken(which: string, options: { json?: boolean }): Promise<void> {
  const token = await connect().revokeToken(which);
  if (options.json) printJson(token);
  else say(`revoked the ${token.role} token ${token.id}`);
}
