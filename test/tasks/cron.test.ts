import { expect, test } from "vitest";
import { startServer } from "../../src/server/index.js";
import { parseSchedule } from "../../src/tasks/cron/schedule.js";
import { Zone } from "../../src/tasks/cron/zone.js";
import { openDb } from "../support/db.js";
import { eventually, fileOf, openQueues, queuesAt, startHandler, stoppedClock } from "./support.js";

test.each([
  ["every 5 minutes", "UTC", "2030-01-01T00:03", "01-01T00:05 01-01T00:10"],
  ["Every  12 HOURS", "UTC", "2030-01-01T00:00", "01-01T12:00 01-02T00:00"],
  ["every 2 hours synchronized", "Asia/Kolkata", "2030-01-01T00:00", "01-01T00:30 01-01T02:30"],
  ["every 45 mins from 10:00 to 11:30", "UTC", "2030-01-01T10:00", "01-01T10:45 01-01T11:30 01-02T10:00"],
  ["every 2 hours from 22:00 to 02:00", "UTC", "2030-01-01T00:30", "01-01T02:00 01-01T22:00 01-02T00:00"],
  ["every day 9:00", "Asia/Tokyo", "2030-01-01T00:00", "01-02T00:00 01-03T00:00"],
  ["every monday", "UTC", "2030-01-01T00:00", "01-07T00:00 01-14T00:00"],
  ["every mon, friday 17:30", "UTC", "2030-01-01T00:00", "01-04T17:30 01-07T17:30"],
  ["2nd,third wed of march 17:00", "UTC", "2030-01-01T00:00", "03-13T17:00 03-20T17:00"],
  ["5th thursday of month 09:00", "UTC", "2030-01-01T00:00", "01-31T09:00 05-30T09:00"],
  ["1 of jan,april 00:00", "UTC", "2030-01-01T00:00", "04-01T00:00 01-01T00:00"],
  ["15,31 of month 08:00", "UTC", "2030-01-20T00:00", "01-31T08:00 02-15T08:00 03-15T08:00"],
  // Clocks go forward on 10 March, so that 02:30 never comes, and back on 3 November, so that 01:30 comes twice.
  ["every day 02:30", "America/New_York", "2030-03-09T00:00", "03-09T07:30 03-10T07:30 03-11T06:30"],
  ["every day 01:30", "America/New_York", "2030-11-02T00:00", "11-02T05:30 11-03T05:30 11-04T06:30"],
  ["every 1 hours synchronized", "America/New_York", "2030-11-03T04:30", "11-03T05:00 11-03T06:00 11-03T07:00"],
  ["every day 12:00", "Australia/Lord_Howe", "2030-04-06T00:00", "04-06T01:00 04-07T01:30"],
])("%s in %s, after %s", (text, zone, after, expected) => {
  const schedule = parseSchedule(text, new Zone(zone));
  let time = Date.parse(`${after}Z`);
  const runs = expected.split(" ").map(() => new Date((time = schedule(time))).toISOString().slice(5, 16));
  expect(runs.join(" ")).toBe(expected);
});

test.each([
  "*/5 * * * *",
  "every 0 minutes",
  "every 30 seconds",
  "every 2 days",
  "every 7 minutes synchronized",
  "every day 24:00",
  "every funday 09:00",
  "6th monday of month 09:00",
  "30 of february 09:00",
  "0 of month 09:00",
  "every 5 minutes from 10:00",
])("%s is not a schedule", (text) => {
  expect(parseSchedule(text, new Zone("UTC"))).toBeUndefined();
});

const job = (...lines) => `cron:\n- ${lines.join("\n  ")}\n`;

test.each([
  [job("url: /a", "schedule: now and then"), ':3: "schedule" is "now and then"; expected a schedule such as'],
  [job("url: /a"), ':2: "schedule" is missing'],
  [job("url: /a", "schedule: every 1 hours", "timezone: Mars/Base"), ':4: "timezone" is "Mars/Base"'],
  [job("url: http://localhost/a", "schedule: every 1 hours"), ':2: "url" is'],
  [job("url: /a", "schedule: every 1 hours"), ":2: There is nowhere to send"],
])("mistake %# is refused by line", async (content, message) => {
  await expect(startServer({ cronFile: fileOf("cron.yaml", content) })).rejects.toThrow(`cron.yaml${message}`);
});

test("a run is a GET with App Engine's headers, and is not retried", async () => {
  const clock = stoppedClock();
  const cronFile = fileOf("cron.yaml", job("url: /report?full=1", "schedule: every day 09:00", "description: sums"));
  const { handler, hostPort } = await openQueues({ clock, cronFile, project: "shop", answer: () => 500 });
  clock.advance(3 * 86_400);
  expect(await handler.received(1)).toMatchObject([
    {
      method: "GET",
      url: "/report?full=1",
      headers: { "x-appengine-cron": "true", "x-appengine-queuename": "__cron" },
    },
  ]);
  await eventually(async () =>
    expect(await queuesAt(hostPort, "shop").tasks("__cron")).toMatchObject([
      { scheduleTime: "2030-01-03T09:00:00Z", responseCount: 1 },
    ]),
  );
});

test("a restart neither loses a run nor repeats one", async () => {
  const clock = stoppedClock();
  const handler = await startHandler();
  const cronFile = fileOf(
    "cron.xml",
    "<cronentries><cron><url>/a</url><schedule>every 5 mins</schedule></cron></cronentries>",
  );
  const options = { clock, cronFile, taskTarget: handler.url };
  const first = await openDb({ ...options, store: "disk" });
  clock.advance(300);
  await handler.received(1);
  await first.server.close();
  for (const [seconds, runs] of [
    [1, 1],
    [300, 2],
  ]) {
    clock.advance(seconds);
    const { server } = await openDb({ ...options, store: first.store });
    await handler.received(runs);
    await server.close();
  }
  expect(handler.requests.map(({ headers }) => headers["x-appengine-tasketa"] % 3600)).toEqual([300, 600]);
});
