import assert from "node:assert/strict";
import { chmodSync, symlinkSync } from "node:fs";
import type { TuiDialogSelectProps, TuiPluginApi } from "@opencode-ai/plugin/tui";
import picker from "../../../../mcpx/plugin/src/picker.ts";
import { type Host, load } from "./host.ts";
import { folder, mcpx, play, project, start } from "./world.ts";

/** The project whose daemon answers a session, as a result names it. */
async function answering(host: Host, sessionID = "main") {
  const output = await host.use("mcpx_observe", {}, { sessionID });
  return output.match(/\[mcpx daemon: .*\/(\w+)\/\.mcpx\.json \(pid \d+/)?.[1];
}

await play({
  async order() {
    const [here, other] = [project("here"), project("other")];
    const third = project("third", { daemon: { port: 0 } });
    const { socket } = start(other);
    const host = await load(folder("here/deep"));
    const reason = () => host.use("mcpx_daemon_status");
    assert.match(await reason(), /^In use: .*here\/.*was started/);
    assert.match(await reason(), /^In use: .*here\/.*governs/);
    process.env.MCPX_CONFIG = `${other}/.mcpx.json`;
    assert.match(await reason(), /^In use: .*other\/.*`mcpx status`/);
    delete process.env.MCPX_CONFIG;
    await host.use("mcpx_daemon_select", { daemon: socket });
    assert.equal(await answering(host), "other");
    process.env.MCPX_DAEMON_ENDPOINT = start(third).endpoint;
    assert.match(await (await load(here, { backend: "socket" })).use("mcpx_discover"), /third/);
    process.env.MCPX_DAEMON_ENDPOINT = `${here}/absent`;
    await assert.rejects(answering(host), /cannot reach/);
  },

  async token() {
    const { endpoint } = start(project("other", { daemon: { port: 0 } }));
    const host = await load(project("here", { daemon: { endpoint } }), { backend: "socket" });
    await assert.rejects(answering(host), /token/);
    process.env.MCPX_DAEMON_ENDPOINT = endpoint;
    assert.equal(await answering(host), "other");

    // A blank variable does not vouch for what a file names.
    const near = project("near", { daemon: { endpoint: mcpx("other", "status").socket } });
    process.env.MCPX_DAEMON_ENDPOINT = " ";
    const shell = await (await load(near, { backend: "socket" })).shell();
    assert.equal(shell.MCPX_DAEMON_ENDPOINT, undefined);
  },

  async shortFolder() {
    const here = project("here");
    const short = folder(`mcpx-${process.geteuid?.()}`);
    symlinkSync(start(here).socket, `${short}/s`);
    process.env.MCPX_DAEMON_ENDPOINT = `${short}/s`;
    const host = await load(here, { backend: "socket" });
    chmodSync(short, 0o777);
    await assert.rejects(answering(host), /is not private to you/);
    chmodSync(short, 0o700);
    assert.equal(await answering(host), "here");
  },

  async choose() {
    const { pid } = start(project("other"));
    const host = await load(project("here"));
    assert.match(await host.use("mcpx_daemon_status"), new RegExp(`- .*pid ${pid}, .*: other`));
    process.env.MCPX_DAEMON_ENDPOINT = "none";
    await host.use("mcpx_daemon_select", { daemon: pid });
    const ask = () => Promise.reject(new Error("a rule forbids it"));
    await assert.rejects(host.use("mcpx_daemon_forget", {}, { ask }), /forbids/);
    assert.equal(await answering(host), "other");
    await host.use("mcpx_daemon_forget");
    await assert.rejects(host.use("mcpx_daemon_select", { daemon: pid }, { ask }), /forbids/);
    assert.equal(await answering(host), "here");
    await assert.rejects(host.use("mcpx_daemon_select", { daemon: "1" }), /no running daemon/);

    await host.use("mcpx_daemon_select", { daemon: pid });
    const lasting = { daemon: "own", remember: "indefinite" };
    await host.use("mcpx_daemon_select", lasting, { sessionID: "child" });
    assert.equal(await answering(host, "child"), "here");
  },

  async remember() {
    const [here, other] = [project("here"), project("other")];
    const { socket } = start(other);
    start(here);
    const later = await load(here);
    const choose = async (remember: string) => {
      await later.use("mcpx_daemon_forget");
      await (await load(here, { remember })).use("mcpx_daemon_select", { daemon: socket });
      assert.equal(await answering(later), "other", remember);
    };
    const restart = () => mcpx(other, "restart", "--daemon");

    await choose("session");
    assert.equal(await answering(later, "child"), "other");
    assert.equal(await answering(later, "next"), "here");

    await choose("until-gone");
    assert.equal(await answering(later, "next"), "other");
    restart();
    assert.equal(await answering(later), "here");

    await choose("indefinite");
    mcpx(other, "stop");
    assert.equal(await answering(later), "here");
    assert.match(later.warnings.join(), /the chosen daemon.* is not running/);
    start(other);
    assert.equal(await answering(later, "next"), "other");
    assert.equal(mcpx(here, "settings", "get", "daemon.endpoint").value, "");

    await choose("permanent");
    assert.equal(mcpx(here, "settings", "get", "daemon.endpoint").value, socket);
    assert.equal((await later.shell()).MCPX_DAEMON_ENDPOINT, undefined);
    restart();
    assert.equal(await answering(later, "next"), "other");
    await later.use("mcpx_daemon_forget");
    assert.equal(await answering(later), "here");
  },

  async ambiguity() {
    const [one, two] = [start(project("one")), start(project("two"))];
    const here = folder("here");
    const host = await load(here);
    await assert.rejects(answering(host), ({ message }: Error) =>
      [one.socket, two.socket, "Ask the user"].every((text) => message.includes(text)),
    );
    assert.deepEqual([host.commands, host.warnings], [["mcpx.daemon"], []]);
    assert.equal((await host.shell()).MCPX_DAEMON_ENDPOINT, undefined);
    await host.use("mcpx_daemon_select", { daemon: two.pid });
    assert.equal(await answering(host), "two");

    for (const [options, session] of [
      [{ headless: true }, "next"],
      [{}, "run"],
    ] as const) {
      const alone = await load(here, options);
      const guess = await answering(alone, session);
      assert.match(
        await alone.use("mcpx_discover", {}, { sessionID: session }),
        RegExp(`^${guess}`, "m"),
      );
      assert.equal(alone.warnings.length, 1);
      assert.match(alone.warnings.join(), RegExp(`nobody can be asked.*/${guess}/`));
    }
  },

  async picker() {
    const { socket } = start(project("other"));
    const here = project("here");
    const commands: { name: string; run(): Promise<void> }[] = [];
    const dialogs: TuiDialogSelectProps<string>[] = [];
    const api = {
      state: { path: { directory: here } },
      route: { current: { name: "session", params: { sessionID: "main" } } },
      keymap: { registerLayer: (layer: { commands: [] }) => commands.push(...layer.commands) },
      ui: {
        toast() {},
        dialog: { replace: (render: () => void) => render(), clear() {} },
        DialogSelect: (dialog: TuiDialogSelectProps<string>) => dialogs.push(dialog),
      },
    };
    await picker.tui(api as unknown as TuiPluginApi, undefined, undefined as never);
    await commands.find((it) => it.name === "mcpx.daemon")?.run();
    const [dialog] = dialogs;
    const option = dialog?.options.find((it) => it.value === socket);
    assert.equal(option?.description, "other");
    await dialog?.onSelect?.(option);
    const host = await load(here);
    assert.deepEqual([await answering(host), await answering(host, "next")], ["other", "here"]);
  },
});
