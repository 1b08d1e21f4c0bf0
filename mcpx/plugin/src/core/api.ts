// Generated from `mcpx openapi` by: REWRITE=1 cargo nextest run --profile full -E 'test(/generated::/)'

export interface Operations {
  "GET /v1/catalog": {
    request: { budget?: number | null; };
    response: Catalog;
  };
  "GET /v1/elicit/{id}": {
    request: { [key: string]: never };
    response: Question;
  };
  "GET /v1/log": {
    request: { after?: number | null; chain?: string | null; failed?: boolean; kind?: string | null; limit?: number | null; server?: string | null; session?: string | null; since?: string | null; text?: string | null; tool?: string | null; until?: string | null; };
    response: Log;
  };
  "GET /v1/resolve": {
    request: { dir: string; };
    response: Resolved;
  };
  "GET /v1/search": {
    request: { limit?: number | null; q: string; };
    response: Tools;
  };
  "GET /v1/settings": {
    request: { [key: string]: never };
    response: SettingList;
  };
  "GET /v1/stats": {
    request: { since?: string | null; top?: number | null; view?: View; };
    response: Stats;
  };
  "GET /v1/status": {
    request: { [key: string]: never };
    response: Status;
  };
  "GET /v1/types": {
    request: { server?: string | null; tool?: string | null; };
    response: Types;
  };
  "POST /v1/elicit/{id}/{action}": {
    request: Reply;
    response: Question;
  };
  "POST /v1/exec": {
    request: ExecRequest;
    response: ExecAnswer;
  };
  "POST /v1/log": {
    request: OutsideRecord;
    response: Record;
  };
}

export type AnyExecAnswer = ExecResult | Task | ExecFrame;

export type Artifact = {
  createdAt: string;
  expiresAt?: string | null;
  id: string;
  mimeType: string;
  name: string;
  session?: string | null;
  size: number;
  token?: string | null;
  uri: string;
};

export type Catalog = {
  failures: Array<Failure>;
  shown: number;
  text: string;
  tokens: number;
  total: number;
};

export type ExecAnswer = AnyExecAnswer;

export type ExecFrame = {
  trace: string;
  type: "start";
} | {
  text: string;
  type: "stdout";
} | {
  text: string;
  type: "stderr";
} | {
  type: "emit";
  value: unknown;
} | ScriptLog & {
  type: "log";
} | {
  message: string;
  type: "warning";
} | {
  artifact: Artifact;
  type: "artifact";
} | ScriptCall & {
  type: "callStart";
} | {
  durationMs: number;
  error?: string | null;
  id: number;
  namespace: string;
  ok: boolean;
  tool: string;
  type: "callEnd";
} | {
  call?: ScriptCall | null;
  question: Question;
  type: "question";
} | {
  error?: string | null;
  exitCode: number;
  generated?: { [key: string]: string } | null;
  result?: unknown;
  type: "end";
};

export type ExecOptions = {
  approve?: boolean;
  args?: Array<string>;
  before?: string | null;
  env?: { [key: string]: string };
  export?: string | null;
  file?: string | null;
  files?: { [key: string]: string };
  inline?: boolean;
  keep?: boolean;
  ns?: Array<string> | null;
  onError?: string | null;
  onSuccess?: string | null;
  permissions?: string | null;
  prefix?: string | null;
  runtime?: string | null;
  session?: string | null;
  stopAtQuestion?: boolean;
  stream?: boolean;
  suffix?: string | null;
  task?: boolean;
  timeout?: string | null;
  typecheck?: boolean | null;
};

export type ExecRequest = {
  options?: ExecOptions;
  source: string;
};

export type ExecResult = {
  artifacts: Array<Artifact>;
  emits: Array<unknown>;
  error?: string | null;
  exitCode: number;
  generated?: { [key: string]: string } | null;
  isNull?: boolean;
  logs: Array<ScriptLog>;
  result: unknown;
  stderr: string;
  stdout: string;
  warnings: Array<string>;
};

