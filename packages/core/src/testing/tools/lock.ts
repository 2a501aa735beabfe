import { readlink, rm, symlink } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

/** Keeps two installers out of one folder. The lock is a link to its holder's id, so that of a dead one is seen as such. */
export async function lock(
  file: string,
  onWait: (holder: number) => void,
  signal?: AbortSignal,
): Promise<AsyncDisposable> {
  for (let told = false; ; ) {
    try {
      await symlink(String(process.pid), file);
      return { [Symbol.asyncDispose]: () => rm(file, { force: true }) };
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
    const holder = Number(await readlink(file).catch(() => undefined));
    if (holder && !isAlive(holder)) {
      await rm(file, { force: true });
    } else if (holder && !told) {
      onWait(holder);
      told = true;
    }
    await sleep(100, undefined, { signal });
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
