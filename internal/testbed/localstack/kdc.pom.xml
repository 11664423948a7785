<!-- The class path of a Kerberos KDC. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ams-consumer</groupId>
  <artifactId>kdc</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kerby</groupId>
      <artifactId>kerb-simplekdc</artifactId>
      <version>2.1.2</version>
    </dependency>
  </dependencies>
</project>
