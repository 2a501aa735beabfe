export * from "./api/index.ts";
export { handlerRunner as default } from "./plugin.ts";
