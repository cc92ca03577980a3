export interface TraceOptions {
  /** The most room that traces may take, in MiB. 16 by default; 0 records nothing. */
  readonly traceMib?: number;
  /** Also keep each call's messages and the text of its error, which hold keys and property values. */
  readonly traceValues?: boolean;
}
