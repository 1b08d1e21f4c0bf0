// Preloaded: stands in for the plugin's inert probe, and reports as
// docs/ledger/formats.md describes.

import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type * as inert from "../../../../mcpx/plugin/src/core/probe.ts";

const { env } = process;
const file = env.NEXTEST_RUN_ID ? open() : undefined;

function open(): string {
  const records = env.COVERAGE_LEDGER_DIR ?? `${env.NEXTEST_WORKSPACE_ROOT}/target/ledger/records`;
  const directory = join(records, `run-${env.NEXTEST_RUN_ID}`);
  mkdirSync(directory, { recursive: true });
  const file = join(directory, `${process.pid}-${Date.now()}.jsonl`);
  const test = `${env.NEXTEST_BINARY_ID} ${env.NEXTEST_TEST_NAME}`;
  const attempt = Number(env.NEXTEST_ATTEMPT ?? 1);
  const header = { probe: 1, test, attempt, pid: process.pid, reporter: "plugin" };
  appendFileSync(file, `${JSON.stringify(header)}\n`);
  return file;
}

function record(event: string, kind: string, name: string) {
  if (file) appendFileSync(file, `${JSON.stringify({ event, kind, name })}\n`);
}

function isHollow(kind: string, name: string): boolean {
  if (env.COVERAGE_LEDGER_HOLLOW !== `${kind}:${name}`) return false;
  record("fired", kind, name);
  return true;
}

const live: typeof inert = {
  async feature(kind, name, work, idle) {
    if (isHollow(kind, name)) return idle;
    try {
      const result = await work();
      record("exercised", kind, name);
      return result;
    } catch (error) {
      record("refused", kind, name);
      throw error;
    }
  },
  setting(key, value, byDefault) {
    const isDefault = isDeepStrictEqual(value, byDefault);
    if (!isDefault && isHollow("setting", key)) return byDefault;
    record(isDefault ? "default" : "exercised", "setting", key);
    return value;
  },
};

Bun.plugin({
  name: "coverage-ledger",
  setup(build) {
    build.onLoad({ filter: /mcpx\/plugin\/src\/core\/probe\.ts$/ }, () => ({
      loader: "object",
      exports: { ...live },
    }));
  },
});
