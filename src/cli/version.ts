/** The build puts the package's version here. */
declare const PACKAGE_VERSION: string;

export const VERSION = PACKAGE_VERSION;
