// The test's world, as mod.rs has set it up: projects, their daemons, and one fake server.

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const SCENARIO_DEADLINE_MS = 300_000;
const WAIT_DEADLINE_MS = 60_000;

export const entry = JSON.parse(process.env.FAKE ?? "");
const fakeFolder = dirname(entry.args.at(-1));

export const repository = resolve(import.meta.dirname, "../../../..");

/** Runs the scenario that the command line names. */
export async function play(scenarios: Record<string, () => Promise<void>>) {
  const name = process.argv[2] ?? "";
  const scenario = scenarios[name];
  if (!scenario) throw new Error(`there is no scenario ${name}`);
  setTimeout(() => {
    console.error(`${name} ran out of time`);
    process.exit(1);
  }, SCENARIO_DEADLINE_MS);
  await scenario();
  console.log(`${name} passed`);
  process.exit(0);
}

export function write(path: string, contents: string | object, mode?: number): string {
  mkdirSync(dirname(resolve(path)), { recursive: true });
  writeFileSync(path, typeof contents === "string" ? contents : JSON.stringify(contents), { mode });
  return resolve(path);
}

/** A directory with no config. */
export function folder(name: string): string {
  mkdirSync(name, { recursive: true });
  return resolve(name);
}

/** A directory whose one server has its name. */
export function project(name: string, settings: object = {}): string {
  const file = write(`${name}/.mcpx.json`, { mcpServers: { [name]: entry }, ...settings });
  mcpx(dirname(file), "trust");
  return dirname(file);
}

export function mcpx(cwd: string, ...words: string[]) {
  const options = { cwd, env: process.env, encoding: "utf8" } as const;
  return JSON.parse(execFileSync("mcpx", [...words, "--json"], options));
}

/** Starts the directory's daemon, and gives its status. */
export function start(directory: string): { pid: number; socket: string; endpoint: string } {
  return mcpx(directory, "request", "GET", "/v1/status");
}

export const fake = {
  /** The messages that have arrived and hold this text. */
  received(text: string): string[] {
    const file = join(fakeFolder, "fake.record");
    const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n") : [];
    return lines.filter((line) => line.includes(" received ") && line.includes(text));
  },
  /** Lets the tool `hold` answer. */
  release: () => write(join(fakeFolder, "gates/gate"), ""),
};

/** Fails at once if `work`, which is to bring the condition about, ends first. */
export async function until(what: string, isSo: () => unknown, work?: Promise<unknown>) {
  let hasEnded = false;
  const end = () => {
    hasEnded = true;
  };
  work?.then(end, end);
  const deadline = Date.now() + WAIT_DEADLINE_MS;
  while (!(await isSo())) {
    if (hasEnded) throw new Error(`it ended before ${what}: ${JSON.stringify(await work)}`);
    if (Date.now() > deadline) throw new Error(`timed out waiting until ${what}`);
    await Bun.sleep(10);
  }
}
