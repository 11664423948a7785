package localstack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
)

// KafkaOptions adjust a broker.
type KafkaOptions struct {
	// Version defaults to 4.4.0. A release before 3 gets a ZooKeeper.
	Version string
	// Port is used for the plain listener if it is free.
	Port int
	// Listeners are added to the plain one, each as NAME://host:port.
	Listeners []string
	// Properties are added to server.properties, and JavaFlags to the command line.
	Properties map[string]string
	JavaFlags  []string
}

// Kafka is a cluster of one broker.
type Kafka struct {
	*Server
	// Broker is the address of the plain listener.
	Broker string
	jars   string
}

// Java returns the arguments of java that run a main class with Kafka's jars.
func (k *Kafka) Java(args ...string) []string {
	return append([]string{jdkTool("java"), "-cp", k.jars, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"}, args...)
}

// StartKafka starts another cluster, which Close also ends.
func (s *Stack) StartKafka(ctx context.Context, options KafkaOptions) (*Kafka, error) {
	version := cmp.Or(options.Version, "4.4.0")
	jars, err := s.resolve(ctx, "Kafka "+version, kafkaPOM, "-Dkafka.version="+version)
	if err != nil {
		return nil, err
	}
	server, err := s.newServer("Kafka " + version)
	if err != nil {
		return nil, err
	}
	k := &Kafka{server, Address(FreePort(options.Port)), jars}
	properties := map[string]string{
		"listeners":                                strings.Join(append([]string{"PLAINTEXT://" + k.Broker}, options.Listeners...), ","),
		"log.dirs":                                 k.path("data"),
		"auto.create.topics.enable":                "false",
		"group.initial.rebalance.delay.ms":         "0",
		"log.cleaner.backoff.ms":                   "500",
		"offsets.topic.num.partitions":             "1",
		"offsets.topic.replication.factor":         "1",
		"transaction.state.log.num.partitions":     "1",
		"transaction.state.log.replication.factor": "1",
		"transaction.state.log.min.isr":            "1",
	}
	needsZooKeeper := version < "3"
	if needsZooKeeper {
		// A short session lets a broker that was killed register again at once.
		properties["zookeeper.session.timeout.ms"], properties["zookeeper.connection.timeout.ms"] = "6000", "60000"
		if properties["zookeeper.connect"], err = s.startZooKeeper(ctx, k); err != nil {
			return nil, err
		}
	} else {
		controller := Address(FreePort(0))
		properties["listeners"] += ",CONTROLLER://" + controller
		maps.Copy(properties, map[string]string{
			"process.roles": "broker,controller", "node.id": "1",
			"controller.quorum.voters": "1@" + controller, "controller.listener.names": "CONTROLLER",
		})
	}
	maps.Copy(properties, options.Properties)
	if err := k.write("server.properties", propertiesFile(properties)); err != nil {
		return nil, err
	}
	if !needsZooKeeper {
		format := k.Java("kafka.tools.StorageTool", "format", "-t", "YW1zLWNvbnN1bWVyLWxvYw", "-c", k.path("server.properties"))
		if output, err := Command(ctx, format[0], format[1:]...).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("formatting Kafka's storage: %w\n%s", err, output)
		}
	}
	flags := append([]string{"-Xmx1g", "-Dorg.slf4j.simpleLogger.log.kafka.server=info"}, options.JavaFlags...)
	k.args = k.Java(append(flags, "kafka.Kafka", k.path("server.properties"))...)[1:]
	k.isReady = func(context.Context) bool {
		log := k.Log()
		return strings.Contains(log, "Kafka Server started") || strings.Contains(log, "] started")
	}
	return k, k.Start(ctx)
}

func (s *Stack) startZooKeeper(ctx context.Context, k *Kafka) (address string, err error) {
	server, err := s.newServer("ZooKeeper")
	if err != nil {
		return "", err
	}
	port := FreePort(0)
	err = server.write("zoo.cfg", propertiesFile(map[string]string{
		"dataDir": server.path("data"), "clientPort": fmt.Sprint(port), "clientPortAddress": "127.0.0.1",
		"tickTime": "500", "admin.enableServer": "false",
	}))
	if err != nil {
		return "", err
	}
	server.args = k.Java("-Xmx256m", "-Dzookeeper.jmx.log4j.disable=true", "org.apache.zookeeper.server.ZooKeeperServerMain", server.path("zoo.cfg"))[1:]
	server.isReady = listening(Address(port))
	return Address(port), server.Start(ctx)
}

func propertiesFile(properties map[string]string) string {
	var text strings.Builder
	for key, value := range properties {
		fmt.Fprintf(&text, "%s=%s\n", key, value)
	}
	return text.String()
}
