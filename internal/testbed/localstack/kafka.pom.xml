<!-- The class path of a Kafka broker. -Dkafka.version picks another release. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ams-consumer</groupId>
  <artifactId>kafka-server</artifactId>
  <version>1</version>
  <properties>
    <kafka.version>4.4.0</kafka.version>
    <scala.version>2.13</scala.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_${scala.version}</artifactId>
      <version>${kafka.version}</version>
    </dependency>
    <!-- Without a logger, a broker that fails to start says nothing. -->
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
  <profiles>
    <!-- For releases before 2.4. Their own ZooKeeper client cannot connect on JDK 14 or later. -->
    <profile>
      <id>old</id>
      <properties>
        <scala.version>2.12</scala.version>
      </properties>
      <dependencies>
        <dependency>
          <groupId>org.apache.zookeeper</groupId>
          <artifactId>zookeeper</artifactId>
          <version>3.5.9</version>
          <exclusions>
            <exclusion>
              <groupId>org.slf4j</groupId>
              <artifactId>slf4j-log4j12</artifactId>
            </exclusion>
          </exclusions>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
