// The command /mcpx of opencode's terminal UI, which chooses a daemon.

import type { TuiPluginApi, TuiPluginModule } from "@opencode-ai/plugin/tui";
import { Daemons, describe, OWN } from "./core/daemons.ts";
import { feature } from "./core/probe.ts";
import { PICKER_COMMAND } from "./opencode.ts";

const FORGET = "forget";

async function open(api: TuiPluginApi, given: object) {
  const say = (message: string, variant: "success" | "warning" | "error") =>
    api.ui.toast({ title: "mcpx", message, variant });
  const daemons = await Daemons.open(api.state.path.directory, given, (it) => say(it, "warning"));
  const route = api.route.current;
  const caller = { session: "params" in route ? (route.params?.sessionID as string) : undefined };

  async function take(value: string) {
    if (value === FORGET) return daemons.forget(caller);
    // The home screen has no session yet.
    const wanted = daemons.options.get("remember");
    const span = wanted === "session" && !caller.session ? "until-gone" : wanted;
    return `Chosen (${span}): ${describe(await daemons.choose(value, span, caller))}.`;
  }

  const running = (await daemons.running()).map(({ endpoint, status }) => ({
    title: status.configFiles[0] ?? "No config",
    description: status.servers.map(({ namespace }) => namespace).join(", "),
    footer: `pid ${status.pid}`,
    value: endpoint,
  }));
  api.ui.dialog.replace(() =>
    api.ui.DialogSelect({
      title: "Which mcpx daemon?",
      options: [
        ...running,
        { title: "This directory's own", value: OWN },
        { title: "Forget my choice", value: FORGET },
      ],
      onSelect({ value }) {
        api.ui.dialog.clear();
        return take(value).then(
          (message) => say(message, "success"),
          (error) => say(error.message, "error"),
        );
      },
    }),
  );
}

const picker: TuiPluginModule = {
  id: "mcpx.picker",
  async tui(api, given = {}) {
    const command = {
      name: PICKER_COMMAND,
      title: "Choose the mcpx daemon",
      category: "mcpx",
      namespace: "palette",
      slashName: "mcpx",
      run: () => feature("plugin-ui", "picker", () => open(api, given), undefined),
    };
    api.keymap.registerLayer({ commands: [command] });
  },
};

export default picker;
