import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { OPTIONS } from "../../../../mcpx/plugin/src/core/options.ts";
import { load } from "./host.ts";
import { folder, mcpx, play, project, start, write } from "./world.ts";

await play({
  async off() {
    const here = project("notes");
    const quiet = await load(here, {
      daemonTools: false,
      instructions: false,
      toolTiming: false,
      annotate: false,
    });
    assert.deepEqual(quiet.tools, ["mcpx_discover", "mcpx_exec", "mcpx_observe"]);
    assert.deepEqual(await quiet.system(), ["first"]);
    assert.equal(await quiet.exec("1 + 1"), "2");
    const call = { tool: "read", sessionID: "main", callID: "read" };
    await quiet.hook("tool.execute.before", call);
    await quiet.hook("tool.execute.after", call);
    assert.deepEqual(mcpx(here, "log", "--kind=outside"), []);

    const bare = await load(here, { tools: false });
    assert.deepEqual(bare.tools, [
      "mcpx_daemon_forget",
      "mcpx_daemon_select",
      "mcpx_daemon_status",
    ]);
    assert.match((await bare.system()).join(), /mcpx search WORDS/);
  },

  async sources() {
    const here = project("notes", { plugin: { daemonTools: false } });
    assert.equal((await load(here)).tools.length, 3);
    assert.equal((await load(here, { daemonTools: true })).tools.length, 6);
    process.env.MCPX_PLUGIN_DAEMON_TOOLS = "off";
    process.env.MCPX_PLUGIN_ENV = "lavish";
    const host = await load(here, { daemonTools: true, colour: "red" });
    assert.equal(host.tools.length, 3);
    assert.deepEqual(host.warnings, [
      "mcpx: option colour is ignored: there is no such option",
      "mcpx: MCPX_PLUGIN_ENV is ignored: it must be minimal or full",
    ]);

    delete process.env.MCPX_PLUGIN_ENV;
    const settings: Record<string, unknown>[] = mcpx(folder("bare"), "settings", "list");
    assert.deepEqual(
      Object.fromEntries(
        settings.filter((it) => it.scope === "plugin").map((it) => [it.key, it.default]),
      ),
      Object.fromEntries(Object.entries(OPTIONS).map(([name, it]) => [`plugin.${name}`, it[1]])),
    );
  },

  async backend() {
    const here = project("notes");
    const log = write("runs", "");
    const bin = write("wrapper", `#!/bin/sh\necho "$*" >> ${log}\nshift\nmcpx "$@"\n`, 0o755);
    const runs = async (backend: string) => {
      write(log, "");
      const host = await load(here, { bin, binArgs: ["a, b"], backend });
      assert.match(await host.exec("await tools.notes.read_note()"), /^read_note/);
      return readFileSync(log, "utf8");
    };
    await assert.rejects(runs("socket"), /no daemon is running/);
    assert.match(await runs("cli"), /^a, b request POST \/v1\/exec/m);
    assert.doesNotMatch(await runs("auto"), /request/);
    assert.equal(await runs("socket"), "");

    const without = await load(here, { bin: "/absent/mcpx" });
    assert.match(await without.exec("7"), new RegExp(`^7\n.*pid ${start(here).pid}`));
    mcpx(here, "stop");
    await assert.rejects(without.exec("7"), /cannot run \/absent\/mcpx.*MCPX_PLUGIN_BIN/);
  },
});
