<?xml version="1.0" encoding="UTF-8"?>
<!-- Storm looks for this file by name. The daemons use it too. -->
<Configuration>
  <Appenders>
    <File name="log" fileName="${sys:storm.log.dir}/storm.log">
      <PatternLayout pattern="%d{ISO8601} %level ${sys:storm.id:-daemon} %logger{1}: %message%n"/>
    </File>
  </Appenders>
  <Loggers>
    <Root level="warn">
      <AppenderRef ref="log"/>
    </Root>
  </Loggers>
</Configuration>
