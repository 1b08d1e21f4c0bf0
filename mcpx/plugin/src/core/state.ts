// Where mcpx keeps its files. This follows mcpx/config/src/state.rs.

import { lstat, readdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";

const MAX_SOCKET_PATH = 100;
/** Under /tmp, it holds the sockets whose own paths would be too long. */
const SHORT_FOLDER = `mcpx-${process.geteuid?.()}`;

function xdg(variable: string, underHome: string): string {
  return join(process.env[variable] || join(homedir(), underHome), "mcpx");
}

export function stateDirectory(): string {
  return resolve(process.env.MCPX_STATE_DIR || xdg("XDG_STATE_HOME", ".local/state"));
}

export function userConfig(): string {
  return join(xdg("XDG_CONFIG_HOME", ".config"), "config.json");
}

/** FNV-1a. */
export function fingerprint(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(`${text}\0`)) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  return hash.toString(16).padStart(16, "0");
}

/** The socket of every daemon that has ever run from the state directory. */
export async function knownSockets(): Promise<string[]> {
  const all = join(stateDirectory(), "daemons");
  const ids = await readdir(all).catch(() => []);
  return ids.sort().map((id) => {
    const socket = join(all, id, "socket");
    if (Buffer.byteLength(socket) <= MAX_SOCKET_PATH) return socket;
    return `/tmp/${SHORT_FOLDER}/${fingerprint(join(all, id))}`;
  });
}

/** Any user can make the short folder first, and would then be sent our scripts. */
export async function checkFolderOf(socket: string) {
  const folder = dirname(socket);
  if (basename(folder) !== SHORT_FOLDER) return;
  const found = await lstat(folder);
  if (!found.isDirectory() || found.uid !== process.geteuid?.() || found.mode & 0o077) {
    throw new Error(`${folder} is not private to you`);
  }
}

/**
 * Only an endpoint that the user's own variable names is sent a token, and the owner's never goes
 * to another machine unasked.
 */
export async function tokenFor(endpoint: string): Promise<string | undefined> {
  if (endpoint !== process.env.MCPX_DAEMON_ENDPOINT?.trim()) return undefined;
  if (process.env.MCPX_TOKEN) return process.env.MCPX_TOKEN.trim();
  if (!/^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(endpoint).hostname)) return undefined;
  return (await readFile(join(stateDirectory(), "token"), "utf8").catch(() => "")).trim();
}
