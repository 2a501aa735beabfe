import { createRequire, register } from "node:module";
import { pathToFileURL } from "node:url";

const JAVASCRIPT = /\.[cm]?js$/;

/**
 * Gives each handler of a thread its own copy of the project's modules, while packages are loaded once. TypeScript is
 * evaluated anew anyway; JavaScript and JSON go through Node's loaders, which keep one copy unless they are told.
 */
export class ModuleCopies {
  readonly #urls = new Set<string>();

  /** Makes the next import of these files evaluate them again. */
  renew(handler: number, projectFiles: string[]): void {
    const files = projectFiles.filter((file) => !file.endsWith(".node"));
    const { cache } = createRequire(import.meta.url);
    for (const file of files) delete cache[file];

    const urls = files.filter((file) => JAVASCRIPT.test(file)).map((file) => pathToFileURL(file).href);
    const isRepeated = urls.some((url) => this.#urls.has(url));
    for (const url of urls) this.#urls.add(url);
    // Node starts a thread for hooks, so there are none until they are needed.
    if (isRepeated) register(`data:text/javascript,${encodeURIComponent(writeHook(handler, [...this.#urls]))}`);
  }
}

/** A copy is told apart by its URL's query. It hands that on to what it imports, however much later. */
function writeHook(handler: number, urls: string[]): string {
  return `const urls = new Set(${JSON.stringify(urls)});
    export async function resolve(specifier, context, next) {
      const resolved = await next(specifier, context);
      const [url] = resolved.url.split("?watch=");
      if (!urls.has(url)) return resolved;
      const [parent, inherited] = (context.parentURL ?? "").split("?watch=");
      const copy = urls.has(parent) ? inherited : ${handler};
      return { ...resolved, url: copy ? url + "?watch=" + copy : url };
    }`;
}
