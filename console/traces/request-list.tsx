import { X } from "lucide-preact";
import type { VNode } from "preact";
import type { RequestSummary } from "../../src/trace/report.js";
import { counted, formatMs, formatNumber } from "../lib/format.js";
import { linkWith, navigate, usePlace } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { Badge, PageLinks, Table, Time } from "../ui/parts.js";
import { Loaded } from "../ui/states.js";
import { formatOperations, perMillion, usePriceTable } from "./prices.js";
import { fetchRequests } from "./trace-api.js";

const FILTERS = ["path", "call", "advised", "before"];
const COLUMNS = ["Request", "Advice", "When#", "Time#", "Calls#", "Billed#", "Cost of a million#"];

export function RequestList({ pollMs }: { pollMs: number | undefined }): VNode {
  const { params } = usePlace();
  const filters = new URLSearchParams([...params].filter(([name]) => FILTERS.includes(name)));
  const requested = useRequest(String(filters), (signal) => fetchRequests(filters, signal), { pollMs });
  const narrow = (name: string, value?: string): string => linkWith({ [name]: value, before: undefined });
  return (
    <section class="stack">
      <div class="row wrap">
        <h2>Recent requests</h2>
        {["path", "call"].map(
          (name) =>
            params.has(name) && (
              <a class="tag" href={narrow(name)}>
                {params.get(name)}
                <X role="img" aria-label="Remove the filter" />
              </a>
            ),
        )}
        <span class="spacer" />
        <label class="check">
          <input
            type="checkbox"
            checked={params.has("advised")}
            onChange={(event) => navigate(narrow("advised", event.currentTarget.checked ? "true" : undefined))}
          />
          Only with advice
        </label>
      </div>
      <Loaded from={{ ...requested, data: requested.data ?? requested.stale }}>
        {({ requests }) =>
          requests.length === 0 ? (
            <p class="card muted">No request that is still held matches.</p>
          ) : (
            <Table label="Recent requests" columns={COLUMNS}>
              {requests.map((request) => (
                <RequestRow key={request.id} request={request} />
              ))}
            </Table>
          )
        }
      </Loaded>
      <PageLinks parameter="before" next={requested.data?.next} />
    </section>
  );
}

function RequestRow({ request }: { request: RequestSummary }): VNode {
  const { id, label, status, errors, patterns, start, ms, calls } = request;
  const table = usePriceTable();
  return (
    <tr>
      <th scope="row" class="fill" title={label}>
        {status !== undefined && status >= 400 && <Badge tone="bad">{status}</Badge>}{" "}
        {errors > 0 && <Badge tone="bad">{counted(errors, "error")}</Badge>}{" "}
        <a href={linkWith({ request: id })}>{label}</a>
      </th>
      <td>
        {patterns.length > 0 && (
          <Badge tone="warning">
            {patterns.length > 1 ? "patterns" : "pattern"} {patterns.join(", ")}
          </Badge>
        )}
      </td>
      <td class="figure muted">
        <Time at={start} />
      </td>
      <td class="figure">{formatMs(ms)}</td>
      <td class="figure">{formatNumber(calls)}</td>
      <td class="figure">{formatOperations(request, table)}</td>
      <td class="figure">{perMillion(request, table)}</td>
    </tr>
  );
}
