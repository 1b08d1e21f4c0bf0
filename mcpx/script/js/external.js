// The entry point for Deno, Node and Bun. Replies come on stdin, and messages go to stdout.

import { Buffer } from "node:buffer";
import fs from "node:fs";
import fetcher from "./fetch.js";
import files from "./files.js";
import node from "./node.js";
import prelude from "./prelude.js";

const MARK = "\u001emcpx";
// Importing `node:process` would make stdin non-blocking.
const { Deno, process } = globalThis;
const chunk = Buffer.alloc(1 << 16);
const lines = [];
let partial = [];
let isReading = false;

/** Retries a read or a write, since a runtime may have made the pipe non-blocking. */
function patiently(transfer) {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

function write(descriptor, bytes) {
  for (let rest = bytes; rest.length > 0; ) {
    const written = Deno?.stdout.writeSync(rest) ?? patiently(() => fs.writeSync(descriptor, rest));
    rest = rest.subarray(written);
  }
}

const send = (json) => write(1, Buffer.from(`${MARK}${json}\n`));

function take(length) {
  if (!length) throw new Error("mcpx ended while the script was running");
  let rest = chunk.subarray(0, length);
  for (let end = rest.indexOf(10); end >= 0; end = rest.indexOf(10)) {
    lines.push(Buffer.concat([...partial, rest.subarray(0, end)]).toString());
    partial = [];
    rest = rest.subarray(end + 1);
  }
  partial.push(Buffer.from(rest));
}

const readNow = () =>
  take(Deno ? Deno.stdin.readSync(chunk) : patiently(() => fs.readSync(0, chunk, 0, chunk.length)));

const readLater = () =>
  Deno?.stdin.read(chunk) ??
  new Promise((resolve, reject) => {
    fs.read(0, chunk, 0, chunk.length, null, (error, length) => {
      if (error?.code === "EAGAIN") setTimeout(() => resolve(readLater()), 1);
      else if (error) reject(error);
      else resolve(length);
    });
  });

/** Reads only while replies are due, so that the runtime can tell when it is idle. */
async function listen() {
  // The request that is being made may be followed by a blocking one.
  await undefined;
  while (!isReading && core.isWaiting()) {
    if (lines.length === 0) {
      isReading = true;
      take(await readLater());
      isReading = false;
    }
    for (const line of lines.splice(0)) core.receive(line);
  }
}

while (lines.length === 0) readNow();
const plan = JSON.parse(lines.shift());

const host = {
  send,
  expect: listen,
  askNow(json) {
    if (isReading)
      throw new Error("this runtime cannot block while calls are pending; await them first");
    send(json);
    for (;;) {
      const index = lines.findIndex((line) => line.startsWith('{"id":0,'));
      if (index >= 0) return lines.splice(index, 1)[0];
      readNow();
    }
  },
  import: (name) => import(new URL(name, import.meta.url).href),
  toBase64: (bytes) => Buffer.from(bytes).toString("base64"),
  fromBase64: (text) => new Uint8Array(Buffer.from(text, "base64")),
  decode: (bytes) => Buffer.from(bytes).toString(),
  exitCode: () => process.exitCode,
  finish() {
    for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  },
};
const core = prelude(plan, host);
const parts = { plan, core, host };
const standIns = node(parts);

function replace(object, members) {
  for (const [name, value] of Object.entries(members)) {
    Reflect.defineProperty(object, name, { value, writable: true, configurable: true });
  }
}

replace(process, { exit: core.exit, argv: standIns.process.argv });
// Node and Bun queue what a pipe does not take at once, so it would come late or never.
for (const [descriptor, stream] of Deno
  ? []
  : [
      [1, process.stdout],
      [2, process.stderr],
    ]) {
  stream.write = (data, ...rest) => {
    write(descriptor, Buffer.from(data, typeof rest[0] === "string" ? rest[0] : undefined));
    if (typeof rest.at(-1) === "function") queueMicrotask(rest.at(-1));
    return true;
  };
}
if (Deno) replace(Deno, { exit: core.exit, args: plan.args });
if (plan.target === "confined") {
  const { fs, Deno: reading } = files(parts);
  const modules = { fs, "fs/promises": fs.promises, ...standIns };
  replace(Deno, { ...reading, ...standIns.Deno });
  replace(globalThis, {
    process: standIns.process,
    fetch: fetcher(parts).bind(null, { Headers, Response }),
    // These write to disk, and ask for no permission.
    caches: undefined,
    localStorage: undefined,
  });
  globalThis[Symbol.for("mcpx.node")] = (name) => modules[name];
}

if (Deno) {
  const on = (type, act) =>
    addEventListener(type, (event) => {
      event.preventDefault();
      act(event);
    });
  on("error", (event) => core.fail(event.error));
  on("unhandledrejection", (event) => core.fail(event.reason));
  on("beforeunload", () => setTimeout(core.idle));
} else {
  process.on("uncaughtException", core.fail);
  process.on("unhandledRejection", core.fail);
  process.on("beforeExit", () => setTimeout(core.idle));
}
core.run();
