// The mcpx plugin for opencode. opencode calls every export of this file, so it has one.

import type { Plugin } from "@opencode-ai/plugin";
import { Daemons } from "./core/daemons.ts";
import { hooks } from "./hooks.ts";
import { Opencode } from "./opencode.ts";
import { offeredTools } from "./tools.ts";

const mcpx: Plugin = async ({ client, directory }, given = {}) => {
  const opencode = new Opencode(client);
  const daemons = await Daemons.open(directory, given, (message) => opencode.warn(message));
  return { ...hooks(opencode, daemons), tool: offeredTools(opencode, daemons) };
};

export default mcpx;
