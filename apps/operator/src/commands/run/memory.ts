import { setFlagsFromString } from "node:v8";

/** Trades a little CPU for a smaller peak. It must be called before the HTTP client is loaded. */
export function economizeMemory(): void {
  // On a large node V8 lets the heap grow fourfold between collections, whatever the container's limit.
  setFlagsFromString("--heap-growing-percent=30");
  // Optimising the client's WebAssembly parser takes more memory than all the rest of a start.
  setFlagsFromString("--no-wasm-tier-up");
  setFlagsFromString("--no-wasm-dynamic-tiering");
}
