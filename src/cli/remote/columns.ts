// Aligned columns, measured as a terminal draws them.
import stringWidth from "string-width";

export type Cells = readonly string[];

export function widthsOf(rows: readonly Cells[]): number[] {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, i) => (widths[i] = Math.max(widths[i] ?? 0, stringWidth(cell))));
  return widths;
}

export function alignRow(row: Cells, widths: readonly number[]): string {
  const padded = row.map((cell, i) => cell + " ".repeat(widths[i]! - stringWidth(cell)));
  return padded.join("  ").trimEnd();
}

export function alignRows(rows: readonly Cells[]): string[] {
  const widths = widthsOf(rows);
  return rows.map((row) => alignRow(row, widths));
}
