<!-- The class path of an Avatica server that is newer than the Query Server's own. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ams-consumer</groupId>
  <artifactId>avatica</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.calcite.avatica</groupId>
      <artifactId>avatica-server</artifactId>
      <version>1.26.0</version>
    </dependency>
  </dependencies>
</project>
