import { Argument, type Command } from "commander";
import { addExamples } from "../../shell/flags.js";
import { print } from "../../shell/output/print.js";
import { COMMANDS } from "../command-table.js";
import { bashScript } from "../completions/bash.js";
import { fishScript } from "../completions/fish.js";
import { outline } from "../completions/outline.js";
import { zshScript } from "../completions/zsh.js";

const SCRIPTS = { bash: bashScript, zsh: zshScript, fish: fishScript };

export function define(command: Command): void {
  command
    .description("Print a script that completes snug's commands and options in a shell.")
    .addArgument(new Argument("<SHELL>", "which shell").choices(Object.keys(SCRIPTS)));
  addExamples(
    command,
    "source <(snug completions bash)    # in ~/.bashrc",
    "source <(snug completions zsh)     # in ~/.zshrc, after compinit",
    "snug completions fish > ~/.config/fish/completions/snug.fish",
  );
  command.action(async (shell: keyof typeof SCRIPTS) => {
    print(SCRIPTS[shell](await outline(COMMANDS)));
  });
}
