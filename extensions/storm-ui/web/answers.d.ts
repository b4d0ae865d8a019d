// Generated from storm-api's types, by `STORM_API_WRITE=1 cargo test -p storm-api`.

type Rebalance = { rebalanceOptions: RebalanceOptions, };

type RebalanceOptions = { executors: { [key in string]: number },
/**
 * The request is refused unless these components have so many executors now.
 */
ifExecutors: { [key in string]: number }, numWorkers?: number | null, };

type Done = { topologyOperation: string, topologyId: string, status: string, };

type Refusal = {
/**
 * Such as `404 Not Found`.
 */
error: string, errorMessage: string, };

type Checkpoints = { completed: number, last: LastCheckpoint | null, pending: PendingCheckpoint | null,
/**
 * The size of the tasks' latest snapshots, if there is a store.
 */
storedBytes: number | null,
/**
 * The part of that which the latest added.
 */
writtenBytes: number | null, rollbacks: number,
/**
 * The last ten, newest first.
 */
restores: Array<Restore>, };

type LastCheckpoint = { time: number, ageSeconds: number, durationMs: number, };

type PendingCheckpoint = { ageSeconds: number,
/**
 * Once it is a second old: a task, a worker or the store, in words.
 */
waitsFor: string | null,
/**
 * The component of that task.
 */
component: string | null, };

type Restore = { time: number, cause: string, };

type StateName = { name: string,
/**
 * Such as `String` or `(u64, String)`.
 */
keyType: string, };

type Lookup = { value: unknown,
/**
 * It tells a key that has nothing from one whose value is `null`.
 */
found: boolean,
/**
 * Whether a complete checkpoint in the store is known to have the same.
 */
checkpointed: boolean, };

type EventTime = { task: number, standing: Standing,
/**
 * In milliseconds since 1970. There is none before the first tuple, or after the last.
 */
watermarkMs: number | null,
/**
 * How far that is behind the clock.
 */
lagSeconds: number | null,
/**
 * The partition or file that holds it back.
 */
partition: string | null, };

type Standing = "active" | "idle" | "paused" | "ended";

type Component = { spoutId?: string | null, boltId?: string | null, executors: number, tasks: number, queued: number, pending: number,
/**
 * The busiest task's tuples over the mean task's: 1 when they share evenly.
 */
skew: number | null,
/**
 * The share of the time that its most hindered task waited for room downstream.
 */
backpressure: number,
/**
 * By reason, whatever the window.
 */
failuresSinceStart: { [key in string]: number }, stateBytes: number | null, eventTime: EventTime | null, latestError: ComponentError | null,
/**
 * That error again, in Storm's form.
 */
lastError: string, emitted: number, transferred: number, executed?: number | null, acked: number, failed: number,
/**
 * By reason.
 */
failures: { [key in string]: number }, errors: number, panics: number,
/**
 * Emits to the stream of this name, if it has one.
 */
late: number | null, deadLetters: number | null, backpressuredSeconds: number, perSecond: Rates, capacity?: string | null, completeLatency?: string | null, executeLatency?: string | null, processLatency?: string | null, latencyMs: Latencies, };

type ComponentPage = { id: string,
/**
 * The topology's.
 */
name: string, topologyId: string, topologyStatus: Status, componentType: ComponentType, rustType: string, steps: Array<string>, states: Array<StateName>, window: TimeWindow, windowHint: string, windowSeconds: number, spoutSummary?: Array<WindowWork> | null, boltStats?: Array<WindowWork> | null, inputStats: Array<Input>, outputStats: Array<Output>, executorStats: Array<Task>,
/**
 * Newest first.
 */
componentErrors: Array<ComponentError>, userMetrics: UserMetrics, spoutId?: string | null, boltId?: string | null, executors: number, tasks: number, queued: number, pending: number,
/**
 * The busiest task's tuples over the mean task's: 1 when they share evenly.
 */
skew: number | null,
/**
 * The share of the time that its most hindered task waited for room downstream.
 */
backpressure: number,
/**
 * By reason, whatever the window.
 */
failuresSinceStart: { [key in string]: number }, stateBytes: number | null, eventTime: EventTime | null, latestError: ComponentError | null,
/**
 * That error again, in Storm's form.
 */
lastError: string, emitted: number, transferred: number, executed?: number | null, acked: number, failed: number,
/**
 * By reason.
 */
failures: { [key in string]: number }, errors: number, panics: number,
/**
 * Emits to the stream of this name, if it has one.
 */
late: number | null, deadLetters: number | null, backpressuredSeconds: number, perSecond: Rates, capacity?: string | null, completeLatency?: string | null, executeLatency?: string | null, processLatency?: string | null, latencyMs: Latencies, };

