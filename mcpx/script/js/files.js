// `node:fs` and the file functions of `Deno`, as requests to mcpx.

const ACTIONS = { w: "write", a: "append", wx: "create", ax: "create" };
const ACCESS = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4 };

export default function files({ core, host }) {
  const unknown = (encoding) =>
    new TypeError(`the encoding "${encoding}" is not one of utf8, base64 and hex`);

  /** The part of `Buffer` that reading a file needs. */
  class Bytes extends Uint8Array {
    toString(encoding = "utf8", ...range) {
      if (range.length > 0) return this.subarray(...range).toString(encoding);
      if (/^utf-?8$/i.test(encoding)) return host.decode(this);
      if (encoding === "base64") return host.toBase64(this);
      if (encoding === "hex") return this.toHex();
      throw unknown(encoding);
    }
  }

  const pathOf = (path) => (path?.protocol === "file:" ? decodeURIComponent(path.pathname) : path);
  const bytesOf = (base64) => new Bytes(host.fromBase64(base64).buffer);
  const asMethods = (found) => ({
    ...found,
    isFile: () => found.isFile,
    isDirectory: () => found.isDirectory,
    isSymbolicLink: () => found.isSymlink ?? false,
  });
  const dated = (found) => ({ ...found, mtime: new Date(found.mtimeMs) });
  function contentOf(data, encoding) {
    if (typeof data !== "string" || /^utf-?8$/i.test(encoding)) return core.packed(data);
    if (encoding === "base64") return { base64: data };
    if (encoding === "hex") return core.packed(Uint8Array.fromHex(data));
    throw unknown(encoding);
  }

  /** The options, if all are known. To ignore one would silently give a wrong result. */
  function only(known, options) {
    const given = typeof options === "string" ? { encoding: options } : (options ?? {});
    if (typeof given !== "object")
      throw new TypeError("the options must be an object; callbacks are not supported");
    for (const [name, value] of Object.entries(given)) {
      if (known.includes(name) || value === undefined || value === null) continue;
      if (name === "encoding" && /^utf-?8$/i.test(value)) continue;
      throw new TypeError(`the option "${name}" is not supported in this runtime`);
    }
    return given;
  }
  function modeOf(mode) {
    if (mode === undefined || mode === null) return undefined;
    const bits =
      typeof mode === "string" && /^[0-7]+$/.test(mode) ? Number.parseInt(mode, 8) : mode;
    if (Number.isInteger(bits) && bits >= 0) return bits & 0o7777;
    throw new TypeError(`the mode ${mode} is not a whole number or an octal string`);
  }

  // Each operation gives its request, and a function that turns the reply into its result.
  function read(path, options) {
    const { encoding, flag = "r" } = only(["encoding", "flag"], options);
    if (flag !== "r") throw new TypeError(`the flag for reading a file must be r, not "${flag}"`);
    const finish = (base64) => (encoding ? bytesOf(base64).toString(encoding) : bytesOf(base64));
    return [{ action: "read", path }, finish];
  }
  function write(path, data, options, usualFlag = "w") {
    const { encoding, flag, mode } = only(["encoding", "flag", "mode"], options);
    const content = contentOf(data, encoding ?? "utf8");
    if (!content) throw new TypeError("a file's content must be a string or bytes");
    const action = ACTIONS[String(flag ?? usualFlag).replace("+", "")];
    if (!action) throw new TypeError(`the flag "${flag}" is not one of w, wx, a and ax`);
    return [{ action, path, mode: modeOf(mode), ...content }];
  }
  function writeAsDeno(path, data, options) {
    const known = ["append", "create", "createNew", "mode"];
    const { append, create, createNew, mode } = only(known, options);
    const [request] = write(path, data, { mode, flag: createNew ? "wx" : append ? "a" : "w" });
    return [{ ...request, create, changesMode: true }];
  }
  function list(path, options) {
    const { recursive, withFileTypes } = only(["recursive", "withFileTypes"], options);
    if (recursive) throw new TypeError("a listing cannot be recursive in this runtime");
    const each = withFileTypes ? asMethods : (entry) => entry.name;
    return [{ action: "list", path }, (entries) => entries.map(each)];
  }
  function mkdir(path, options) {
    const isMode = ["number", "string"].includes(typeof options);
    const { recursive, mode } = only(["recursive", "mode"], isMode ? { mode: options } : options);
    return [{ action: "mkdir", path, recursive, mode: modeOf(mode) }];
  }
  const rename = (path, to) => [{ action: "rename", path, to: pathOf(to) }];
  /** Node's `rm`. Unlike Deno's, it refuses even an empty directory unless it is recursive. */
  function rm(path, options) {
    const { recursive, force } = only(["recursive", "force"], options);
    const action = recursive ? "remove" : "unlink";
    return [{ action, path, recursive: true }, undefined, force ? "ENOENT" : undefined];
  }
  function access(path, mode = ACCESS.F_OK) {
    if (!Number.isInteger(mode) || mode < 0 || mode > 7) {
      throw new TypeError(`the mode ${mode} is not made of R_OK, W_OK and X_OK`);
    }
    return [{ action: "access", path, mode }];
  }
  function stat(path, options) {
    const harmless = only(["throwIfNoEntry"], options).throwIfNoEntry === false ? "ENOENT" : "";
    return [{ action: "stat", path }, (found) => asMethods(dated(found)), harmless];
  }

  /** Each function under its own name with a promise, and with `Sync` added without one. */
  function inBothForms(functions) {
    const [later, now] = [{}, {}];
    for (const [name, describe] of Object.entries(functions)) {
      const prepare = (args) => {
        const [request, finish = () => undefined, harmless] = describe(...args);
        const recover = (error) => {
          if (!harmless || error.code !== harmless) throw error;
        };
        return [{ op: "fs", ...request, path: pathOf(request.path) }, finish, recover];
      };
      later[name] = async (...args) => {
        const [request, finish, recover] = prepare(args);
        return core.ask(request).then(finish, recover);
      };
      now[`${name}Sync`] = (...args) => {
        const [request, finish, recover] = prepare(args);
        try {
          return finish(core.askNow(request));
        } catch (error) {
          return recover(error);
        }
      };
    }
    return [later, now];
  }

  const [promises, fs] = inBothForms({
    access,
    appendFile: (path, data, options) => write(path, data, options, "a"),
    mkdir,
    readFile: read,
    readdir: list,
    rename,
    rm,
    stat,
    unlink: (path, options) => [{ ...only([], options), action: "unlink", path }],
    writeFile: (path, data, options) => write(path, data, options),
  });
  fs.promises = promises;
  fs.constants = ACCESS;
  promises.constants = ACCESS;
  fs.existsSync = (path) => {
    try {
      return Boolean(fs.statSync(path));
    } catch (error) {
      if (error.name === "PermissionDenied") throw error;
      return false;
    }
  };

  const [later, now] = inBothForms({
    mkdir,
    readDir: (path) => [{ action: "list", path }, (entries) => entries],
    readFile: (path, options) => read(path, { ...only([], options), encoding: undefined }),
    readTextFile: (path, options) => read(path, { ...only([], options), encoding: "utf8" }),
    remove: (path, options) => [{ ...only(["recursive"], options), action: "remove", path }],
    rename,
    stat: (path) => [{ action: "stat", path }, dated],
    writeFile: writeAsDeno,
    writeTextFile: writeAsDeno,
  });
  async function* readDir(path) {
    yield* await later.readDir(path);
  }
  return { fs, Deno: { ...later, ...now, readDir } };
}
