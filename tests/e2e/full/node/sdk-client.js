// Lists and calls with the official TypeScript SDK, and prints what it got as JSON.
// Usage: sdk-client.js (v1 | v2) (http URL | sse URL | stdio COMMAND ARGUMENT...)
const [generation, transport, target, ...args] = process.argv.slice(2);

const v1 = (module) => require(`@modelcontextprotocol/sdk/client/${module}.js`);
const v2 = (module) => require(`@modelcontextprotocol/client${module}`);
const sdk =
  generation === "v1"
    ? { ...v1("index"), ...v1("streamableHttp"), ...v1("sse"), ...v1("stdio") }
    : { ...v2(""), ...v2("/stdio") };

const transports = {
  http: () => new sdk.StreamableHTTPClientTransport(new URL(target)),
  sse: () => new sdk.SSEClientTransport(new URL(target)),
  stdio: () => new sdk.StdioClientTransport({ command: target, args, env: process.env }),
};

async function main() {
  const options =
    generation === "v2" ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {};
  const client = new sdk.Client({ name: "sdk-client", version: "1" }, options);
  await client.connect(transports[transport]());
  const names = (entries) => entries.map((entry) => entry.name);
  const call = { namespace: "fake", tool: "add", arguments: { a: 2, b: 3 } };
  const report = {
    tools: names((await client.listTools()).tools),
    called: await client.callTool({ name: "mcpx_call", arguments: call }),
    prompts: names((await client.listPrompts()).prompts),
    prompt: await client.getPrompt({ name: "fake_greet", arguments: { name: "Ada" } }),
    resource: await client.readResource({ uri: "mcpx://fake/demo://welcome" }),
  };
  console.log(JSON.stringify(report));
  await client.close();
}

main();