type ComponentType = "spout" | "bolt";

type WindowWork = { window: TimeWindow, windowPretty: string, emitted: number, transferred: number, executed?: number | null, acked: number, failed: number,
/**
 * By reason.
 */
failures: { [key in string]: number }, errors: number, panics: number,
/**
 * Emits to the stream of this name, if it has one.
 */
late: number | null, deadLetters: number | null, backpressuredSeconds: number, perSecond: Rates, capacity?: string | null, completeLatency?: string | null, executeLatency?: string | null, processLatency?: string | null, latencyMs: Latencies, };

type Input = { component: string, stream: string, executed: number, acked: number, failed: number, perSecond: ExecutedRate, };

type Output = { stream: string, fields: Array<OutputField>, emitted: number, transferred: number, acked: number, failed: number, perSecond: OutputRates, };

type OutputField = { name: string, type: string, redacted: boolean, };

type OutputRates = { emitted: number, transferred: number, };

type Task = {
/**
 * Storm's name for an executor that has this task alone.
 */
id: string, task: number, executor: number, worker: number, queued: number, pending: number, stateBytes: number | null, eventTime: EventTime | null,
/**
 * One that is not finite has no value.
 */
gauges: { [key in string]: number | null },
/**
 * Such as `1h 0m 5s`.
 */
uptime: string, uptimeSeconds: number, emitted: number, transferred: number, executed?: number | null, acked: number, failed: number,
/**
 * By reason.
 */
failures: { [key in string]: number }, errors: number, panics: number,
/**
 * Emits to the stream of this name, if it has one.
 */
late: number | null, deadLetters: number | null, backpressuredSeconds: number, perSecond: Rates, capacity?: string | null, completeLatency?: string | null, executeLatency?: string | null, processLatency?: string | null, latencyMs: Latencies, };

type ComponentError = { error: string, errorTime: number, errorLapsedSecs: number, errorTask: number, errorWorker: number | null, };

type Occasion = { errorTime: number, errorLapsedSecs: number, errorTask: number, errorWorker: number | null, };

type UserMetrics = { counters: { [key in string]: number },
/**
 * Summed over tasks.
 */
gauges: { [key in string]: number | null }, histograms: { [key in string]: Histogram }, };

type Histogram = { count: number, mean: number, p50: number, p99: number, };

type Sample = { tuples: Array<SampledTuple>, };

type SampledTuple = { task: number, stream: string, fields: Array<SampledField>, };

type SampledField = { name: string,
/**
 * A redacted field has none.
 */
value: string | null, };

type Status = "ACTIVE" | "INACTIVE" | "KILLED" | "ENDING" | "ENDED" | "FAILED";

type TimeWindow = "recent" | "600" | "10800" | "86400" | ":all-time";

type WindowName = { window: TimeWindow, windowPretty: string, };

type Uptime = {
/**
 * Such as `1h 0m 5s`.
 */
uptime: string, uptimeSeconds: number, };

type Work = { emitted: number, transferred: number, executed?: number | null, acked: number, failed: number,
/**
 * By reason.
 */
failures: { [key in string]: number }, errors: number, panics: number,
/**
 * Emits to the stream of this name, if it has one.
 */
late: number | null, deadLetters: number | null, backpressuredSeconds: number, perSecond: Rates, capacity?: string | null, completeLatency?: string | null, executeLatency?: string | null, processLatency?: string | null, latencyMs: Latencies, };

type Rates = { emitted: number, transferred: number, executed: number, acked: number, failed: number, };

type ExecutedRate = { executed: number, };

type Latencies = { complete?: Spread | null, execute?: Spread | null, process?: Spread | null, };

type Spread = { mean: number | null, p50: number | null, p99: number | null, };

type Points = { points: Array<Point>, };

