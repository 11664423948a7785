# Each key is a flag of `ams-consumer run --help`. Test a change with
#   ams-consumer check --config /etc/ams-consumer/config.yaml
# Anyone can read this file, so no key takes a password.

kafka-brokers: [localhost:9092]
kafka-topic: ambari-metrics
kafka-group: ams-consumer

# List each Query Server, not a round-robin balancer.
phoenix-url: [http://localhost:8765]

# Where /metrics, /healthz and /readyz are served.
listen: ":9188"

# Beside a running collector, apply its rules and tell it of new names.
#ams-site: /etc/ambari-metrics-collector/conf/ams-site.xml
#collector-url: [http://localhost:6188]

# Kerberos. The unit's LoadCredential= hands the keytab to the service.
#kafka-sasl: gssapi
#phoenix-auth: spnego
#kerberos-principal: ams-consumer@EXAMPLE.COM
#kerberos-keytab: /run/credentials/ams-consumer.service/keytab
