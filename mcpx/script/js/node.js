// `process`, `node:path`, and the part of `Deno` that is about the process.

export default function node({ plan, core, host }) {
  const env = { ...plan.env };
  const cwd = () => plan.directory;
  const stream = (op) => ({
    isTTY: false,
    write(data) {
      core.send({ op, text: data instanceof Uint8Array ? host.decode(data) : String(data) });
      return true;
    },
  });

  function normalize(path) {
    const isAbsolute = path.startsWith("/");
    const names = [];
    for (const name of path.split("/")) {
      if (name === ".." && names.length > 0 && names.at(-1) !== "..") names.pop();
      else if (name === ".." ? !isAbsolute : name !== "" && name !== ".") names.push(name);
    }
    const joined = `${isAbsolute ? "/" : ""}${names.join("/")}` || ".";
    return path.endsWith("/") && joined !== "/" ? `${joined}/` : joined;
  }
  const trimmed = (path) => path.replace(/(?<=.)\/+$/, "");
  function basename(path, suffix) {
    const name = trimmed(path).split("/").at(-1);
    return suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name;
  }
  function resolve(...paths) {
    const all = [plan.directory, ...paths];
    const root = all.findLastIndex((path) => path.startsWith("/"));
    return trimmed(normalize(all.slice(root).join("/")));
  }

  return {
    process: {
      argv: ["mcpx", plan.units[0].label, ...plan.args],
      cwd,
      env,
      exit: core.exit,
      get exitCode() {
        return core.exitCode;
      },
      set exitCode(code) {
        core.exitCode = code;
      },
      stderr: stream("stderr"),
      stdout: stream("stdout"),
    },
    Deno: {
      args: plan.args,
      cwd,
      env: {
        get: (name) => env[name],
        has: (name) => Object.hasOwn(env, name),
        set: (name, value) => void Object.assign(env, { [name]: value }),
        toObject: () => ({ ...env }),
      },
      exit: core.exit,
    },
    path: {
      basename,
      dirname(path) {
        const slash = trimmed(path).lastIndexOf("/");
        return slash < 0 ? "." : path.slice(0, slash) || "/";
      },
      extname: (path) => /(?<=[^.].*)\.[^.]*$/.exec(basename(path))?.[0] ?? "",
      isAbsolute: (path) => path.startsWith("/"),
      join: (...paths) => normalize(paths.filter(Boolean).join("/")),
      normalize,
      relative(...ends) {
        const [from, to] = ends.map((path) => resolve(path).split("/").filter(Boolean));
        let shared = 0;
        while (shared < from.length && from[shared] === to[shared]) shared++;
        return [...from.slice(shared).fill(".."), ...to.slice(shared)].join("/");
      },
      resolve,
      sep: "/",
    },
  };
}
