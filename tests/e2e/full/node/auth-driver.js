// The client for the suite's `auth/*` scenarios. It is a user at a shell, who makes a call and runs
// whatever login `mcpx` asks for. All that the suite's servers see is the doing of `mcpx`.
const { spawnSync } = require("node:child_process");
const { mkdtempSync, writeFileSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { join } = require("node:path");

const {
  DRIVEN_MCPX: program,
  MCP_CONFORMANCE_SCENARIO: scenario,
  MCP_CONFORMANCE_PROTOCOL_VERSION: revision,
  MCP_CONFORMANCE_CONTEXT: context = "{}",
} = process.env;
const MAX_LOGINS = 3;

const given = JSON.parse(context);
const auth = {
  type: "oauth",
  assumePkce: scenario.includes("endpoint-fallback"),
  clientId: given.client_id,
  clientSecret: given.client_secret,
  privateKey: given.private_key_pem,
  clientMetadataUrl: "https://conformance-test.local/client-metadata.json",
  grant: scenario.includes("client-credentials") ? "client_credentials" : "authorization_code",
};
const suite = { url: process.argv.at(-1), protocol: revision < "2026" ? "legacy" : "modern", auth };
const directory = mkdtempSync(join(tmpdir(), "driver-"));
writeFileSync(join(directory, "config.json"), JSON.stringify({ mcpServers: { suite } }));

const env = {
  ...process.env,
  MCPX_CONFIG: join(directory, "config.json"),
  // A later scenario may get the same port.
  MCPX_STATE_DIR: join(directory, "state"),
  BROWSER: '"$DRIVER_NODE" "$DRIVER_BROWSER"',
  DRIVER_BROWSER: join(__dirname, "browser.js"),
};

function mcpx(...args) {
  const run = spawnSync(program, args, { env, encoding: "utf8" });
  console.error(run.stderr);
  return run;
}

let last = mcpx("call", "suite.test-tool");
for (let logins = 0; logins < MAX_LOGINS; logins++) {
  if (!last.stderr.includes("run `mcpx auth login suite`")) break;
  last = mcpx("auth", "login", "suite");
  if (last.status === 0) last = mcpx("call", "suite.test-tool");
}
mcpx("stop");
process.exitCode = last.status;
