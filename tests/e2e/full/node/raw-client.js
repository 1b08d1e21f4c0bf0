// Loads each list of `mcpx serve --raw` with the official TypeScript SDK, and makes some calls that
// give up unless progress comes. Prints the results as JSON.
// Usage: raw-client.js MCPX CALLS
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const [command, calls] = process.argv.slice(2);

async function main() {
  const client = new Client({ name: "raw-client", version: "1" });
  const args = ["serve", "--raw"];
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  const report = {
    tools: (await client.listTools()).tools,
    prompts: (await client.listPrompts()).prompts,
    resources: (await client.listResources()).resources,
    results: [],
  };
  const impatient = { timeout: 3000, resetTimeoutOnProgress: true, onprogress() {} };
  for (const call of JSON.parse(calls)) {
    report.results.push(await client.callTool(call, undefined, impatient));
  }
  console.log(JSON.stringify(report));
  await client.close();
}

main();
