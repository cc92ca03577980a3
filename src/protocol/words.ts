/** `1 read`, `1,001 reads`. */
export function counted(count: number, singular: string, plural = `${singular}s`): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? singular : plural}`;
}

export const countedEntities = (count: number): string => counted(count, "entity", "entities");

/** Always with a point or an exponent, since 4.0 does not equal 4. */
export function showDouble(value: number): string {
  return Object.is(value, -0) ? "-0.0" : String(value).replace(/^-?\d+$/, "$&.0");
}
