import { Option } from "commander";
import { numberOption } from "./parsers.js";

export function traceOptions(): Option[] {
  return [
    numberOption("--trace-mib <MIB>", "the most room that traces may take; 0 records nothing (default: 16)"),
    new Option("--trace-values", "keep keys, property values and error texts in the traces"),
  ];
}
