// The installed plugin in the pinned opencode, with a mock model on loopback and no downloads.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fake, folder, mcpx, play, project, repository, until, write } from "./world.ts";

const MODULES = join(repository, "target/full/opencode/node_modules");
const OFF = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE", "FFF"];

const SCRIPT = `await tools.notes.delete_note().catch(() => emit("stopped"));
  await tools.notes.hold()`;
const CALLS = [
  { name: "bash", arguments: JSON.stringify({ command: "env | grep ^MCPX_", description: "env" }) },
  { name: "mcpx_exec", arguments: JSON.stringify({ source: SCRIPT }) },
];

interface Chat {
  messages: { role: string; content: string }[];
  tools?: { function: { name: string; parameters: { required?: string[] } } }[];
}

const textsOf = (chat: Chat, role: string) =>
  chat.messages.filter((it) => it.role === role).map((it) => it.content);

/** Makes each of `CALLS` in turn, and then stops. */
function mockModel(chats: Chat[]) {
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const chat = (await request.json()) as Chat;
      chats.push(chat);
      const turn = textsOf(chat, "tool").length;
      const call = CALLS[turn];
      const delta = call
        ? { tool_calls: [{ index: 0, id: `call-${turn}`, type: "function", function: call }] }
        : { content: "done" };
      const choices = [{ index: 0, delta, finish_reason: call ? "tool_calls" : "stop" }];
      const chunk = { choices, usage: { prompt_tokens: 100, completion_tokens: 10 } };
      const headers = { "content-type": "text/event-stream" };
      return new Response(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`, { headers });
    },
  });
}

await play({
  async opencode() {
    const here = project("notes");
    const { directory } = mcpx(here, "plugin", "install");
    // Otherwise opencode downloads its plugin package, which this plugin does not need.
    folder(`${directory}/node_modules`);
    const dependencies = { "@opencode-ai/plugin": "*" };
    write(`${directory}/package-lock.json`, { packages: { "": { dependencies } } });
    const chats: Chat[] = [];
    const options = { baseURL: `${mockModel(chats).url}v1`, apiKey: "none" };
    write(`${directory}/opencode.json`, {
      model: "mock/model",
      enabled_providers: ["mock"],
      provider: { mock: { npm: "@ai-sdk/openai-compatible", options, models: { model: {} } } },
      permission: { "notes_delete_*": "deny" },
      snapshot: false,
    });

    // It downloads ripgrep unless one is on PATH. Nothing here searches.
    const stubs = dirname(write("stubs/rg", "#!/bin/sh\nexit 1\n", 0o755));
    const env = Object.fromEntries([
      ...Object.entries(process.env).filter(([name]) => !name.startsWith("OPENCODE")),
      ...OFF.map((name) => [`OPENCODE_DISABLE_${name}`, "1"]),
      ["PWD", here],
      ["PATH", `${stubs}:${process.env.PATH}`],
    ]);
    const program = join(MODULES, `opencode-${process.platform}-${process.arch}/bin/opencode`);
    const words = [program, "run", "--title=Trial", "Go."];
    const opencode = Bun.spawn(words, { cwd: here, env, stdout: "ignore", stderr: "ignore" });

    while (!fake.received('"hold"').length && opencode.exitCode === null) await Bun.sleep(50);
    const query =
      "SELECT session_id FROM part WHERE data ->> '$.state.title' = 'notes.hold: running'";
    const shown = () =>
      execFileSync(program, ["db", query], { env })
        .toString()
        .match(/ses_\w+/);
    let session: string | undefined;
    await until(
      "opencode shows the child call",
      () => {
        session = shown()?.[0];
        return session;
      },
      opencode.exited,
    );
    fake.release();
    assert.equal(await opencode.exited, 0);
    const log = readFileSync(`${process.env.HOME}/.local/share/opencode/log/opencode.log`, "utf8");
    assert.doesNotMatch(log, /download|install/i);

    const chat = chats.at(-1);
    assert(chat);
    assert.equal(textsOf(chat, "system").length, 1);
    assert.match(textsOf(chat, "system").join(), /mcpx runs this user's MCP servers/);
    const offered = chat.tools?.find((it) => it.function.name === "mcpx_exec");
    assert.deepEqual(offered?.function.parameters.required, ["source"]);
    const [shell = "", script = ""] = textsOf(chat, "tool");
    const { version } = JSON.parse(readFileSync(`${MODULES}/opencode-ai/package.json`, "utf8"));
    for (const line of [
      `MCPX_SESSION_ID=${session}`,
      `MCPX_DAEMON_ENDPOINT=${mcpx(here, "status").socket}`,
      `MCPX_HARNESS_VERSION=${version}`,
    ]) {
      assert(shell.split("\n").includes(line), `${line} is not in:\n${shell}`);
    }
    assert.match(script, /^"stopped"\nheld\n/);
    assert.deepEqual(fake.received("delete_note"), []);

    const names = (...words: string[]) =>
      mcpx(here, ...words).map((it: { name: string }) => it.name);
    assert.deepEqual(names("log", "--server=opencode"), ["bash", "mcpx_exec"]);
    assert.deepEqual(names("stats", "opencode", "tools"), ["bash", "mcpx_exec"]);
    assert.deepEqual(names("stats", "opencode", "projects"), [here]);
    assert.deepEqual(names("stats", "opencode", "agents"), ["build"]);
    assert.deepEqual(names("stats", "opencode", "models"), ["mock/model"]);
    const [row] = mcpx(here, "stats", "opencode", "sessions", "--since=1h");
    assert.deepEqual([row.name, row.title, row.inputTokens], [session, "Trial", 300]);
  },
});
