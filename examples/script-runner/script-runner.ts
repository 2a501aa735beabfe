import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { type RunnerPlugin, stringifyJson } from "@coxswain/core";
import { execa } from "execa";
import { z } from "zod";

const options = z.strictObject({ script: z.string(), args: z.array(z.string()).default([]) });
const report = z.strictObject({
  status: z.record(z.string(), z.unknown()).optional(),
  requeueAfter: z.number().min(0).optional(),
});
const EX_DATAERR = 65;

export default {
  contract: 1,
  name: "script",
  options,

  async create({ script, args }, { projectDir, env, watch }) {
    const file = resolve(projectDir, script);
    const fingerprint = createHash("sha256")
      .update(await readFile(file))
      .update(JSON.stringify(args))
      .digest("hex");

    return {
      fingerprint,
      startsProcesses: true,

      async run({ object, finalizing, kubeconfig, signal, log }) {
        const vars = { ...watch.vars, ...(finalizing && watch.finalizer?.vars) };
        const added = { KUBECONFIG: await kubeconfig(), FINALIZING: String(finalizing), VARS: stringifyJson(vars) };
        signal.throwIfAborted();
        const subprocess = execa(file, args, {
          input: stringifyJson(object),
          stdio: ["pipe", "pipe", "pipe", "pipe"],
          cwd: projectDir,
          env: { ...env, ...added },
          extendEnv: false,
          reject: false,
          // In a process group of its own, so that what the script started ends with it.
          detached: true,
        });
        const endGroup = () => {
          try {
            if (subprocess.pid) process.kill(-subprocess.pid, "SIGKILL");
          } catch {
            // Nothing was left of it.
          }
        };
        signal.addEventListener("abort", endGroup);
        subprocess.once("exit", endGroup);
        const { failed, exitCode, shortMessage, stdout, stderr, stdio } = await subprocess;
        signal.removeEventListener("abort", endGroup);

        for (const line of `${stdout}\n${stderr}`.split("\n")) if (line) log.info(line);
        if (failed)
          return { ok: false, message: stderr?.slice(-1000) || shortMessage || "", permanent: exitCode === EX_DATAERR };
        return { ok: true, ...report.parse(JSON.parse(stdio[3] || "{}")) };
      },
    };
  },
} satisfies RunnerPlugin<z.infer<typeof options>>;
