<!-- The class path of HBase, Phoenix and the Query Server, for the local stack and the Compose image. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ams-consumer</groupId>
  <artifactId>phoenix-servers</artifactId>
  <version>1</version>
  <dependencies>
    <!-- With HBase 2.4.15, as in Ambari Metrics 3. -->
    <dependency>
      <groupId>org.apache.phoenix</groupId>
      <artifactId>phoenix-core</artifactId>
      <version>5.1.3</version>
      <exclusions>
        <!-- The Query Server must run on the Jetty inside its own jar. -->
        <exclusion><groupId>org.eclipse.jetty</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.mortbay.jetty</groupId><artifactId>*</artifactId></exclusion>
        <!-- One process on a local disk needs none of these. -->
        <exclusion><groupId>org.apache.hadoop</groupId><artifactId>hadoop-distcp</artifactId></exclusion>
        <exclusion><groupId>org.apache.hadoop</groupId><artifactId>hadoop-hdfs</artifactId></exclusion>
        <exclusion><groupId>org.apache.hbase</groupId><artifactId>hbase-endpoint</artifactId></exclusion>
        <exclusion><groupId>org.apache.hbase</groupId><artifactId>hbase-testing-util</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.apache.phoenix</groupId>
      <artifactId>phoenix-hbase-compat-2.4.1</artifactId>
      <version>5.1.3</version>
    </dependency>
    <!-- Keep it last: it carries a Guava that Hadoop cannot use. -->
    <dependency>
      <groupId>org.apache.phoenix</groupId>
      <artifactId>phoenix-queryserver</artifactId>
      <version>6.0.0</version>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
