import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const MAX_FILES = 20_000;
const MAX_BYTES = 64 * 1024 * 1024;
/** Larger files are data. */
const MAX_FILE = 1024 * 1024;
const NEVER_RUN = /^(\..*|node_modules|__pycache__|site-packages|molecule|.*\.md)$/;
/** A schema may list a field that nothing uses. */
const SCHEMA = /^(kind: |\s*"kind": ")CustomResourceDefinition\b/m;

/**
 * Looks for one word in what a project's author wrote: roles, playbooks and templates. Of a collection it reads only the
 * roles and playbooks, since its plugins are a library. Each file is read once, however many watches ask.
 */
export class WordSearch {
  readonly #word: string;
  /** By real path. */
  readonly #answers = new Map<string, boolean>();
  #bytes = 0;

  constructor(word: string, scratchDir: string) {
    this.#word = word;
    this.#answers.set(realpathSync(scratchDir), false);
  }

  /** Also true where there is too much to read, since the word may be there. */
  isFoundIn(path: string): boolean {
    try {
      const real = realpathSync.native(path);
      const known = this.#answers.get(real);
      if (known !== undefined) return known;
      if (this.#answers.size > MAX_FILES || this.#bytes > MAX_BYTES) return true;
      // A link may lead back here.
      this.#answers.set(real, false);
      const answer = this.#search(path);
      this.#answers.set(real, answer);
      return answer;
    } catch {
      // What cannot be read cannot be run.
      return false;
    }
  }

  #search(path: string): boolean {
    const stats = statSync(path);
    if (stats.isDirectory()) {
      const isCollection = basename(dirname(dirname(path))) === "ansible_collections";
      const names = isCollection ? ["roles", "playbooks"] : readdirSync(path).filter((name) => !NEVER_RUN.test(name));
      return names.some((name) => this.isFoundIn(join(path, name)));
    }
    if (!stats.isFile() || stats.size > MAX_FILE) return false;
    this.#bytes += stats.size;
    const data = readFileSync(path);
    return data.includes(this.#word) && !SCHEMA.test(data.toString());
  }
}
