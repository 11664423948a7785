# Kafka or Phoenix for a trial, from the same POMs as the local stack. SERVER is kafka or phoenix.
FROM maven:3.9-eclipse-temurin-17 AS jars
ARG SERVER
COPY internal/testbed/localstack/${SERVER}.pom.xml /pom.xml
COPY deploy/compose/fetch-jars /
RUN /fetch-jars /pom.xml /server

FROM eclipse-temurin:17-jre
ARG SERVER
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 server && install -d -o server /server /server/data
COPY --from=jars /server /server
COPY deploy/compose/${SERVER} /server
USER server
WORKDIR /server
CMD ["./start"]
