// Finds the daemon that a session is to use.

import { resolve } from "node:path";
import type { Resolved, SettingValue, Status } from "./api.ts";
import { Choices } from "./choices.ts";
import { Executable } from "./executable.ts";
import { type Caller, Link, promptly } from "./link.ts";
import { Options, type Span } from "./options.ts";
import { overSocket } from "./socket.ts";
import { knownSockets, userConfig } from "./state.ts";

/** Stands for the directory's own daemon, whether or not it is running. */
export const OWN = "own";

export interface Daemon {
  endpoint: string;
  status: Status;
  link: Link;
}

export interface Found extends Daemon {
  /** Why this is the one. */
  reason: string;
  /** Whether a config file names it, which may have come with someone else's project. */
  isFromFile?: boolean;
}

/** The user has to choose among the running daemons. */
export class Ambiguous extends Error {
  constructor(running: Daemon[]) {
    const rows = running.map((it) => `- ${describe(it)}`).join("\n");
    super(`No running mcpx daemon governs this directory. These are running:\n${rows}`);
  }
}

export function describe({ endpoint, status }: Daemon): string {
  return `${status.configFiles[0] ?? "no config"} (pid ${status.pid}, at ${endpoint})`;
}

const nothing = () => undefined;

const endpointVariable = () => process.env.MCPX_DAEMON_ENDPOINT?.trim() ?? "";

export class Daemons {
  private readonly executable: Executable;
  private readonly choices: Choices;
  /** Asking all daemons at each use would keep them from ever being idle. */
  private lastSocket?: string;
  private lastWarning?: string;

  private constructor(
    readonly options: Options,
    private readonly directory: string,
    private readonly warn: (message: string) => void,
  ) {
    this.executable = new Executable(options, directory);
    this.choices = new Choices(directory);
  }

  /** `given` are the host's options for the plugin. Nothing is started. */
  static async open(directory: string, given: object, warn: (message: string) => void) {
    const daemons = new Daemons(new Options({ ...given }, warn), directory, warn);
    daemons.options.fillFrom(await daemons.settings());
    return daemons;
  }

  async running(): Promise<Daemon[]> {
    const all = await Promise.all((await knownSockets()).map((it) => this.reach(it)));
    return all.filter((it) => it !== undefined);
  }

  /** With `isNeeded` false, no daemon is started for a directory that has no config. */
  async find(caller: Caller, isHeadless: boolean, isNeeded = true): Promise<Found> {
    const found = await this.look(caller, isHeadless, isNeeded);
    if (found.endpoint.startsWith("/")) this.lastSocket = found.endpoint;
    return found;
  }

  /** `wanted` is a daemon's pid, endpoint or nearest config file, or `OWN`. */
  async choose(wanted: string, span: Span, caller: Caller): Promise<Daemon> {
    const isMeant = ({ status }: Daemon) =>
      [`${status.pid}`, status.configFiles[0]].includes(wanted);
    if (!["", "none"].includes(endpointVariable())) {
      throw new Error("MCPX_DAEMON_ENDPOINT is set, and outranks any choice");
    }
    if (span === "session" && !caller.session) throw new Error("there is no session to choose for");
    const running = await this.running();
    const daemon =
      wanted === OWN
        ? await this.startOwn()
        : (running.find((it) => it.endpoint === wanted) ?? running.find(isMeant));
    if (!daemon) throw new Error(`no running daemon is \`${wanted}\``);

    const { endpoint, status } = daemon;
    if (span === "permanent") {
      await this.executable.json(
        "settings",
        "set",
        "daemon.endpoint",
        endpoint,
        "--persist=project",
      );
      return daemon;
    }
    if (await this.explicit(await this.resolve())) {
      throw new Error("daemon.endpoint is set, and outranks this choice; forget it first");
    }
    await this.choices.drop(caller.session);
    // The parent's would outrank one for the directory.
    if (span !== "session") await this.choices.drop(caller.parent);
    await this.choices.keep({ endpoint, span, pid: status.pid }, caller);
    return daemon;
  }

  /** Drops every choice that holds for the caller, but one in the user's own config. */
  async forget({ session, parent }: Caller): Promise<string> {
    await Promise.all([session, parent, undefined].map((it) => this.choices.drop(it)));
    const row = await this.endpointSetting();
    if (row?.source === "file" && row.owner !== "user") {
      await this.executable.json("settings", "unset", "daemon.endpoint", "--persist=project");
    }
    const left = await this.explicit(await this.resolve());
    return `No daemon is chosen now${left ? `, but daemon.endpoint is still ${left}` : ""}.`;
  }

