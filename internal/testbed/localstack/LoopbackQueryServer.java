import java.util.List;
import org.apache.calcite.avatica.server.AvaticaServerConfiguration;
import org.apache.calcite.avatica.server.ServerCustomizer;
import org.apache.hadoop.conf.Configuration;
import org.apache.phoenix.queryserver.server.QueryServer;
import org.apache.phoenix.queryserver.server.ServerCustomizersFactory;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;

/** Runs the Query Server on loopback alone. It has no setting for its address, and takes SQL from anyone. */
public class LoopbackQueryServer implements ServerCustomizersFactory {
  @Override
  public List<ServerCustomizer<Server>> createServerCustomizers(Configuration conf, AvaticaServerConfiguration avatica) {
    return List.of(jetty -> ((ServerConnector) jetty.getConnectors()[0]).setHost("127.0.0.1"));
  }

  public static void main(String[] args) throws Exception {
    // The Query Server finds this class through ServiceLoader, which must see what the source launcher compiled.
    Thread.currentThread().setContextClassLoader(LoopbackQueryServer.class.getClassLoader());
    QueryServer.main(args);
  }
}
