import { rm } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, type ObjectRef, type Outcome, type Run, type Runner, type RunnerHost } from "@coxswain/core";
import type { Commons } from "./commons.ts";
import { follow } from "./engines/channel.ts";
import type { Channel, Engine } from "./engines/engine.ts";
import { fingerprintOf } from "./input/fingerprint.ts";
import { type Content, contentOf, type Job, writeJob } from "./input/job.ts";
import { annotatedNumber, MAX_VERBOSITY, verbosityOf } from "./input/numbers.ts";
import { variablesOf } from "./input/variables.ts";
import type { Options } from "./options.ts";
import { Artifacts } from "./output/artifacts.ts";
import { parseEvent, stepOf } from "./output/events.ts";
import { type LogPolicy, logEvent } from "./output/log.ts";
import { Verdict } from "./output/verdict.ts";
import { scratchTrouble, withScratchHint } from "./scratch.ts";
import type { AnsibleSettings } from "./settings.ts";

/** What ansible-runner records for a run that it cancelled. */
const CANCELLED = 254;

interface Setup {
  settings: AnsibleSettings;
  options: Options;
  host: RunnerHost;
  commons: Commons;
}

interface Program {
  content: Content;
  engine: Engine;
}

/** Runs the role or playbook of one watch. */
export class AnsibleRunner implements Runner {
  readonly startsProcesses = true;
  readonly #setup: Setup;
  readonly #main: Program;
  readonly #finalizer: Program;
  readonly #verbosity: number;
  /** Runs that still have processes, each with the promise of their end. */
  readonly #alive = new Map<Channel, Promise<unknown>>();
  #fingerprint?: { value?: string };

  static async create(setup: Setup): Promise<AnsibleRunner> {
    const { settings, options, host, commons } = setup;
    const open = async (source: { role?: string; playbook?: string }): Promise<Program> => {
      const content = contentOf(source, commons.env, settings.args);
      return { content, engine: await commons.engines.open(options.engine ?? settings.engine ?? "warm", content) };
    };
    const main = await open(options);
    const { finalizer } = options;
    commons.artifacts.adopt(host.watch);
    return new AnsibleRunner(setup, main, finalizer?.role || finalizer?.playbook ? await open(finalizer) : main);
  }

  private constructor(setup: Setup, main: Program, finalizer: Program) {
    this.#setup = setup;
    this.#main = main;
    this.#finalizer = finalizer;
    this.#verbosity = verbosityOf(setup.host, setup.settings);
  }

  /** Reads the whole project, so it is left until someone asks. */
  get fingerprint(): string | undefined {
    const { options, host } = this.#setup;
    const { engine: _, maxRunnerArtifacts: __, ...relevant } = options;
    const inputs = [relevant, this.#main.content.args, host.watch.vars, host.watch.finalizer];
    this.#fingerprint ??= {
      value: fingerprintOf([this.#main.content, this.#finalizer.content], inputs, host.scratchDir),
    };
    return this.#fingerprint.value;
  }

  async run(run: Run): Promise<Outcome> {
    const { options, host, commons } = this.#setup;
    const { content, engine } = run.finalizing ? this.#finalizer : this.#main;
    const dir = join(commons.dir, `run-${run.id}`);
    const removeDir = () => rm(dir, { recursive: true, force: true }).catch(() => {});
    const verbosity = annotatedNumber(run, "verbosity", MAX_VERBOSITY);
    const input = { id: run.id, dir, verbosity: verbosity ?? this.#verbosity, kubeconfig: await run.kubeconfig() };
    const variables = variablesOf(run, host.watch, options);

    let job: Job;
    try {
      job = writeJob(content, { ...input, variables });
    } catch (error) {
      await removeDir();
      return { ok: false, message: scratchTrouble(host.scratchDir, error) };
    }
    const channel = await engine.start(job).catch(async (error) => {
      await removeDir();
      throw error;
    });
    return this.#follow(run, channel, this.#logPolicy(run, verbosity), removeDir);
  }

  forget(resource: ObjectRef): Promise<void> {
    const { commons, host } = this.#setup;
    return commons.artifacts.forget(commons.artifacts.folderOf(host.watch, resource));
  }

  async close(): Promise<void> {
    for (const channel of this.#alive.keys()) channel.cancel();
    await Promise.all(this.#alive.values());
    await this.#setup.commons.close();
  }

  async #follow(run: Run, channel: Channel, policy: LogPolicy, cleanUp: () => Promise<void>): Promise<Outcome> {
    const { options, host, commons } = this.#setup;
    const artifactsDir = join(commons.artifacts.folderOf(host.watch, run.object.metadata), run.id);
    const artifacts = new Artifacts(artifactsDir, run);
    const verdict = new Verdict();
    const { ended, gone } = follow(channel, (line) => {
      const event = parseEvent(line);
      const step = stepOf(event);
      verdict.add(event);
      artifacts.add(event);
      if (step) run.step(step);
      logEvent(run.log, policy, event, step);
    });
    const cleaned = gone.then(cleanUp).then(() => this.#alive.delete(channel));
    this.#alive.set(channel, cleaned);

    run.signal.addEventListener("abort", channel.cancel);
    if (run.signal.aborted) channel.cancel();
    const ending = await ended;
    run.signal.removeEventListener("abort", channel.cancel);
    // Only a playbook that has ended in order may leave work in the background.
    if (run.signal.aborted || !verdict.isComplete) {
      channel.cancel();
      await gone;
    }

    let outcome: Outcome;
    if ("code" in ending) {
      outcome = verdict.exited(ending.code);
      if (!outcome.ok) outcome.message = withScratchHint(host.scratchDir, outcome.message);
      artifacts.finish(outcome.ok ? "successful" : "failed", ending.code);
    } else {
      outcome = verdict.interrupted(run.signal.aborted ? `Cancelled: ${messageOf(run.signal.reason)}` : ending.lost);
      artifacts.finish("canceled", CANCELLED);
    }
    const keep = annotatedNumber(run, "max-runner-artifacts") ?? options.maxRunnerArtifacts;
    commons.artifacts.add(artifactsDir, artifacts.bytes, keep);
    return outcome;
  }

  #logPolicy(run: Run, annotatedVerbosity = 0): LogPolicy {
    const { settings, host } = this.#setup;
    return {
      events: settings.logEvents ?? "tasks",
      verbose: annotatedVerbosity > 0 || Number(host.env.ANSIBLE_VERBOSITY) > 0,
      wholeOutput: /^(1|t|true)$/i.test(host.env.ANSIBLE_DEBUG_LOGS ?? ""),
      mask: (text) => run.mask(text),
    };
  }
}
