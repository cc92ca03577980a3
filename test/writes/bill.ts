/** The bill in a reply's header, as `{ classic: { reads: 2 }, current: { reads: 1 } }`. Zeros are left out. */
export function billOf({ metadata }) {
  const tables = metadata["kindred-billing"].split(", ").map((item) => {
    const [table, ...counts] = item.split(";");
    const charged = counts.map((count) => count.split("=")).filter(([, n]) => n !== "0");
    return [table, Object.fromEntries(charged.map(([operation, n]) => [operation, Number(n)]))];
  });
  return Object.fromEntries(tables);
}
