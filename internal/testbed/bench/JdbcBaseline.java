import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.hash.Hashing;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/**
 * The collector's write path alone: Phoenix's thick JDBC driver, one executeUpdate a series, and a commit before 50,000
 * rows. With no HTTP server, filters or metadata, it is faster than a real collector.
 *
 * <p>Arguments: ZOOKEEPER_HOST:PORT THREADS. Each line of input names a file with one message a line, and is answered
 * with "ROWS NANOSECONDS". The process stays up between files, so that it is warm.
 */
public class JdbcBaseline {
  private static final int MUTATION_LIMIT = 50_000;
  private static final String UPSERT = "UPSERT INTO METRIC_RECORD_UUID"
      + " (UUID, SERVER_TIME, METRIC_SUM, METRIC_MAX, METRIC_MIN, METRIC_COUNT, METRICS) VALUES (?, ?, ?, ?, ?, ?, ?)";
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Map<List<String>, byte[]> UUIDS = new ConcurrentHashMap<>();

  @JsonIgnoreProperties(ignoreUnknown = true)
  public static class Series {
    public String metricname, appid, hostname, instanceid = "";
    public long starttime;
    public TreeMap<Long, Double> metrics;
  }

  public static class Message {
    public List<Series> metrics;
  }

  public static void main(String[] args) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      System.exit(1);
    });
    String url = "jdbc:phoenix:" + args[0] + ":/hbase";
    int threads = Integer.parseInt(args[1]);
    var pool = Executors.newFixedThreadPool(threads);
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String file = input.readLine(); file != null; file = input.readLine()) {
      List<String> lines = Files.readAllLines(Path.of(file));
      List<Callable<Integer>> shares = IntStream.range(0, threads)
          .mapToObj(i -> lines.subList(i * lines.size() / threads, (i + 1) * lines.size() / threads))
          .<Callable<Integer>>map(share -> () -> store(url, share))
          .toList();
      long start = System.nanoTime();
      int rows = 0;
      for (Future<Integer> stored : pool.invokeAll(shares)) {
        rows += stored.get();
      }
      System.out.println(rows + " " + (System.nanoTime() - start));
    }
    System.exit(0);
  }

  private static int store(String url, List<String> lines) throws Exception {
    var settings = new Properties();
    settings.setProperty("phoenix.mutate.maxSizeBytes", "267386880"); // Ambari's; the default refuses 49,999 rows.
    int rows = 0;
    try (Connection connection = DriverManager.getConnection(url, settings);
        PreparedStatement upsert = connection.prepareStatement(UPSERT)) {
      for (String line : lines) {
        for (Series series : JSON.readValue(line, Message.class).metrics) {
          var points = new DoubleSummaryStatistics();
          series.metrics.values().forEach(points::accept);
          upsert.setBytes(1, uuid(series));
          upsert.setLong(2, series.starttime);
          upsert.setDouble(3, points.getSum());
          upsert.setDouble(4, points.getMax());
          upsert.setDouble(5, points.getMin());
          upsert.setLong(6, points.getCount());
          upsert.setString(7, JSON.writeValueAsString(series.metrics));
          upsert.executeUpdate();
          if (++rows % (MUTATION_LIMIT - 1) == 0) {
            connection.commit();
          }
        }
      }
      connection.commit();
    }
    return rows;
  }

  private static byte[] uuid(Series s) {
    return UUIDS.computeIfAbsent(List.of(s.metricname + s.appid + s.instanceid, s.hostname), key -> ByteBuffer.allocate(20)
        .put(Hashing.murmur3_128().hashBytes(key.get(0).getBytes(StandardCharsets.UTF_8)).asBytes())
        .put(Hashing.murmur3_32().hashBytes(key.get(1).getBytes(StandardCharsets.UTF_8)).asBytes())
        .array());
  }
}
