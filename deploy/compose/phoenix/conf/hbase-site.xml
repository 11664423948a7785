<!-- HBase in one process on a local disk: for a trial, not for data that matters. -->
<configuration>
  <property><name>hbase.cluster.distributed</name><value>false</value></property>
  <property><name>hbase.tmp.dir</name><value>${user.dir}/data/tmp</value></property>
  <property><name>hbase.rootdir</name><value>file://${user.dir}/data/hbase</value></property>
  <property><name>hbase.zookeeper.quorum</name><value>127.0.0.1</value></property>
  <property><name>hbase.master.hostname</name><value>localhost</value></property>
  <property><name>hbase.master.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.master.info.port</name><value>-1</value></property>
  <property><name>hbase.master.wait.on.regionservers.maxtostart</name><value>1</value></property>
  <property><name>hbase.unsafe.regionserver.hostname</name><value>localhost</value></property>
  <property><name>hbase.regionserver.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.regionserver.info.port</name><value>-1</value></property>
  <property><name>hbase.regionserver.wal.codec</name><value>org.apache.hadoop.hbase.regionserver.wal.IndexedWALEditCodec</value></property>
  <property><name>hbase.wal.provider</name><value>filesystem</value></property>
  <property><name>hbase.unsafe.stream.capability.enforce</name><value>false</value></property>
  <property><name>zookeeper.session.timeout.localHBaseCluster</name><value>120000</value></property>
  <property><name>phoenix.queryserver.http.port</name><value>8765</value></property>
  <!-- With the JMX endpoint on, the Query Server dies at start: "JMXJsonServlet is not a javax.servlet.Servlet". -->
  <property><name>phoenix.queryserver.jmxjsonendpoint.disabled</name><value>true</value></property>
</configuration>
