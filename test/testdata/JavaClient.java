import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.admin.AdminClient;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Drives Kafka's own clients on partition 0 of a topic. Arguments: BROKER TOPIC. Each line of input is
 * "PRODUCER VERB [TEXT]". A producer is named after its codec, or is transactional if its name starts with "tx".
 */
public class JavaClient {
  public static void main(String[] args) throws Exception {
    String broker = args[0];
    String topic = args[1];
    Map<String, KafkaProducer<String, String>> producers = new HashMap<>();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] words = line.split(" ", 3);
      var producer = producers.computeIfAbsent(words[0], name -> open(broker, topic, name));
      switch (words[1]) {
        case "begin" -> producer.beginTransaction();
        case "commit" -> producer.commitTransaction();
        case "abort" -> producer.abortTransaction();
        case "send" -> producer.send(new ProducerRecord<>(topic, 0, "key", words[2])).get();
        case "tombstone" -> producer.send(new ProducerRecord<>(topic, 0, "key", null)).get();
        case "delete-before" -> {
          try (var admin = AdminClient.create(Map.<String, Object>of("bootstrap.servers", broker))) {
            var before = RecordsToDelete.beforeOffset(Long.parseLong(words[2]));
            admin.deleteRecords(Map.of(new TopicPartition(topic, 0), before)).all().get();
          }
        }
        default -> throw new IllegalArgumentException(line);
      }
    }
    producers.values().forEach(KafkaProducer::close);
  }

  private static KafkaProducer<String, String> open(String broker, String topic, String name) {
    boolean transactional = name.startsWith("tx");
    Map<String, Object> settings = transactional
        ? Map.of("bootstrap.servers", broker, "transactional.id", topic + name)
        : Map.of("bootstrap.servers", broker, "compression.type", name);
    var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    if (transactional) {
      producer.initTransactions();
    }
    return producer;
  }
}
