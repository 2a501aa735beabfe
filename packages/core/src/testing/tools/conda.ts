import { join } from "node:path";
import { execa } from "execa";

const RATTLER = "py-rattler==0.30.0";
const INSTALL_WITH_RATTLER = `
import asyncio, os, sys
from rattler import VirtualPackage, install, solve

async def main(prefix, *specs):
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)

asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # Its threads can crash an interpreter that shuts down in the usual way.
`;

/** Makes an environment of conda-forge's packages with whichever installer the machine has. */
export async function createEnvironment(prefix: string, specs: readonly string[], signal?: AbortSignal): Promise<void> {
  const options = { cancelSignal: signal, stdin: "ignore" } as const;
  const works = async (program: string, ...args: string[]) =>
    !(await execa(program, args, { ...options, reject: false })).failed;

  for (const installer of ["micromamba", "mamba", "conda"]) {
    if (!(await works(installer, "--version"))) continue;
    const channel = ["--override-channels", "--channel", "conda-forge"];
    await execa(installer, ["create", "--yes", "--quiet", "--prefix", prefix, ...channel, ...specs], options);
    return;
  }
  signal?.throwIfAborted();
  if (!(await works("python3", "-m", "pip", "--version"))) {
    throw new Error("found no micromamba, mamba, conda, or python3 with pip. Install micromamba and try again");
  }
  const library = join(prefix, "..", "rattler");
  await execa("python3", ["-m", "pip", "install", "--quiet", "--upgrade", "--target", library, RATTLER], options);
  await execa("python3", ["-c", INSTALL_WITH_RATTLER, prefix, ...specs], { ...options, env: { PYTHONPATH: library } });
}
