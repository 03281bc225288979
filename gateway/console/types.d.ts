// The parts of the API's answers that the console reads. /openapi.json has them whole.

type View = import("preact").ComponentChildren;
type Json = Record<string, any>;
type Role = "viewer" | "editor" | "admin";

interface Me {
  name: string;
  owner: boolean;
  token: Json;
  projects: Project[];
  now: string;
}
interface Project {
  name: string;
  role: Role;
  delegation: boolean;
  monthly_cap?: number;
}

/** What every page knows. */
interface Desk {
  me: Me;
  project: Project;
  /** The project's API path. */
  path: string;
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
  notification?: Json;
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
  arguments?: unknown;
  title?: string;
  summary?: string;
  paths?: string[];
  options?: string[];
  price?: string;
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
  credits: { spent: number; budget?: number; add?: number };
  pause_reason?: string;
  pause_detail?: string;
  pausing: boolean;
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
  progress?: Json;
  todos?: Json[];
  requirements?: Json[];
  files?: string[];
  rounds?: { number: number; assignments: Assignment[] }[];
  spend_by_member?: { member: string; credits: number }[];
  receipt?: Json;
}

interface Start {
  schedule?: Json;
  trigger?: Json;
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
  next_times?: string[];
  fired_today: number;
  queued: number;
}

interface Step extends Json {
  name: string;
  kind: string;
  needs: string[];
  state: string;
}
interface Column<T> {
  title: string;
  cell: (row: T) => View;
  figure?: boolean;
}
