/** `1 read`, `1,001 reads`. */
export function counted(count: number, singular: string, plural = `${singular}s`): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? singular : plural}`;
}

export const countedEntities = (count: number): string => counted(count, "entity", "entities");
