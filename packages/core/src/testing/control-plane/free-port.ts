import { randomInt } from "node:crypto";
import { createServer } from "node:net";

/** A free loopback port below those that the system hands out, so that no connection takes it before a server does. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(15_000, 30_000);
    const isFree = await new Promise<boolean>((resolve, reject) => {
      const server = createServer().listen(port, "127.0.0.1", () => server.close(() => resolve(true)));
      server.on("error", (error: NodeJS.ErrnoException) =>
        error.code === "EADDRINUSE" ? resolve(false) : reject(error),
      );
    });
    if (isFree) return port;
  }
}
