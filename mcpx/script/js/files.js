// `node:fs` and the file functions of `Deno`, as requests to mcpx.

const ACTIONS = { w: "write", a: "append", wx: "create", ax: "create" };

export default function files({ core, host }) {
  const unknown = (encoding) =>
    new TypeError(`the encoding "${encoding}" is not one of utf8, base64 and hex`);

  /** As much of a `Buffer` as reading a file needs. */
  class Bytes extends Uint8Array {
    toString(encoding = "utf8") {
      if (/^utf-?8$/i.test(encoding)) return host.decode(this);
      if (encoding === "base64") return host.toBase64(this);
      if (encoding === "hex") return this.toHex();
      throw unknown(encoding);
    }
  }

  const pathOf = (path) => (path?.protocol === "file:" ? decodeURIComponent(path.pathname) : path);
  const encodingOf = (options) => (typeof options === "string" ? options : options?.encoding);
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

  // Each of these gives a request, and then what makes the result of its reply.
  function read(path, options) {
    const encoding = encodingOf(options);
    const finish = (base64) => (encoding ? bytesOf(base64).toString(encoding) : bytesOf(base64));
    return [{ action: "read", path }, finish];
  }
  function write(path, data, options) {
    const content = contentOf(data, encodingOf(options) ?? "utf8");
    if (!content) throw new TypeError("a file takes a string or bytes");
    const flag = options?.flag ?? (options?.createNew ? "wx" : options?.append ? "a" : "w");
    const action = ACTIONS[flag.replace("+", "")];
    if (!action) throw new TypeError(`the flag "${flag}" is not one of w, wx, a and ax`);
    return [{ action, path, ...content }];
  }
  function list(path, options) {
    if (options?.recursive) throw new TypeError("a listing cannot be recursive in this runtime");
    const each = options?.withFileTypes ? asMethods : (entry) => entry.name;
    return [{ action: "list", path }, (entries) => entries.map(each)];
  }
  const mkdir = (path, options) => [{ action: "mkdir", path, recursive: options?.recursive }];
  const rename = (path, to) => [{ action: "rename", path, to: pathOf(to) }];
  function remove(path, options) {
    const { recursive, force } = options ?? {};
    return [{ action: "remove", path, recursive }, undefined, force ? "ENOENT" : undefined];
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
    access: (path) => [{ action: "stat", path }],
    appendFile: (path, data, options) =>
      write(path, data, { flag: options?.flag ?? "a", encoding: encodingOf(options) }),
    mkdir,
    readFile: read,
    readdir: list,
    rename,
    rm: remove,
    stat: (path) => [{ action: "stat", path }, (found) => asMethods(dated(found))],
    unlink: remove,
    writeFile: write,
  });
  fs.promises = promises;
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
    readFile: (path) => read(path),
    readTextFile: (path) => read(path, "utf8"),
    remove,
    rename,
    stat: (path) => [{ action: "stat", path }, dated],
    writeFile: write,
    writeTextFile: write,
  });
  async function* readDir(path) {
    yield* await later.readDir(path);
  }
  return { fs, Deno: { ...later, ...now, readDir } };
}
