// Generates the plugin's api.ts from `mcpx openapi`, for the operations that its sources name.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { mcpx, play, repository, write } from "./world.ts";

const REWRITE = "REWRITE=1 cargo nextest run --profile full -E 'test(/generated::/)'";
const CORE = join(repository, "mcpx/plugin/src/core");

interface Schema {
  $ref?: string;
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  oneOf?: Schema[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
}

const document = mcpx(".", "openapi");
const referenced = new Set<string>();

function typeOf(schema: Schema): string {
  if (schema.$ref) {
    const name = `${schema.$ref.split("/").at(-1)}`;
    referenced.add(name);
    return schema.properties ? `${name} & ${objectOf(schema)}` : name;
  }
  const values = "const" in schema ? [schema.const] : schema.enum;
  const kinds = () => [schema.type ?? "unknown"].flat().map((kind) => kindOf(kind, schema));
  const union = (schema.oneOf ?? schema.anyOf)?.map(typeOf);
  return (values?.map((it) => JSON.stringify(it)) ?? union ?? kinds()).join(" | ");
}

function kindOf(kind: string, schema: Schema): string {
  if (kind === "array") return `Array<${member(schema.items)}>`;
  return kind === "object" ? objectOf(schema) : kind.replace("integer", "number");
}

function member(schema?: Schema | boolean): string {
  return typeof schema === "object" ? typeOf(schema) : "unknown";
}

function objectOf({ properties, required, additionalProperties: others }: Schema): string {
  const fields = Object.entries(properties ?? {}).map(
    ([name, it]) => `  ${name}${required?.includes(name) ? "" : "?"}: ${member(it)};\n`,
  );
  if (fields.length) return `{\n${fields.join("")}}`;
  return `{ [key: string]: ${others === false ? "never" : member(others)} }`;
}

function operationOf(id: string): string {
  const [method = "", path = ""] = id.split(" ");
  const { parameters, requestBody, responses } = document.paths[path][method.toLowerCase()];
  const query: Schema & { required: string[] } = { required: [], additionalProperties: false };
  for (const { name, schema, required, in: place } of parameters) {
    if (place !== "query") continue;
    query.properties = { ...query.properties, [name]: schema };
    if (required) query.required.push(name);
  }
  const body = (it: { content: Record<string, { schema: Schema }> }) =>
    member(it.content["application/json"]?.schema);
  const request = requestBody ? body(requestBody) : objectOf(query).replace(/\n */g, " ");
  return `  "${id}": {\n    request: ${request};\n    response: ${body(responses[200])};\n  };\n`;
}

function generate(): string {
  const names = readdirSync(join(CORE, ".."), { recursive: true, encoding: "utf8" });
  const sources = names.filter((name) => name.endsWith(".ts") && name !== "core/api.ts");
  const text = sources.map((name) => readFileSync(join(CORE, "..", name), "utf8")).join();
  const ids = [...new Set(text.match(/(?<=")(GET|POST|PUT|DELETE) \/v1\/[^"]+/g))].sort();
  const operations = `export interface Operations {\n${ids.map(operationOf).join("")}}\n`;
  const types = [];
  // The set grows as it is read.
  for (const name of referenced) {
    types.push(`export type ${name} = ${member(document.components.schemas[name])};\n`);
  }
  const heading = `// Generated from \`mcpx openapi\` by: ${REWRITE}\n`;
  return [heading, operations, ...types.sort()].join("\n");
}

await play({
  async fresh() {
    const [file, fresh] = [join(CORE, "api.ts"), generate()];
    if (process.env.REWRITE) write(file, fresh);
    assert(readFileSync(file, "utf8") === fresh, `${file} is stale; run: ${REWRITE}`);
  },
});
