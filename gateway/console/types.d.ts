// The types that the console's JSDoc names. The API's are generated from its OpenAPI document, by tests/console/lint.

type Api = import("../../tests/console/api.js").components["schemas"];
type AgentNotice = Api["Notification"];
type Assignment = Api["Assignment"];
type Automation = Api["Automation"];
type Bar = Api["Bar"];
type CapUse = Api["CapUse"];
type Card = Api["BarCard"];
type CardRecord = Api["CardRecord"];
type Cause = Api["WhyCause"];
type Choice = Api["Choice"];
type Decision = Api["DecisionView"];
type Delivery = Api["NoticeDelivery"];
type Entry = Api["TimelineEntry"];
type FileVersion = Api["FileVersion"];
type Firing = Api["FiringReceipt"];
type InboxItem = Api["InboxItem"];
type LeftAutomation = Api["LeftAutomation"];
type Me = Api["Me"];
type Message = Api["SessionMessage"];
type Model = Api["ModelView"];
type Note = Api["NoteView"];
type NoteFigure = Api["NoteFigure"];
type OperationsFigures = Api["Operations"];
type Person = Api["PersonView"];
type Pin = Api["PinnedFile"];
type PlanRevision = Api["PlanView"];
type Progress = Api["TaskProgress"];
type Project = Api["ProjectView"];
type ReceiptItem = Api["ReceiptItem"];
type Rehearsed = Api["Rehearsal"];
type Role = Api["Role"];
type Schedule = Api["Schedule"];
type Session = Api["SessionView"];
type SpendRow = Api["SpendRow"];
type Step = Api["WorkflowStep"];
type Subscription = Api["SubscriptionView"];
type Token = Api["Token"];
type Tool = Api["ToolView"];
type Trigger = Api["Trigger"];
type Waiting = Api["TaskWaiting"];
type Why = Api["Why"];
type WhyCall = Api["WhyCall"];
type WhyTask = Api["WhyTask"];
type WorkItem = Api["ItemView"];
type WorkflowGraph = Api["WorkflowGraph"];
type WorkflowRun = Api["WorkflowRun"];
type Call = Extract<Entry, { kind: "tool_call" }>;
type Start = Pick<Automation, "schedule" | "trigger">;

type View = import("preact").ComponentChildren;
type Json = Record<string, any>;
type Component = (props: any) => View;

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
/** The OpenAPI document does not describe what an event stream carries. */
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

interface Column<T> {
  title: string;
  cell: (row: T) => View;
  figure?: boolean;
}
/** An event whose listener is on an element of this type. */
type EventOn<T extends Element> = Event & { currentTarget: T };
