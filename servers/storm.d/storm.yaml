storm.local.hostname: localhost
storm.zookeeper.servers: [localhost]
nimbus.seeds: [localhost]
storm.metricstore.class: org.apache.storm.metricstore.NoOpMetricStore

# Notice changes within seconds, where a production cluster takes tens of them.
storm.zookeeper.session.timeout: 10000
nimbus.monitor.freq.secs: 2
nimbus.code.sync.freq.secs: 2
nimbus.topology.blobstore.deletion.delay.ms: 10000
supervisor.localizer.update.blob.interval.secs: 5
supervisor.monitor.frequency.secs: 1

worker.childopts: -Xmx%HEAP-MEM%m -XX:+UseSerialGC -XX:TieredStopAtLevel=1
