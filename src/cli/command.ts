import { Command, type Option, type ParseOptionsResult } from "commander";
import { log } from "./output.js";

const LONG_FLAG = /^(--[\w-]+)(?:=(.*))?$/s;
const BOOLEAN = /^(true|false)$/i;

/** A command with one-line errors, which also reads flags as Google's tools spell them. */
export class KindredCommand extends Command {
  constructor(name?: string) {
    super(name);
    this.helpOption("-h, --help", "show this help");
    this.configureOutput({
      outputError: (text) =>
        log(
          text
            .replace(/^error: /, "")
            .trim()
            .replaceAll("\n", " "),
        ),
    });
  }

  override createCommand(name?: string): KindredCommand {
    return new KindredCommand(name);
  }

  addOptions(options: readonly Option[]): this {
    for (const option of options) this.addOption(option);
    return this;
  }

  /** Ends the help with command lines, each under what it does. */
  examples(purposes: Record<string, string>): this {
    const examples = Object.entries(purposes).map(([line, purpose]) => `  # ${purpose}\n  ${line}`);
    return this.addHelpText("after", `\nExamples:\n${examples.join("\n\n")}`);
  }

  override parseOptions(args: string[]): ParseOptionsResult {
    return super.parseOptions(this.commands.length > 0 ? args : this.#respell(args));
  }

  /** Turns `--index_file` into `--index-file`, and `--store_on_disk=False` into `--no-store-on-disk`. Values stay as they are. */
  #respell(args: readonly string[]): string[] {
    const find = (long: string): Option | undefined => this.options.find((option) => option.long === long);
    // The words of another program's command line begin at the first that is not a flag.
    const wrapsCommand = this.registeredArguments.some((argument) => argument.variadic);
    const rest = [...args];
    const spelled: string[] = [];
    while (rest[0] !== undefined && rest[0] !== "--" && (rest[0].startsWith("-") || !wrapsCommand)) {
      const [word = ""] = rest.splice(0, 1);
      const [, name = "", attached] = LONG_FLAG.exec(word) ?? [];
      const long = name.replaceAll("_", "-");
      const option = find(long);
      if (!option) {
        spelled.push(word);
      } else if (option.required) {
        spelled.push(long, ...(attached === undefined ? rest.splice(0, 1) : [attached]));
      } else {
        const value = attached ?? (!wrapsCommand && BOOLEAN.test(rest[0] ?? "") ? rest.shift() : undefined) ?? "true";
        if (!BOOLEAN.test(value)) this.error(`${name} takes true or false, not ${JSON.stringify(value)}.`);
        const opposite = find(option.negate ? long.replace("--no-", "--") : long.replace("--", "--no-"))?.long;
        const meant = value.toLowerCase() === "true" ? long : opposite;
        if (meant) spelled.push(meant);
      }
    }
    return [...spelled, ...rest];
  }
}
