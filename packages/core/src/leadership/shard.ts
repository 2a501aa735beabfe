import type { Logger } from "../support/logger.ts";
import { within } from "../support/time.ts";
import type { Duty } from "./leadership.ts";
import type { Lease } from "./lease.ts";

/** A draining shard starts no runs, so one run that hangs must not hold up all the others for ever. */
const LONGEST_DRAIN = 5 * 60_000;

export interface ShardHost {
  log: Logger;
  duty: Duty;
  /** The Lease that all replicas of a sharded operator hold together. */
  group: Lease | undefined;
  changed(): void;
}

/** This replica's part in one shard: idle, running, draining, drained and idle again; or lost on the way. */
export class Shard {
  state: "idle" | "running" | "draining" | "drained" | "lost" = "idle";

  constructor(
    private readonly host: ShardHost,
    private readonly index: number,
    readonly lease: Lease,
  ) {}

  get isHeld(): boolean {
    return this.#isActive && this.lease.isHeld && (this.host.group?.isHeld ?? true);
  }

  /** Claims the Lease and begins the shard's runs, if the shard is still wanted once the claim has been answered. */
  async take(isWanted: () => boolean): Promise<void> {
    if (!(await this.lease.claim())) return;
    if (!isWanted()) return this.lease.release();
    this.state = "running";
    this.host.log.info("Acquired the Lease", { lease: this.lease.name });
    this.host.duty.begin(this.index);
    this.cancelIfLost();
  }

  /** Lets the runs end, while the Lease is still renewed. */
  async drain(): Promise<void> {
    const { log, duty, changed } = this.host;
    this.state = "draining";
    log.info("Draining a shard for another replica", { lease: this.lease.name });
    if (!(await within(LONGEST_DRAIN, duty.end(this.index, "drain"))) && this.state === "draining") {
      await duty.end(this.index, "cancel");
    }
    if (this.state === "draining") this.state = "drained";
    changed();
  }

  async release(): Promise<void> {
    const wasOurs = this.lease.isHeld;
    this.state = "idle";
    await this.lease.release();
    if (wasOurs) this.host.log.info("Released the Lease", { lease: this.lease.name });
  }

  cancelIfLost(): void {
    if (!this.#isActive || this.isHeld) return;
    this.state = "lost";
    this.host.log.warn("Lost the Lease, so its runs are cancelled", { lease: this.lease.name });
    void this.host.duty.end(this.index, "cancel").then(() => {
      this.state = "idle";
      this.host.changed();
    });
  }

  get #isActive(): boolean {
    return this.state === "running" || this.state === "draining";
  }
}
