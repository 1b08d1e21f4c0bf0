// The daemons that the user has chosen. They are in files, since the picker runs apart from the
// rest of the plugin.

import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Caller } from "./link.ts";
import type { Span } from "./options.ts";
import { fingerprint, stateDirectory } from "./state.ts";

export interface Choice {
  endpoint: string;
  span: Exclude<Span, "permanent">;
  pid?: number | null;
}

export class Choices {
  constructor(private readonly directory: string) {}

  /** The session's own, its parent's, or else the directory's. */
  async of({ session, parent }: Caller): Promise<Choice | undefined> {
    for (const owner of [session, parent].filter(Boolean).concat(undefined)) {
      const kept = await readFile(this.file(owner), "utf8")
        .then(JSON.parse)
        .catch(() => undefined);
      if (kept?.version === 1 && typeof kept.endpoint === "string") return kept;
    }
    return undefined;
  }

  async keep(choice: Choice, { session }: Caller) {
    const file = this.file(choice.span === "session" ? session : undefined);
    const draft = `${file}.${randomUUID()}`;
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    await writeFile(draft, JSON.stringify({ version: 1, ...choice }));
    await rename(draft, file);
  }

  /** With no session, it drops the directory's. */
  drop(session?: string) {
    return rm(this.file(session), { force: true });
  }

  private file(session?: string) {
    const name = fingerprint(`${this.directory}\0${session ?? ""}`);
    return join(stateDirectory(), "opencode", `${name}.json`);
  }
}
