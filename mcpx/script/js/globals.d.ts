// The globals of an mcpx script, beside `tools` and those of the web.

/** A tool as its server defines it. */
interface ToolDefinition {
  namespace: string;
  name: string;
  description?: string;
  inputSchema: Record<string, unknown>;
  outputSchema?: Record<string, unknown>;
  [more: string]: unknown;
}

/** What a call throws when its result has `isError`. The message is the tool's text. */
declare class ToolError extends Error {
  namespace: string;
  tool: string;
  /** The server's whole result. */
  result: { content?: unknown[]; structuredContent?: unknown; isError: true };
}

/** Calls a tool by name, as `tools.<ns>.<tool>(args)` does. */
// biome-ignore lint/suspicious/noExplicitAny: scripts use a result without a cast
declare function call<Result = any>(name: string, args?: object): Promise<Result>;
// biome-ignore lint/suspicious/noExplicitAny: as above
declare function call<Result = any>(ns: string, tool: string, args?: object): Promise<Result>;

/** Prints one line of JSON. */
declare function emit(value: unknown): void;

/** Logs a message at the level `info`. A plain object that follows it becomes its fields. */
declare const log: ((...parts: unknown[]) => void) &
  Record<"debug" | "info" | "warn" | "error", (...parts: unknown[]) => void>;

/** Finds tools by words of their names and descriptions, the best first. */
declare function search(
  words: string,
  options?: number | { limit?: number },
): Promise<ToolDefinition[]>;

/** The definition of one tool, or those of a namespace or of all. */
declare function describe(name: `${string}.${string}`): Promise<ToolDefinition>;
declare function describe(ns: string, tool: string): Promise<ToolDefinition>;
declare function describe(ns?: string): Promise<ToolDefinition[]>;

/** A resource, which has a `uri`, or a template, which has a `uriTemplate`. */
interface ResourceDefinition {
  namespace: string;
  name: string;
  uri?: string;
  uriTemplate?: string;
  [more: string]: unknown;
}

/** The resources and templates of one namespace, or of all. */
declare function listResources(ns?: string): Promise<ResourceDefinition[]>;

/** A part of a text, in bytes. */
interface TextRange {
  offset?: number;
  length?: number;
}

/** Reads `mcpx-artifact://ID`, `mcpx://NS/URI` or a server's own URI: as JSON, text or blocks. */
// biome-ignore lint/suspicious/noExplicitAny: as for `call`
declare function readResource<T = any>(uri: string, part?: TextRange): Promise<T>;
// biome-ignore lint/suspicious/noExplicitAny: as for `call`
declare function readResource<T = any>(ns: string, uri: string, part?: TextRange): Promise<T>;

interface StoredArtifact {
  id: string;
  /** `mcpx-artifact://ID`, which an MCP client reads as a resource. */
  uri: string;
  name: string;
  mimeType: string;
  size: number;
  [more: string]: unknown;
}

/** Stores text, bytes, a file that the script may read, or a tool's image or audio block. */
declare function artifact(
  name: string,
  content:
    | string
    | ArrayBuffer
    | ArrayBufferView
    | { path: string }
    | { data: string; mimeType: string },
  options?: string | { mimeType?: string },
): Promise<StoredArtifact>;

/** The script's arguments. */
declare const args: string[];

/** Ends the script with this exit code. The suffix still runs. */
declare function exit(code?: number): never;

declare const process: {
  /** The arguments start at index 2. */
  argv: string[];
  /** Only what `--env` gives and the permissions allow. */
  env: Record<string, string | undefined>;
  exitCode: number | undefined;
  exit(code?: number): never;
  cwd(): string;
  stdout: { write(text: string): boolean };
  stderr: { write(text: string): boolean };
};

declare const Deno: {
  args: string[];
  env: {
    get(name: string): string | undefined;
    has(name: string): boolean;
    set(name: string, value: string): void;
    toObject(): Record<string, string>;
  };
  exit(code?: number): never;
  cwd(): string;
} & MaybeSync<{
  readTextFile(path: string | URL): string;
  readFile(path: string | URL): Uint8Array;
  stat(path: string | URL): { isFile: boolean; isDirectory: boolean; size: number; mtime: Date };
  writeTextFile(path: string | URL, text: string, options?: WriteOptions): void;
  writeFile(path: string | URL, bytes: Uint8Array, options?: WriteOptions): void;
  mkdir(path: string | URL, options?: { recursive?: boolean; mode?: number }): void;
  remove(path: string | URL, options?: { recursive?: boolean }): void;
  rename(path: string | URL, to: string | URL): void;
}> & {
    readDir(path: string | URL): AsyncIterable<DirectoryEntry>;
    readDirSync(path: string | URL): Iterable<DirectoryEntry>;
  };

interface WriteOptions {
  append?: boolean;
  create?: boolean;
  createNew?: boolean;
  mode?: number;
}

interface DirectoryEntry {
  name: string;
  isFile: boolean;
  isDirectory: boolean;
  isSymlink: boolean;
}

/** Each function with a promise for its result, and with `Sync` added to its name without one. */
type MaybeSync<Functions> = {
  [Name in keyof Functions]: Functions[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Result>
    : never;
} & { [Name in keyof Functions as `${Name & string}Sync`]: Functions[Name] };

declare module "node:fs";
declare module "node:fs/promises";
declare module "node:path";
declare module "node:process";
