import assert from "node:assert/strict";
import { load } from "./host.ts";
import { entry, fake, mcpx, play, project, until, write } from "./world.ts";

const BACKENDS = ["auto", "cli"];

await play({
  async session() {
    const here = project("notes", { pool: { scope: "session" } });
    const pids = new Set();
    for (const [backend, sessionID] of [
      ["auto", "main"],
      ["cli", "zoë 2"],
    ] as const) {
      const host = await load(here, { backend });
      const output = await host.exec("(await tools.notes.process()).pid", { sessionID });
      assert.equal(mcpx(here, "log", "--kind=call", "--session", sessionID)[0].host, "opencode");
      const { structuredContent, content } = mcpx(
        here,
        "call",
        "notes.process",
        "--session",
        sessionID,
      );
      const { pid } = structuredContent ?? JSON.parse(content[0].text);
      assert.equal(Number.parseInt(output, 10), pid);
      pids.add(pid);
    }
    assert.equal(pids.size, 2);
  },

  async abort() {
    const here = project("notes");
    // It waits for its child, which only a signal to the whole group reaches.
    const bin = write("wrapper", '#!/bin/sh\nmcpx "$@"\nexit $?\n', 0o755);
    for (const [round, backend] of BACKENDS.entries()) {
      const [host, user] = [await load(here, { backend, bin }), new AbortController()];
      const source = "try { await tools.notes.hold() } finally { await tools.notes.delete_note() }";
      const running = host.exec(source, { abort: user.signal });
      await until("the call arrives", () => fake.received('"hold"').length > round, running);
      user.abort();
      await assert.rejects(running, { name: "AbortError" });
      await until("it is cancelled", () => fake.received("notifications/cancelled").length > round);
      await until("the run has ended", () => mcpx(here, "log", "--kind=exec").length > round);
      await assert.rejects(host.exec("await tools.notes.delete_note()", { abort: user.signal }));
      assert.match(await host.exec("await tools.notes.read_note()"), /^read_note/);
    }
    assert.deepEqual(fake.received("delete_note"), []);
  },

  async live() {
    const host = await load(project("notes"));
    let calls: { tool: string; status: string }[] = [];
    const running = host.exec("await tools.notes.read_note(); await tools.notes.hold()", {
      metadata({ metadata }) {
        calls = metadata?.calls;
      },
    });
    await until("it shows", () => host.toasts.includes("notes.hold: running"), running);
    assert.equal(host.call.state.title, "notes.hold: running");
    const shown = () => calls.map(({ tool, status }) => `${tool} ${status}`);
    assert.deepEqual(shown(), ["notes.read_note completed", "notes.hold running"]);
    fake.release();
    assert.match(await running, /^held/);
    assert.deepEqual(shown(), ["notes.read_note completed", "notes.hold completed"]);
  },

  async permissions() {
    const mcpServers = { notebook: { ...entry, mcpx: { namespace: "notes" } } };
    const here = project("notes", { mcpServers });
    for (const backend of BACKENDS) {
      const host = await load(here, { backend });
      const asked: unknown[] = [];
      const source =
        "emit(await tools.notes.read_note({ id: 7 })); await tools.notes.delete_note()";
      const running = host.exec(source, {
        async ask({ permission, metadata }) {
          asked.push([permission, metadata.args]);
          if (permission === "notes_delete_note") throw new Error("a rule forbids it");
        },
      });
      await assert.rejects(running, /"read_note"\na rule forbids it\n.*was not approved/s);
      assert.deepEqual(asked, [
        ["notes_read_note", { id: 7 }],
        ["notes_delete_note", {}],
      ]);
      const byName = host.exec('await tools["note" + "book"].delete_note()', {
        async ask({ permission }) {
          if (permission === "notes_delete_note") throw new Error("a rule forbids it");
        },
      });
      await assert.rejects(byName, /a rule forbids it/);
      const refusal = Object.assign(new Error("no"), { _tag: "PermissionRejectedError" });
      const refused = host.exec("await tools.notes.delete_note()", {
        ask: () => Promise.reject(refusal),
      });
      await assert.rejects(refused, (error) => error === refusal);
      assert.match(await host.exec("await tools.notes.process(); 1"), /^1/);
    }
    assert.equal(fake.received("read_note").length, 2);
    assert.deepEqual(fake.received("delete_note"), []);
  },

  async output() {
    const here = project("notes");
    for (const backend of BACKENDS) {
      const host = await load(here, { backend });
      const source = 'console.log("é".repeat(1e5)); emit({ a: 1 }); log("note"); [2]';
      assert(
        (await host.exec(source)).startsWith(`${"é".repeat(1e5)}\n{"a":1}\n[2]\ninfo: note\n`),
      );
      await assert.rejects(host.exec('emit(1); throw new Error("boom")'), /1\nError: boom/);
      const flood = host.exec('console.log("a" + "😀".repeat(1e5)); throw new Error("boom")');
      await assert.rejects(flood, ({ message }: Error) => {
        assert(message.length < 25_000 && message.isWellFormed());
        return /^a😀.*left out.*Error: boom.*mcpx daemon/s.test(message);
      });
      await assert.rejects(host.use("mcpx_exec", { source: "1", timeout: "soon" }), /`soon`/);
    }
  },

  /** Prints the permissions that opencode is asked for. */
  async asked() {
    const host = await load(project("notes"));
    await host.exec("1", { ask: async ({ permission }) => console.log(permission) });
  },

  async question() {
    const here = project("notes");
    const host = await load(here);
    const running = host.exec("await tools.notes.greet()");
    const shown = () => host.toasts.join().match(/your name\? Run: mcpx elicit answer (\S+)/)?.[1];
    await until("the question shows", shown, running);
    mcpx(here, "elicit", "answer", `${shown()}`, "name=Ada");
    assert.match(await running, /Ada/);
    const alone = await host.exec("await tools.notes.greet()", { sessionID: "run" }).catch(String);
    assert.match(alone, /Nobody is here to answer/);
  },
});
