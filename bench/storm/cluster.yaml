storm.local.hostname: localhost
storm.zookeeper.servers: [localhost]
nimbus.seeds: [localhost]
storm.metricstore.class: org.apache.storm.metricstore.NoOpMetricStore

# One slot for each worker of a complete run.
supervisor.slots.ports: [6700, 6701, 6702, 6703, 6704, 6705, 6706, 6707, 6708, 6709, 6710, 6711, 6712, 6713]

# Start workers promptly.
nimbus.monitor.freq.secs: 2
supervisor.monitor.frequency.secs: 1

# Workers are frozen between their turns, and must not be taken for dead.
storm.zookeeper.session.timeout: 3600000
nimbus.task.launch.secs: 3600
nimbus.task.timeout.secs: 3600
supervisor.worker.timeout.secs: 3600
supervisor.worker.heartbeats.max.timeout.secs: 3600
worker.max.timeout.secs: 3600

# Storm's default heap, with the collector that gives the most throughput, and no GC log.
worker.childopts: -Xmx%HEAP-MEM%m -XX:+UseParallelGC
