// Runs the mcpx executable, and carries requests through it.

import { spawn } from "node:child_process";
import { type Caller, HOST, promptly, type Transport, whole } from "./link.ts";
import type { Options } from "./options.ts";

/** What tells a command who runs it, and which daemon to use. */
export function variablesFor(caller: Caller, endpoint?: string): Record<string, string> {
  const all = {
    MCPX_SESSION_ID: caller.session,
    MCPX_PARENT_SESSION_ID: caller.parent,
    MCPX_TRACE_ID: caller.trace,
    MCPX_DAEMON_ENDPOINT: endpoint,
  };
  return Object.fromEntries(Object.entries(all).filter((it): it is [string, string] => !!it[1]));
}

export class Executable {
  constructor(
    private readonly options: Options,
    private readonly directory: string,
  ) {}

  /** Runs a command that waits on no server. */
  async json<T>(...words: string[]): Promise<T> {
    return JSON.parse(await whole(this.run([...words, "--json"], { signal: promptly() })));
  }

  /** With no `endpoint`, it is the directory's own daemon, which is started if need be. */
  transport(endpoint?: string): Transport {
    return ({ method, path, body, caller }) =>
      this.run(["request", method, path, "-"], caller, endpoint, body);
  }

  private async *run(words: string[], caller: Caller, endpoint?: string, input?: string) {
    if (this.options.get("backend") === "socket") {
      throw new Error("plugin.backend is socket, so the plugin does not run mcpx");
    }
    const [bin, { signal }] = [this.options.get("bin"), caller];
    signal?.throwIfAborted();
    // The plugin has reported any of its own variables that is wrong, and mcpx would refuse it.
    const inherited = Object.entries(process.env).filter(([it]) => !it.startsWith("MCPX_PLUGIN_"));
    // It has a process group, so that stopping a wrapper stops the mcpx inside it too.
    const child = spawn(bin, [...this.options.get("binArgs"), ...words], {
      cwd: this.directory,
      env: {
        ...Object.fromEntries(inherited),
        ...variablesFor(caller, endpoint),
        MCPX_HARNESS: HOST,
      },
      detached: true,
    });
    let hasEnded = false;
    const ended = new Promise<number | null | Error>((resolve) => {
      child.on("error", resolve).on("close", resolve);
    }).finally(() => {
      hasEnded = true;
    });
    const stop = () => {
      try {
        if (!hasEnded && child.pid) process.kill(-child.pid);
      } catch {
        // It has ended meanwhile.
      }
    };
    if (!child.pid) {
      const cause = ((await ended) as Error).message;
      throw new Error(`cannot run ${bin} (${cause}); put it on PATH, or set MCPX_PLUGIN_BIN`);
    }
    signal?.addEventListener("abort", stop);
    try {
      // A command that fails early reads no input, and its exit code tells of that.
      child.stdin.on("error", () => {}).end(input);
      const said = whole(child.stderr.setEncoding("utf8")).catch(String);
      yield* child.stdout.setEncoding("utf8") as AsyncIterable<string>;
      const code = await ended;
      signal?.throwIfAborted();
      if (code !== 0) throw new Error((await said).trim() || `${bin} ended with ${code}`);
    } finally {
      signal?.removeEventListener("abort", stop);
      stop();
    }
  }
}
