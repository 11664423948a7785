import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Stays in a group as Kafka's own consumer, and commits nothing. Arguments: BROKER TOPIC GROUP. */
public class JavaMember {
  public static void main(String[] args) {
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", args[0],
        "group.id", args[2],
        "client.id", "billing",
        "enable.auto.commit", "false",
        "heartbeat.interval.ms", "500");
    var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    consumer.subscribe(List.of(args[1]));
    while (true) {
      consumer.poll(Duration.ofSeconds(1));
    }
  }
}
