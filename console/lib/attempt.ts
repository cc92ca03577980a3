import { messageOf } from "./http.js";

/** What `work` gives, or else the message of what it throws. */
export function attempt<T>(work: () => T): { value: T; fault?: undefined } | { value?: undefined; fault: string } {
  try {
    return { value: work() };
  } catch (error) {
    return { fault: messageOf(error) };
  }
}
