// The plugin's options, which are mcpx's `plugin.*` settings.

import type { SettingValue } from "./api.ts";
import { setting } from "./probe.ts";

export const SPANS = ["session", "until-gone", "indefinite", "permanent"] as const;
export type Span = (typeof SPANS)[number];

const UNITS: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };

function toggle(value: unknown): boolean {
  const text = String(value).trim();
  if (!/^(true|on|1|false|off|0)$/.test(text)) throw new Error("it must be true or false");
  return /^(true|on|1)$/.test(text);
}

function choice<const T extends string>(choices: readonly T[]) {
  return (value: unknown): T => {
    const found = choices.find((it) => it === String(value).trim());
    if (!found) throw new Error(`it must be ${choices.join(" or ")}`);
    return found;
  };
}

function program(value: unknown): string {
  if (typeof value !== "string" || !value.trim()) throw new Error("it must name a program");
  return value.trim();
}

function words(value: unknown): string[] {
  if (typeof value === "string") {
    return value.trim().startsWith("[") ? words(JSON.parse(value)) : (value.match(/\S+/g) ?? []);
  }
  if (Array.isArray(value) && value.every((it) => typeof it === "string")) return value;
  throw new Error("it must be an array of strings");
}

function milliseconds(value: unknown): number {
  let total = 0;
  const text = String(value).replaceAll(" ", "");
  const rest = text.replace(/(\d+\.?\d*|\.\d+)(ms|[smhd])/g, (_, number, unit) => {
    total += number * (UNITS[unit] ?? 0);
    return "";
  });
  if (text !== "0" && (rest || !text)) throw new Error("it must be a duration, such as 30s");
  return total;
}

/** Each option's parser, and its default as a user would write it. */
export const OPTIONS = {
  annotate: [toggle, true],
  backend: [choice(["auto", "socket", "cli"]), "auto"],
  bin: [program, "mcpx"],
  binArgs: [words, []],
  daemonTools: [toggle, true],
  discoveryRetry: [milliseconds, "30s"],
  env: [choice(["minimal", "full"]), "full"],
  headless: [toggle, false],
  instructions: [toggle, true],
  remember: [choice(SPANS), "session"],
  toolTiming: [toggle, true],
  tools: [toggle, true],
} as const;

type Name = keyof typeof OPTIONS;
type Value<N extends Name> = ReturnType<(typeof OPTIONS)[N][0]>;

export class Options {
  private readonly values = new Map<string, unknown>();

  /** Variables beat the host's own options. A wrong value is reported, and passed over. */
  constructor(
    given: Record<string, unknown>,
    private readonly warn: (message: string) => void,
  ) {
    for (const [name, value] of Object.entries(given)) this.take(name, value, `option ${name}`);
    for (const name of Object.keys(OPTIONS)) {
      const variable = `MCPX_PLUGIN_${name.replace(/[A-Z]/g, "_$&").toUpperCase()}`;
      if (process.env[variable]) this.take(name, process.env[variable], variable);
    }
  }

  /** Takes from mcpx's config files what is still unset. */
  fillFrom(settings: SettingValue[]) {
    for (const { key, value, scope, source } of settings) {
      const name = key.slice("plugin.".length);
      if (scope === "plugin" && source === "file" && !this.values.has(name)) {
        this.take(name, value, key);
      }
    }
  }

  get<N extends Name>(name: N): Value<N> {
    const [parse, written] = OPTIONS[name];
    const byDefault = parse(written);
    return setting(`plugin.${name}`, this.values.get(name) ?? byDefault, byDefault) as Value<N>;
  }

  private take(name: string, value: unknown, origin: string) {
    try {
      if (!Object.hasOwn(OPTIONS, name)) throw new Error("there is no such option");
      this.values.set(name, OPTIONS[name as Name][0](value));
    } catch (error) {
      this.warn(`${origin} is ignored: ${(error as Error).message}`);
    }
  }
}
