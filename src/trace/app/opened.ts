/** Whether this process has opened a database of the model library, whose runs may then be under way at any time. */
export const library = { hasOpened: false };
