import type { NoteProblem } from "../problem.ts";
import type { Environment } from "../watch.ts";

/** What resolving one watch may look at. */
export interface Context {
  env: Environment;
  cwd: string;
  report: NoteProblem;
}
