export const setInterval = (...args) => globalThis.setInterval(...args);
export const clearInterval = (timer) => globalThis.clearInterval(timer);
export const setTimeout = (...args) => globalThis.setTimeout(...args);
export const clearTimeout = (timer) => globalThis.clearTimeout(timer);
export const { setImmediate } = globalThis;
