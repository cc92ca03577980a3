import type { Option } from "commander";
import { setLogFormat } from "../output.js";
import { choiceOption, numberOption } from "./parsers.js";

export function operationOptions(): Option[] {
  const format = choiceOption("--log-format <FORMAT>", "text (default), or json for one object a line", [
    "text",
    "json",
  ]);
  const choose = format.parseArg!;
  return [
    numberOption("--max-connections <N>", "how many connections may be open (default: 20000)"),
    numberOption("--max-calls <N>", "how many calls may be in flight (default: 20000)"),
    numberOption("--max-request-mib <MIB>", "the largest request, if less than Datastore's 10"),
    numberOption(
      "--max-inflight-mib <MIB>",
      "how much the requests in flight may hold, and the replies (default: 512)",
    ),
    numberOption("--drain-seconds <SECS>", "when stopping, first serve this long while not ready (default: 0)"),
    // It takes effect at once, so that a mistake in a later flag is logged in this format too.
    format.argParser((value: string) => setLogFormat(choose(value, ""))),
  ];
}
