// Runs a script in the daemon, with the host's leave for each of its calls.

import type { ExecFrame, Question, ScriptCall } from "./api.ts";
import type { Caller, Link } from "./link.ts";

const MAX_SHOWN_CALLS = 50;

export interface ChildCall {
  tool: string;
  status: "running" | "completed" | "error" | "denied";
  durationMs?: number;
}

export interface Progress {
  title: string;
  /** The latest. */
  calls: ChildCall[];
}

export interface Overseer {
  isHeadless: boolean;
  /** Rejects if the call is not allowed. */
  permit(call: ScriptCall): Promise<void>;
  show(progress: Progress): void;
}

export interface Outcome extends Progress {
  output: string;
  hasFailed: boolean;
  /** Why calls were not allowed, as the host said it. */
  denials: Error[];
}

class Run {
  /** Closes the stream, and so stops the script. */
  readonly closer = new AbortController();
  private readonly calls = new Map<number, ChildCall>();
  private readonly denials: Error[] = [];
  private readonly notes: string[] = [];
  private printed = "";
  private count = 0;

  constructor(
    private readonly link: Link,
    private readonly caller: Caller,
    private readonly overseer: Overseer,
  ) {}

  take(frame: ExecFrame): Outcome | undefined {
    switch (frame.type) {
      case "stdout":
        this.printed += frame.text;
        break;
      case "emit":
        this.printed += `${JSON.stringify(frame.value)}\n`;
        break;
      case "stderr":
        this.notes.push(frame.text.trimEnd());
        break;
      case "log":
        this.notes.push(`${frame.level}: ${frame.message} ${spell(frame.fields)}`.trimEnd());
        break;
      case "warning":
        this.notes.push(frame.message);
        break;
      case "artifact":
        this.notes.push(`artifact ${frame.artifact.name}: mcpx artifact get ${frame.artifact.id}`);
        break;
      case "callStart":
        this.note(frame, "running");
        break;
      case "callEnd":
        this.note(frame, frame.ok ? "completed" : "error", frame.durationMs);
        break;
      case "question":
        // The stream is read meanwhile, since other calls go on.
        this.settle(frame.question, frame.call).catch((error) => this.closer.abort(error));
        break;
      case "end":
        return this.end(frame);
    }
    return undefined;
  }

  private note(call: Omit<ScriptCall, "args">, status: ChildCall["status"], durationMs?: number) {
    const tool = `${call.namespace}.${call.tool}`;
    if (durationMs === undefined) this.count += 1;
    this.calls.set(call.id, { tool, status, durationMs });
    for (const [id, old] of this.calls) {
      if (this.calls.size <= MAX_SHOWN_CALLS) break;
      if (old.status !== "running") this.calls.delete(id);
    }
    this.show(`${tool}: ${status}`);
  }

  private show(title: string) {
    this.overseer.show({ title, calls: [...this.calls.values()] });
  }

  private async settle({ id, server, params }: Question, call?: ScriptCall | null) {
    const asked = `${server} asks ${spell(params.message)}`;
    if (!call && !this.overseer.isHeadless) {
      return this.show(`${asked} Run: mcpx elicit answer ${id}`);
    }
    if (!call) this.notes.push(`${asked} Nobody is here to answer.`);
    const action = call ? await this.verdict(call) : "cancel";
    const caller = { ...this.caller, signal: this.closer.signal };
    try {
      await this.link.ask("POST /v1/elicit/{id}/{action}", {}, caller, id, action);
    } catch (error) {
      // A script that has ended withdraws its questions, and its result is still to be read.
      const { status } = await this.link.ask("GET /v1/elicit/{id}", {}, caller, id);
      if (status === "open") throw error;
    }
  }

  private async verdict(call: ScriptCall) {
    try {
      await this.overseer.permit(call);
      return "accept";
    } catch (error) {
      this.denials.push(error instanceof Error ? error : new Error(String(error)));
      if (!this.closer.signal.aborted) this.note(call, "denied");
      return "decline";
    }
  }

  private end({ result, exitCode, error }: Extract<ExecFrame, { type: "end" }>): Outcome {
    const failure = exitCode === 0 ? "" : (error ?? `the script exited with ${exitCode}`);
    const denials = new Set(this.denials.map((it) => it.message));
    const parts = [this.printed.trimEnd(), spell(result), ...this.notes, ...denials, failure];
    return {
      title: `${this.count} ${this.count === 1 ? "call" : "calls"}`,
      calls: [...this.calls.values()],
      output:
        parts.filter(Boolean).join("\n") ||
        "The script gave nothing. End it with an expression, or use emit().",
      hasFailed: exitCode !== 0,
      denials: this.denials,
    };
  }
}

function spell(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

export async function exec(
  link: Link,
  script: { source: string; timeout?: string },
  caller: Caller,
  overseer: Overseer,
): Promise<Outcome> {
  const run = new Run(link, caller, overseer);
  const signal = AbortSignal.any([run.closer.signal, ...(caller.signal ? [caller.signal] : [])]);
  const { source, timeout } = script;
  const request = { source, options: { timeout, stream: true, approve: true } };
  try {
    for await (const frame of link.stream("POST /v1/exec", request, { ...caller, signal })) {
      const outcome = "type" in frame ? run.take(frame) : undefined;
      if (outcome) return outcome;
    }
    throw new Error("the daemon stopped before the script had ended");
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    run.closer.abort();
  }
}
