export const setInterval = (...args) => globalThis.setInterval(...args);
export const clearInterval = (timer) => globalThis.clearInterval(timer);
