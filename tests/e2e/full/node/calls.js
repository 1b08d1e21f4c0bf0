// Calls tools with the official TypeScript SDK, and prints the text of each result as JSON.
// Usage: calls.js CALLS COMMAND ARGUMENT...
// CALLS is a JSON array of names and arguments. Each form is answered with "Ada".
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

async function main(calls, command, ...args) {
  const client = new Client({ name: "calls", version: "1" }, { capabilities: { elicitation: {} } });
  const answer = { action: "accept", content: { value: "Ada" } };
  client.setRequestHandler(ElicitRequestSchema, () => answer);
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  // With the list, the SDK checks each result against its tool's schema.
  await client.listTools();
  const texts = [];
  for (const [name, values] of JSON.parse(calls)) {
    texts.push((await client.callTool({ name, arguments: values })).content[0].text);
  }
  console.log(JSON.stringify(texts));
  await client.close();
}

main(...process.argv.slice(2));
