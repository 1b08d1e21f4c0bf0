import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { type AddressInfo, createServer } from "node:net";
import { load, VERSION } from "./host.ts";
import { folder, mcpx, play, project, start, until } from "./world.ts";

await play({
  async instructions() {
    const [only, ...rest] = await (await load(folder("here"))).system();
    assert.deepEqual(rest, []);
    assert.match(`${only}`, /^first\n\n.*mcpx_discover.*mcpx_exec/);
  },

  async environment() {
    const here = project("notes");
    const env = await (await load(here)).shell("child");
    assert.deepEqual(env, {
      MCPX_SESSION_ID: "child",
      MCPX_PARENT_SESSION_ID: "main",
      MCPX_DAEMON_ENDPOINT: mcpx(here, "status").socket,
      MCPX_TRACE_ID: "call",
      MCPX_HARNESS: "opencode",
      MCPX_HARNESS_VERSION: VERSION,
    });
    const elsewhere = { cwd: folder("elsewhere"), env: { ...process.env, ...env } };
    execFileSync("mcpx", ["call", "notes.read_note"], elsewhere);
    const [{ session, parent }] = mcpx(here, "log");
    assert.deepEqual([session, parent], ["child", "call"]);
  },

  async minimal() {
    const here = folder("here");
    assert.deepEqual(await (await load(here, { env: "minimal" })).shell(), {
      MCPX_SESSION_ID: "main",
    });
    assert.equal(mcpx(here, "status").running, false);
  },

  async timing() {
    const here = project("notes");
    const host = await load(here);
    const [read, edit] = ["read", "edit"].map((tool) => ({ tool, sessionID: "s", callID: tool }));
    assert(read && edit);
    await host.hook("tool.execute.before", read);
    await host.hook("tool.execute.before", edit);
    await host.hook("tool.execute.after", read);
    const part = { ...edit, type: "tool", state: { status: "error", error: "cut at \ud83d" } };
    const event = { type: "message.part.updated", properties: { part } };
    // opencode may send an event more than once.
    await host.hook("event", { event });
    await host.hook("event", { event });

    const rows: Record<string, number>[] = mcpx(here, "stats");
    const seen = rows.map((it) => `${it.server}.${it.name} ${it.calls} ${it.errors}`).sort();
    assert.deepEqual(seen, ["opencode.edit 1 1", "opencode.read 1 0"]);
    assert(rows.every((it) => Number(it.maxMs) > 0));
  },

  async retry() {
    const here = folder("here");
    const patient = await load(here, { discoveryRetry: "1h" });
    const eager = await load(here, { discoveryRetry: 0 });
    for (const host of [patient, eager]) assert(!(await host.shell()).MCPX_DAEMON_ENDPOINT);
    const { socket } = start(here);
    assert.equal((await eager.shell()).MCPX_DAEMON_ENDPOINT, socket);
    assert.equal((await patient.shell()).MCPX_DAEMON_ENDPOINT, undefined);

    // A daemon that hangs, and time limits that run out only when told to.
    let requests = 0;
    const hung = createServer(() => requests++).listen(0, "127.0.0.1");
    await until("it listens", () => hung.address());
    process.env.MCPX_DAEMON_ENDPOINT = `http://127.0.0.1:${(hung.address() as AddressInfo).port}`;
    const limits: AbortController[] = [];
    AbortSignal.timeout = () => {
      const limit = new AbortController();
      limits.push(limit);
      return limit.signal;
    };
    const first = eager.shell();
    await until("it is asked", () => requests, first);
    limits[0]?.abort();
    assert.equal((await first).MCPX_SESSION_ID, "main");
    assert.equal((await eager.shell()).MCPX_SESSION_ID, "main");
    assert.match(eager.warnings.join(), /no daemon answers in time/);
    delete process.env.MCPX_DAEMON_ENDPOINT;
    await until("one answers", async () => (await eager.shell()).MCPX_DAEMON_ENDPOINT === socket);
  },
});
