import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.metrics2.sink.timeline.AbstractTimelineMetricsSink;
import org.apache.hadoop.metrics2.sink.timeline.TimelineMetric;
import org.apache.hadoop.metrics2.sink.timeline.TimelineMetrics;

/**
 * Posts one series with Ambari's own discovery and posting code, and prints the host that the discovery chose.
 *
 * <p>Arguments: the configured host, the port, the metric's name, the series' host and its start time.
 */
public class AmbariSink extends AbstractTimelineMetricsSink {
  private final String configuredHost;
  private final String port;

  AmbariSink(String configuredHost, String port) {
    this.configuredHost = configuredHost;
    this.port = port;
  }

  public static void main(String[] args) {
    long start = Long.parseLong(args[4]);
    TimelineMetric series = new TimelineMetric();
    series.setMetricName(args[2]);
    series.setAppId("datanode");
    series.setHostName(args[3]);
    series.setStartTime(start);
    series.addMetricValues(Map.of(start, 1.5, start + 1, 4.0));
    TimelineMetrics message = new TimelineMetrics();
    message.getMetrics().add(series);

    AmbariSink sink = new AmbariSink(args[0], args[1]);
    sink.init();
    if (!sink.emitMetrics(message, true)) {
      throw new IllegalStateException("the sink could not post");
    }
    System.out.println("posted to " + sink.getCurrentCollectorHost());
  }

  @Override protected String getCollectorUri(String host) { return constructTimelineMetricUri("http", host, port); }
  @Override protected String getCollectorProtocol() { return "http"; }
  @Override protected String getCollectorPort() { return port; }
  @Override protected int getTimeoutSeconds() { return DEFAULT_POST_TIMEOUT_SECONDS; }
  @Override protected String getZookeeperQuorum() { return null; }
  @Override protected Collection<String> getConfiguredCollectorHosts() { return List.of(configuredHost); }
  @Override protected String getHostname() { return "sink.example.test"; }
  @Override protected boolean isHostInMemoryAggregationEnabled() { return false; }
  @Override protected int getHostInMemoryAggregationPort() { return 0; }
  @Override protected String getHostInMemoryAggregationProtocol() { return "http"; }
}
