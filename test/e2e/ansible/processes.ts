import { existsSync, readFileSync } from "node:fs";
import { execaSync } from "execa";

export function isAlive(pid) {
  const { stdout } = execaSync("ps", ["-o", "stat=", "-p", String(pid)], { reject: false });
  return stdout.trim() !== "" && !stdout.trim().startsWith("Z");
}

/** The ids of a process's parent, grandparent and so on, up to this process's child. */
export function ancestorsOf(pid) {
  const parent = Number(execaSync("ps", ["-o", "ppid=", "-p", String(pid)]).stdout);
  return parent === process.pid || parent <= 1 ? [] : [parent, ...ancestorsOf(parent)];
}

/** The numbers in a file, once a whole line of them is there. */
export function pidsIn(file) {
  const text = existsSync(file) ? readFileSync(file, "utf8") : "";
  return text.endsWith("\n") && text.trim().split(" ").map(Number);
}