  private async look(caller: Caller, isHeadless: boolean, isNeeded: boolean): Promise<Found> {
    const resolved = await this.resolve();
    const explicit = await this.explicit(resolved);
    if (explicit) {
      const isFromFile = !endpointVariable();
      return { ...(await this.insist(explicit)), reason: "daemon.endpoint names it", isFromFile };
    }

    const chosen = await this.remembered(caller);
    if (chosen) return chosen;

    const governing = resolved?.running ? await this.reach(resolved.socket) : undefined;
    if (governing) return { ...governing, reason: "its config governs this directory" };

    const own = await this.executable.json<Status>("status").catch((error: Error) => error);
    const files = own instanceof Error ? [] : own.configFiles;
    const start = async (reason: string) => ({ ...(await this.startOwn()), reason });
    if (!(own instanceof Error) && own.running) return start("`mcpx status` names it");

    // A project's own config leaves no doubt, and nor does the user's beside one other daemon.
    const running = await this.running();
    const isClear = files.some((it) => it !== userConfig()) || running.length <= files.length;
    if (isClear) {
      if (own instanceof Error) throw new Error(`no daemon is running, and ${own.message}`);
      if (!isNeeded && !files.length) throw new Error("this directory has no mcpx config");
      return start("it was started for this directory");
    }
    if (!isHeadless) throw new Ambiguous(running);

    const reason = "it is the best guess";
    const guess = files.length ? await start(reason) : { ...this.nearest(running), reason };
    this.warnOnce(`nobody can be asked which daemon to use, so it is ${describe(guess)}`);
    return guess;
  }

  private async remembered(caller: Caller): Promise<Found | undefined> {
    const choice = await this.choices.of(caller);
    if (!choice) return undefined;
    const daemon = await this.reach(choice.endpoint);
    if (choice.span === "until-gone" && daemon?.status.pid !== choice.pid) {
      await this.choices.drop();
      return undefined;
    }
    if (!daemon) this.warnOnce(`the chosen daemon, at ${choice.endpoint}, is not running`);
    return daemon && { ...daemon, reason: `it was chosen (${choice.span})` };
  }

  /** The one whose config has the most folders in common with this directory. */
  private nearest(running: Daemon[]): Daemon {
    const here = this.directory.split("/");
    const shared = ({ status }: Daemon) =>
      (status.configFiles[0] ?? "").split("/").findIndex((name, at) => name !== here[at]);
    return running.reduce((best, next) => (shared(next) > shared(best) ? next : best));
  }

  private async explicit(resolved?: Resolved): Promise<string | undefined> {
    const variable = endpointVariable();
    if (variable === "none") return undefined;
    if (variable.startsWith("http://")) return variable;
    if (variable) return resolve(this.directory, variable.replace(/^unix:(\/\/)?/, ""));
    const named = resolved ? resolved.endpoint : (await this.endpointSetting())?.value;
    return named ? String(named) : undefined;
  }

  private endpointSetting() {
    return this.executable.json<SettingValue>("settings", "get", "daemon.endpoint").catch(nothing);
  }

  /** Any daemon can say what governs a directory, unless a config file is named outright. */
  private async resolve(): Promise<Resolved | undefined> {
    if (process.env.MCPX_CONFIG || this.options.get("backend") === "cli") return undefined;
    const last = this.lastSocket ? [this.lastSocket] : [];
    for (const socket of [...last, ...(await knownSockets())]) {
      const [link, query] = [this.direct(socket), { dir: this.directory }];
      const answer = await link
        .ask("GET /v1/resolve", query, { signal: promptly() })
        .catch(nothing);
      if (answer) return answer;
    }
    return undefined;
  }

  private async settings(): Promise<SettingValue[]> {
    try {
      return await this.executable.json<SettingValue[]>("settings", "list");
    } catch (error) {
      const resolved = await this.resolve();
      const link = resolved && this.direct(resolved.socket);
      const held = await link?.ask("GET /v1/settings", {}, { signal: promptly() }).catch(nothing);
      if (!held) this.warn(`mcpx's config is not read: ${(error as Error).message}`);
      return held?.settings ?? [];
    }
  }

  private direct(endpoint: string) {
    return new Link(overSocket(endpoint, this.directory));
  }

  private async through(link: Link, endpoint?: string): Promise<Daemon> {
    const status = await link.ask("GET /v1/status", {}, { signal: promptly() });
    return { endpoint: endpoint ?? status.socket, status, link };
  }

  /** The daemon at this endpoint, if its socket answers. It starts none. */
  private async reach(endpoint: string): Promise<Daemon | undefined> {
    const daemon = await this.through(this.direct(endpoint), endpoint).catch(nothing);
    if (!daemon || this.options.get("backend") !== "cli") return daemon;
    return { ...daemon, link: new Link(this.executable.transport(endpoint)) };
  }

  /** The executable may reach what the plugin cannot, and starts the directory's own daemon. */
  private async insist(endpoint: string): Promise<Daemon> {
    const backend = this.options.get("backend");
    const direct = () => this.through(this.direct(endpoint), endpoint);
    // It finds the endpoint where the plugin did, and so knows how far to trust it.
    const fallback = () => this.through(new Link(this.executable.transport()), endpoint);
    if (backend === "auto") return direct().catch(fallback);
    return backend === "socket" ? direct() : fallback();
  }

  private async startOwn(): Promise<Daemon> {
    const daemon = await this.through(new Link(this.executable.transport()));
    return (await this.reach(daemon.endpoint)) ?? daemon;
  }

  private warnOnce(message: string) {
    if (message !== this.lastWarning) this.warn(message);
    this.lastWarning = message;
  }
}
