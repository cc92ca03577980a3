// Checks of single flag values. Commander puts the flag and the value in front of each message.
import { InvalidArgumentError, Option } from "commander";

/** A flag whose value may not be empty, which is what an unset shell variable gives. */
export function textOption(flags: string, description?: string): Option {
  return new Option(flags, description).argParser((value: string) => {
    if (value === "") throw new InvalidArgumentError("It is empty.");
    return value;
  });
}

/** A flag that takes one of a few words, in either case. */
export function choiceOption(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).argParser((value: string) => {
    if (!choices.includes(value.toLowerCase())) throw new InvalidArgumentError(`Choose from ${choices.join(", ")}.`);
    return value.toLowerCase();
  });
}

/** A flag that takes a number. The engine knows its range. */
export function numberOption(flags: string, description: string): Option {
  return new Option(flags, description).argParser((value: string) => {
    if (value.trim() === "" || Number.isNaN(Number(value))) throw new InvalidArgumentError("Give a number.");
    return Number(value);
  });
}

export function parsePort(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) > 65535) throw new InvalidArgumentError("Give a number from 0 to 65535.");
  return Number(value);
}
