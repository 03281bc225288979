// The parts of the API's answers that the console reads. /openapi.json has them whole.

type View = import("preact").ComponentChildren;
type Json = Record<string, any>;
type Component = (props: any) => View;
type Role = "viewer" | "editor" | "admin";

interface Me {
  name: string;
  owner: boolean;
  token: Token;
  projects: Project[];
  now: string;
}
interface Person {
  name: string;
  active: boolean;
}
interface LeftAutomation {
  project: string;
  name: string;
  enabled: boolean;
}
interface Token {
  id: string;
  kind: string;
  label?: string;
  read_only: boolean;
  issued_at: string;
  expires_at?: string;
}
interface Project {
  name: string;
  role: Role;
  delegation: boolean;
  default_budget: number;
  monthly_cap?: number;
}

/** What every page knows. */
interface Desk {
  me: Me;
  project: Project;
  /** The project's API path. */
  path: string;
  /** False with a read-only token. Even a viewer keeps their own tokens and subscriptions. */
  mayWrite: boolean;
  mayEdit: boolean;
  isAdmin: boolean;
  agents: Session[];
  channels: Session[];
  /** The address of one of the project's pages. */
  link: (page: string) => string;
}

interface Loaded<T> {
  data?: T;
  error?: Error & { status?: number };
}
interface Paged<T> extends Loaded<T[]> {
  showMore?: () => void;
}
interface LogEvent {
  type: string;
  stream: string;
  position: number;
  correlation?: string;
  data: any;
}
interface LiveText {
  session: string;
  task: string;
  root: string;
  call: number;
  text: string;
}

interface Session {
  name: string;
  session: string;
  status: string;
  task?: string;
  task_state?: string;
  chats: string[];
  chat_cards: Card[];
  chat: { spent: number; last_reply: number; budget: number; replying: boolean; waits_for?: Waiting };
  description?: string;
  lead?: string;
  members?: string[];
  agent?: string;
}

interface Message {
  id: string;
  author: string;
  author_kind: string;
  text: string;
  kind: string;
  at: string;
  position: number;
  to?: string;
  task?: string;
  status?: string;
  failure?: string;
  notification?: AgentNotice;
}
interface AgentNotice {
  message: string;
  confidence: number;
  adjusted_from?: number;
  paths?: string[];
}

interface Entry extends Json {
  kind: string;
  position: number;
  at: string;
}
interface Choice {
  letter: string;
  text: string;
  recommended: boolean;
  ends_task: boolean;
}

interface Card {
  id: string;
  kind: string;
  task: string;
  opened_at: string;
  agent?: string;
  tool?: string;
  arguments?: any;
  title?: string;
  summary?: string;
  paths?: string[];
  versions?: Pin[];
  options?: string[];
  price?: string;
}

/** A file's content at one moment. A file that was missing has no `blob`. */
interface Pin {
  path: string;
  blob: string | null;
}

interface Assignment {
  task: string;
  member: string;
  brief: string;
  attempt: number;
  state: string;
  credits: number;
  feedback?: string;
  report?: string;
  verdict?: string;
  shortened?: boolean;
}

interface Bar {
  id: string;
  position: number;
  state: string;
  label: string;
  actions: string[];
  goal: string;
  runner: string;
  elapsed_ms: number;
  credits: { spent: number; budget?: number; add?: number; needed?: number };
  pause_reason?: string;
  pause_detail?: string;
  pausing: boolean;
  waits_for?: Waiting;
  summary?: string;
  choices: Choice[];
  cards: Card[];
  kind: string;
  session: string;
  agent?: string;
  on_failure: string;
  started_at: string;
  stop_question: string;
  parent?: string;
  automation?: string;
  ticker?: string;
  project: string;
  progress?: Progress;
  todos: { content: string; phase: string; status: string }[];
  requirements: { requirement: string; status: string }[];
  files: string[];
  rounds: { number: number; assignments: Assignment[] }[];
  spend_by_member: { member: string; credits: number }[];
  receipt?: StopReceipt;
}
interface Waiting {
  text: string;
  until?: string;
}
interface Progress {
  name: string;
  phase: string;
  summary: string;
  next: string;
  calls_made: number;
  predicted_calls: number;
}
type StopReceipt = Record<"cancelled" | "completed" | "unknown", ReceiptItem[]> & { spent: number };
interface ReceiptItem {
  kind: string;
  name: string;
  count: number;
}
interface InboxItem {
  session: string;
  task: string;
  goal: string;
  since: string;
  card?: Card;
  summary?: string;
  choices: Choice[];
}

