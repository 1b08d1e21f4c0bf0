import assert from "node:assert/strict";
import { load } from "./host.ts";
import { folder, mcpx, play, project } from "./world.ts";

await play({
  async discover() {
    const host = await load(project("notes"));
    assert.match(await host.use("mcpx_discover"), /read_note.*greet|greet.*read_note/s);
    const found = await host.use("mcpx_discover", { query: "delete & erase", namespace: null });
    assert.match(found, /^notes\.delete_note\n/);
    assert.match(await host.use("mcpx_discover", { query: "peek" }), /^notes\.peek \[read-only\]/);
    assert.match(
      await host.use("mcpx_discover", { query: "wipe" }),
      /^notes\.wipe \[destructive\]/,
    );
    const declared = await host.use("mcpx_discover", { namespace: "notes.read_note" });
    assert.match(declared, /read_note\(/);
    assert.doesNotMatch(found + declared, /greet/);
    await assert.rejects(host.use("mcpx_discover", { namespace: "absent" }), /absent/);
  },

  async observe() {
    const here = project("notes");
    mcpx(here, "call", "notes.read_note");
    mcpx(here, "log", "record", "name=deploy", "trace=t", "message=refused");
    const host = await load(here);
    assert.match(await host.use("mcpx_observe"), /read_note.*\n.*deploy/);
    assert.match(await host.use("mcpx_observe", { view: "errors" }), /^.*refused.*\n\[mcpx/);
    assert.match(await host.use("mcpx_observe", { chain: "t" }), /^.*deploy.*\n\[mcpx/);
    assert.match(await host.use("mcpx_observe", { since: "2999-01-01" }), /^Nothing/);
  },

  async arguments() {
    const host = await load(folder("here"));
    const required = async (toolID: string) => {
      const output = { jsonSchema: { required: ["source", "timeout"] } };
      return (await host.hook("tool.definition", { toolID }, output)).jsonSchema.required;
    };
    assert.deepEqual(await required("mcpx_exec"), ["source"]);
    assert.deepEqual(await required("other"), ["source", "timeout"]);
    await assert.rejects(host.use("mcpx_exec"), /`source` is required/);
    await assert.rejects(host.use("mcpx_exec", { code: "1" }), /no argument `code`/);
    await assert.rejects(host.use("mcpx_exec", { source: [] }), /must be a string/);
    await assert.rejects(host.use("mcpx_observe", { view: "all" }), /must be one of log/);
  },
});
