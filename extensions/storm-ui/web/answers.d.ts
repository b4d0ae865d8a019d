// What the HTTP API answers, as far as the page reads it.

type Rates = Record<"emitted" | "executed" | "acked" | "failed", number>;
type Spread = Record<"mean" | "p50" | "p99", number | null>;

interface Counts {
  emitted: number;
  transferred: number;
  executed?: number;
  acked: number;
  failed: number;
  perSecond: Rates;
}

interface Totals extends Counts {
  completeLatency: string;
}

interface Work extends Counts {
  capacity?: string;
  failures: Record<string, number>;
  latencyMs: Partial<Record<"complete" | "execute" | "process", Spread>>;
  queued: number;
  pending: number;
}

interface Occasion {
  errorLapsedSecs: number;
  errorTask: number;
}

interface Component extends Work, Partial<Occasion> {
  spoutId?: string;
  boltId?: string;
  executors: number;
  tasks: number;
  skew: number | null;
  backpressure: number;
  lastError: string;
}

interface Edge {
  from: string;
  to: string;
  stream: string;
  isDefaultStream: boolean;
  grouping: string;
  fields: string[];
  feedback: boolean;
  perSecond: number;
  backpressured: boolean;
}

interface WorkerRow {
  worker: number;
  reachable: boolean;
  restarted: boolean;
  executorsTotal: number;
  componentNumTasks: Record<string, number>;
  perSecond: Rates;
}

interface Summary {
  id: string;
  name: string;
  status: string;
  failure: string | null;
  bottleneck: string | null;
  uptime: string;
  uptimeSeconds: number;
  workersTotal: number;
  executorsTotal: number;
  tasksTotal: number;
}

interface Topology extends Summary {
  window: string;
  windowSeconds: number;
  msgTimeout: number;
  topologyStats: (Totals & { window: string })[];
  spouts: Component[];
  bolts: Component[];
  edges: Edge[];
  workers: WorkerRow[];
  stateful: boolean;
  configuration: Record<string, unknown>;
}

interface Task extends Work {
  task: number;
  executor: number;
  worker: number;
}

interface ComponentPage extends Component {
  id: string;
  topologyId: string;
  componentType: "spout" | "bolt";
  rustType: string;
  steps: string[];
  inputStats: (Counts & { component: string; stream: string })[];
  outputStats: (Counts & { stream: string; fields: { name: string; type: string }[] })[];
  executorStats: Task[];
  componentErrors: (Occasion & { error: string })[];
  userMetrics: {
    counters: Record<string, number>;
    gauges: Record<string, number | null>;
    histograms: Record<string, Record<"count" | "mean" | "p50" | "p99", number>>;
  };
}

interface Point {
  time: number;
  tuples: number;
  acked: number;
  failed: number;
  meanMs: number | null;
  p99Ms: number | null;
  capacity: number;
  queued: number;
}

interface SampledTuple {
  task: number;
  stream: string;
  fields: { name: string; value: string | null }[];
}
