import { lstatSync, mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "@coxswain/core";

const CAUSES: Record<string, string> = {
  ENOSPC: "is full",
  EDQUOT: "is full",
  EROFS: "is read-only",
  EACCES: "is not writable",
  EPERM: "is not writable",
};

/** Makes a folder of this operator's own. Several operators may share one scratch root. */
export function makePrivateDir(scratchDir: string): string {
  try {
    mkdirSync(scratchDir, { recursive: true, mode: 0o700 });
    const dir = mkdtempSync(join(scratchDir, "ansible-"));
    mkdirSync(join(dir, "tmp"));
    return dir;
  } catch (error) {
    throw new Error(describeScratchError(scratchDir, error), { cause: error });
  }
}

/** Whether the artifacts' well-known folder is this user's. In a shared /tmp, anyone may have made it first. */
export function ownsArtifactRoot(scratchDir: string): boolean {
  const root = join(scratchDir, "ansible-operator");
  mkdirSync(root, { recursive: true, mode: 0o700 });
  const { uid } = lstatSync(root);
  return uid === 0 || uid === process.getuid?.();
}

export function describeScratchError(scratchDir: string, error: unknown): string {
  const trouble = CAUSES[(error as NodeJS.ErrnoException).code ?? ""] ?? "cannot be used";
  return `The scratch folder ${scratchDir} ${trouble}: ${messageOf(error)}`;
}

/** Names the likely cause of a failure in which Ansible met a full disk. */
export function addScratchHint(scratchDir: string, message: string): string {
  return message.includes("[Errno 28]") ? `The scratch folder ${scratchDir} may be full: ${message}` : message;
}
