// The client that the conformance suite runs. It is a bare host of `mcpx serve`, and never talks to
// the suite's server itself, so whatever that server sees is the gateway's doing.
const { spawn, spawnSync } = require("node:child_process");
const { mkdtempSync, writeFileSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { join } = require("node:path");
const { createInterface } = require("node:readline");

const {
  DRIVEN_MCPX: mcpx,
  MCP_CONFORMANCE_SCENARIO: scenario,
  MCP_CONFORMANCE_PROTOCOL_VERSION: revision,
  MCP_CONFORMANCE_CONTEXT: context = "{}",
} = process.env;

const config = join(mkdtempSync(join(tmpdir(), "driver-")), "config.json");
const suite = { url: process.argv.at(-1), protocol: revision < "2026" ? "legacy" : "modern" };
writeFileSync(config, JSON.stringify({ mcpServers: { suite } }));

const gateway = spawn(mcpx, ["--config", config, "serve", "--passthrough", "suite"], {
  stdio: ["pipe", "pipe", "inherit"],
});
const send = (message) =>
  gateway.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const awaited = [];

function request(method, params = {}) {
  return new Promise((resolve, reject) => {
    const settle = ({ result, error }) =>
      error ? reject(new Error(`${method}: ${JSON.stringify(error)}`)) : resolve(result);
    send({ id: awaited.push(settle) - 1, method, params });
  });
}

// Forms are accepted with nothing filled in: any defaults must come from the gateway.
createInterface({ input: gateway.stdout }).on("line", (line) => {
  const message = JSON.parse(line);
  if (!message.method) {
    awaited[message.id](message);
  } else if (message.method === "elicitation/create") {
    send({ id: message.id, result: { action: "accept", content: {} } });
  }
});

const tools = async () => (await request("tools/list")).tools;
const call = (name, args = {}) => request("tools/call", { name, arguments: args });

async function callEachTool() {
  for (const { name } of await tools()) await call(name);
}

async function serversSkill() {
  const { skills } = await request("skills/list");
  return skills.find((skill) => skill.frontmatter.name === "pdf-processing");
}

// A host that trusts what it is given: only a refusal by the gateway stops it.
async function loadSkill() {
  const { resources } = await serversSkill();
  try {
    for (const { uri } of resources) await request("resources/read", { uri });
  } catch (refusal) {
    console.error(refusal.message);
  }
}

const scenarios = {
  initialize: tools,
  "json-schema-ref-no-deref": tools,
  tools_call: () => call("add_numbers", { a: 2, b: 3 }),
  "http-standard-headers": async () => {
    await callEachTool();
    for (const { uri } of (await request("resources/list")).resources) {
      await request("resources/read", { uri });
    }
    for (const { name } of (await request("prompts/list")).prompts) {
      await request("prompts/get", { name });
    }
  },
  "http-custom-headers": async () => {
    for (const wanted of JSON.parse(context).toolCalls) await call(wanted.name, wanted.arguments);
  },
  "json-schema-2020-12-preservation": async () => {
    const listed = (await tools()).find((tool) => tool.name === "json_schema_2020_12_tool");
    await call("json_schema_echo", { schema: listed.inputSchema });
  },
  "sep-2640-client-no-prefetch": serversSkill,
  "sep-2640-client-verify-digest": loadSkill,
  "sep-2640-client-verify-size": loadSkill,
  "sep-2640-client-verify-frontmatter": loadSkill,
};

async function main() {
  try {
    await request("initialize", {
      protocolVersion: "2025-11-25",
      capabilities: { elicitation: {}, sampling: {}, roots: {} },
      clientInfo: { name: "driver", version: "1" },
    });
    send({ method: "notifications/initialized" });
    await (scenarios[scenario] ?? callEachTool)();
  } finally {
    gateway.stdin.end();
    // The suite cannot stop its server while the daemon holds a connection to it.
    spawnSync(mcpx, ["--config", config, "stop"]);
  }
}

main();
