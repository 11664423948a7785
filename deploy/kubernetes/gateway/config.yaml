# Each key is a flag of `ams-consumer gateway --help`.
kafka-brokers: [kafka:9092]
kafka-topic: ambari-metrics

# Where reads go, and writes while Kafka is down.
#collector-url: [http://collector:6188]

# A login, from the optional Secret named ams-consumer-gateway.
#kafka-sasl: scram-sha-512
#kafka-username: ams-gateway
#kafka-password-file: /run/secrets/ams-consumer/kafka-password