type Point = {
/**
 * In milliseconds since 1970.
 */
time: number,
/**
 * A spout's emits or a bolt's executions. These three are per second.
 */
tuples: number, acked: number, failed: number,
/**
 * A spout's complete latency, or a bolt's execute latency.
 */
meanMs: number | null, p99Ms: number | null, capacity: number, queued: number, };

type Finding = { kind: FindingKind, severity: Severity,
/**
 * The component that it is about.
 */
component: string | null,
/**
 * One sentence. It may begin with that component's name.
 */
headline: string,
/**
 * The evidence, and the remedy.
 */
detail: string,
/**
 * The error that the detail speaks of.
 */
error: string | null,
/**
 * Present if a rebalance of the component to so many executors would help.
 */
executors: number | null, };

type FindingKind = "status" | "workerUnreachable" | "workerRestarted" | "stuckCall" | "stuckBolt" | "stuckCheckpoint" | "stalledWatermark" | "bottleneck" | "failures" | "errors" | "deadLetters" | "lateEvents";

type Severity = "good" | "note" | "warning" | "critical";

type Cluster = { stormVersion: string, topologies: number, executorsTotal: number, tasksTotal: number, };

type TopologyList = { topologies: Array<ListedTopology>, };

type ListedTopology = {
/**
 * A run that has ended has no such figures.
 */
recent: Totals | null, id: string, name: string, status: Status, ending: Ending | null, endTime: number | null,
/**
 * The error that it ended with.
 */
failure: string | null, bottleneck: string | null,
/**
 * How the run stands, and then the gravest first. There is always one.
 */
findings: Array<Finding>, workersTotal: number, workersUnreachable: number, executorsTotal: number, tasksTotal: number,
/**
 * Such as `1h 0m 5s`.
 */
uptime: string, uptimeSeconds: number, };

type Summary = { id: string, name: string, status: Status, ending: Ending | null, endTime: number | null,
/**
 * The error that it ended with.
 */
failure: string | null, bottleneck: string | null,
/**
 * How the run stands, and then the gravest first. There is always one.
 */
findings: Array<Finding>, workersTotal: number, workersUnreachable: number, executorsTotal: number, tasksTotal: number,
/**
 * Such as `1h 0m 5s`.
 */
uptime: string, uptimeSeconds: number, };

type Ending = "inputEnded" | "drained" | "cut" | "failed";

type Topology = { window: TimeWindow, windowHint: string, windowSeconds: number, msgTimeout: number, topologyStats: Array<WindowTotals>, spouts: Array<Component>, bolts: Array<Component>, edges: Array<Edge>, workers: Array<WorkerRow>, stateful: boolean, checkpoints: Checkpoints | null, configuration: Configuration, id: string, name: string, status: Status, ending: Ending | null, endTime: number | null,
/**
 * The error that it ended with.
 */
failure: string | null, bottleneck: string | null,
/**
 * How the run stands, and then the gravest first. There is always one.
 */
findings: Array<Finding>, workersTotal: number, workersUnreachable: number, executorsTotal: number, tasksTotal: number,
/**
 * Such as `1h 0m 5s`.
 */
uptime: string, uptimeSeconds: number, };

type Totals = { emitted: number, transferred: number, acked: number, failed: number, completeLatency: string, perSecond: TotalRates, };

type TotalRates = { emitted: number, acked: number, failed: number, };

type WindowTotals = { window: TimeWindow, windowPretty: string, emitted: number, transferred: number, acked: number, failed: number, completeLatency: string, perSecond: TotalRates, };

type Edge = { from: string, to: string, stream: string, isDefaultStream: boolean, grouping: string, fields: Array<string>, feedback: boolean, perSecond: number, backpressured: boolean, };

type WorkerRow = { worker: number, reachable: boolean, restarted: boolean, executorsTotal: number, componentNumTasks: { [key in string]: number }, perSecond: ExecutedRate, };

type Configuration = { "topology.workers": number, "topology.message.timeout.secs": number, "topology.max.spout.pending": number | null, "topology.acker.executors": number | null, "topology.executor.receive.buffer.size": number, "topology.debug": boolean, };

type Health = { status: string,
/**
 * Only for a request that could use the API.
 */
problems?: Array<string> | null, };