interface Why {
  causes: Cause[];
  tasks: WhyTask[];
}
type Cause =
  | { kind: "person"; person: string; at: string }
  | { kind: "message"; message: Message }
  | { kind: "firing"; automation: string; ticker?: string; evidence: unknown }
  | { kind: "task"; task: string; goal: string; agent?: string }
  | { kind: "plan" | "workflow" };
interface WhyTask {
  id: string;
  goal: string;
  agent?: string;
  credits: number;
  call_count: number;
  calls: WhyCall[];
}
interface WhyCall {
  at: string;
  model: string;
  credits: number;
  estimated: boolean;
  error?: string;
  tools: { tool: string }[];
}

interface Start {
  schedule?: Schedule;
  trigger?: Trigger;
}
interface Schedule {
  at?: string;
  cron?: string;
  every?: string;
  time_zone?: string;
  trading_days?: boolean;
}
interface Trigger {
  source: string;
  ticker?: string;
  watchlist?: string;
  /** Its fields depend on the source. */
  condition?: Json;
  at_most?: number;
  at_most_per_ticker?: number;
  time_zone?: string;
}

interface Automation extends Start {
  name: string;
  label: string;
  goal: string;
  enabled: boolean;
  starts: string;
  agent?: string;
  channel?: string;
  budget?: number;
  when_busy?: string;
  lateness?: string;
  lapse_percent?: string;
  runner?: string;
  next_times: string[];
  fired_today: number;
  queued: number;
}

interface Firing {
  at: string;
  outcome: string;
  cause?: string;
  detail?: string;
  task?: string;
  move?: { price: string };
}
interface Rehearsed {
  events: number;
  firings: Firing[];
  firing_count: number;
  skipped_count: number;
  max_credits?: number;
}

interface PlanRevision {
  id: string;
  revision: number;
  status: string;
  title: string;
  prompt: string;
  markdown: string;
  steps: string[];
  task?: string;
  updated_at: string;
}
interface Decision {
  id: string;
  status: string;
  title: string;
  text: string;
  priority: string;
  rationale?: string;
}
interface WorkItem {
  id: string;
  status: string;
  title: string;
  description?: string;
  updated_at: string;
}

interface WorkflowRun {
  hash: string;
  name: string;
  label?: string;
  status: string;
  actions: string[];
  failure?: string;
  task?: string;
  planned_at?: string;
  limits: { budget?: number };
  added_budget: number;
  credits_spent: number;
  step_count: number;
  steps_succeeded: number;
}
interface WorkflowGraph extends WorkflowRun {
  description?: string;
  inputs: Json;
  steps: Step[];
}
interface Step {
  name: string;
  kind: string;
  needs: string[];
  state: string;
  prompt: string;
  agent?: string;
  task?: string;
  reason?: string;
  summary?: string;
}

interface OperationsFigures {
  since: string;
  now: string;
  nodes: number;
  tasks: Record<string, number>;
  self_pauses: Record<string, number>;
  firings: Record<string, number>;
  spend: HourOfSpend[];
  longest_waits: InboxItem[];
  models: { model: string; calls: number; errors: number; p50_ms?: number; p95_ms?: number }[];
  feeds: { name: string; state: string; silent: boolean; detail?: string; last_heard?: string }[];
  projections: { lag: number; unreadable: Record<string, string> };
}
interface HourOfSpend {
  at: string;
  credits: number;
}
interface SpendRow {
  key: Record<string, string | null>;
  calls: number;
  credits: number;
}
interface CapUse {
  kind?: string;
  project?: string;
  automation?: string;
  period: string;
  limit?: number;
  used: number;
}

interface Model {
  name: string;
  model: string;
}
interface Tool {
  name: string;
  description?: string;
  default_policy: string;
}
interface FileVersion {
  path: string;
  version: number;
  at: string;
  author?: string;
  task?: string;
}
interface Subscription {
  id: string;
  person: string;
  scope: string;
  to: { way: string; address?: string; url?: string; channel?: string };
  topics: string[];
  state: string;
  waiting: number;
  last_error?: string;
}
interface Delivery {
  title: string;
  state: string;
  error?: string;
  queued_at: string;
  next_attempt_at?: string;
}

interface Column<T> {
  title: string;
  cell: (row: T) => View;
  figure?: boolean;
}
/** An event whose listener is on an element of this type. */
type EventOn<T extends Element> = Event & { currentTarget: T };