export type Failure = {
  error: string;
  server: string;
};

export type InstanceStatus = {
  calls: number;
  draining: boolean;
  key: string;
  pid?: number | null;
};

export type Log = {
  cursor?: number;
  records: Array<Record>;
  truncated?: boolean;
};

export type OutsideRecord = {
  durationMs?: number | null;
  kind?: RecordKind | null;
  message?: string | null;
  name: string;
  ok?: boolean | null;
  parent?: string | null;
  server?: string | null;
  session?: string | null;
  trace?: string | null;
};

export type Question = {
  createdAt: string;
  expiresAt?: string | null;
  id: string;
  method: string;
  params: { [key: string]: unknown };
  server: string;
  status: QuestionStatus;
  task?: string | null;
  token?: string | null;
};

export type QuestionStatus = "open" | "answered" | "declined" | "cancelled" | "withdrawn";

export type Record = {
  arguments?: string | null;
  durationMs?: number | null;
  host?: string | null;
  id: number;
  kind: string;
  message?: string | null;
  name?: string | null;
  ok: boolean;
  parent?: string | null;
  project?: string | null;
  server?: string | null;
  session?: string | null;
  time: string;
  token?: string | null;
  trace?: string;
};

export type RecordKind = "outside" | "exec";

export type Reply = {
  content?: { [key: string]: unknown } | null;
};

export type Resolved = {
  configFiles: Array<string>;
  dir: string;
  endpoint?: string | null;
  running: boolean;
  socket: string;
};

export type ScriptCall = {
  args: { [key: string]: unknown };
  id: number;
  namespace: string;
  tool: string;
};

export type ScriptLog = {
  fields?: { [key: string]: unknown } | null;
  level: string;
  message: string;
};

export type ServerState = "stopped" | "running" | "failed" | "disabled";

export type ServerStatus = {
  command: Array<string>;
  error?: string | null;
  file: string;
  instances?: Array<InstanceStatus>;
  kind?: string | null;
  name: string;
  namespace: string;
  pids: Array<number>;
  state: ServerState;
  waiting?: number;
};

export type SettingList = {
  settings: Array<SettingValue>;
};

export type SettingValue = {
  default: unknown;
  description: string;
  flag?: string;
  hot: boolean;
  key: string;
  origin?: string | null;
  owner?: string | null;
  scope: string;
  source: string;
  value: unknown;
  variable?: string;
};

export type Stats = {
  rows: Array<StatsRow>;
  totals: StatsRow;
};

export type StatsRow = {
  calls: number;
  errors: number;
  lastAt?: string | null;
  maxMs?: number | null;
  message?: string | null;
  name?: string | null;
  p50Ms?: number | null;
  p95Ms?: number | null;
  p99Ms?: number | null;
  server?: string | null;
  session?: string | null;
  totalMs: number;
  trace?: string | null;
};

export type Status = {
  configFiles: Array<string>;
  directory?: string | null;
  endpoint?: string | null;
  isConfigNamed?: boolean;
  pid?: number | null;
  running: boolean;
  servers: Array<ServerStatus>;
  socket: string;
  tokenFile?: string | null;
  warnings: Array<string>;
};

export type Task = {
  createdAt: string;
  failure?: TaskFailure | null;
  id: string;
  lastUpdatedAt: string;
  method: string;
  name: string;
  questions: Array<Question>;
  result?: { [key: string]: unknown } | null;
  server?: string | null;
  status: TaskStatus;
  statusMessage?: string | null;
  token?: string | null;
  ttlMs?: number | null;
};

export type TaskFailure = {
  error: string;
  httpStatus: number;
  rpcError?: { [key: string]: unknown } | null;
};

export type TaskStatus = "working" | "input_required" | "failed" | "cancelled" | "completed";

export type Tools = {
  failures: Array<Failure>;
  tools: Array<{ [key: string]: unknown }>;
};

export type Types = {
  failures: Array<Failure>;
  text: string;
};

export type View = "calls" | "errors" | "servers" | "sessions" | "slowest";
