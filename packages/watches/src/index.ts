export type * from "./watch.ts";
