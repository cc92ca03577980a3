export interface TransferOptions {
  /** An export whose entities the server starts with. */
  readonly importData?: string;
  /** When the server stops, it exports all its data to a new folder in this one. */
  readonly exportOnExit?: string;
  /** The name of that new folder. By default the time. */
  readonly exportName?: string;
  /** The folder in which requests may export and import. Without it, they may not. */
  readonly transferDir?: string;
}
