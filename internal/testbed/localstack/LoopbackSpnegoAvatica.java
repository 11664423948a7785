import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URL;
import java.util.List;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.apache.calcite.avatica.remote.Service;
import org.apache.calcite.avatica.server.AvaticaHandler;
import org.apache.calcite.avatica.server.HttpServer;
import org.apache.calcite.avatica.server.ServerCustomizer;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.AbstractHandler;

/**
 * Avatica's own server, SPNEGO and sessions, on loopback. It passes the bytes of each call on to a Query Server. The
 * arguments are a port, a principal, its keytab, and the Query Server's URL.
 */
public class LoopbackSpnegoAvatica extends AbstractHandler implements AvaticaHandler {
  private final URL queryServer;

  LoopbackSpnegoAvatica(URL queryServer) {
    this.queryServer = queryServer;
  }

  @Override
  public void handle(String target, Request base, HttpServletRequest request, HttpServletResponse response)
      throws IOException {
    HttpURLConnection call = (HttpURLConnection) queryServer.openConnection();
    call.setDoOutput(true);
    call.setRequestProperty("Content-Type", request.getContentType());
    request.getInputStream().transferTo(call.getOutputStream());
    response.setStatus(call.getResponseCode());
    try (InputStream reply = call.getResponseCode() < 400 ? call.getInputStream() : call.getErrorStream()) {
      reply.transferTo(response.getOutputStream());
    }
    base.setHandled(true);
  }

  @Override
  public void setServerRpcMetadata(Service.RpcMetadataResponse metadata) {
    // The replies carry the Query Server's address.
  }

  public static void main(String[] args) throws Exception {
    ServerCustomizer<Server> loopback = jetty -> ((ServerConnector) jetty.getConnectors()[0]).setHost("127.0.0.1");
    HttpServer server = new HttpServer.Builder<Server>()
        .withPort(Integer.parseInt(args[0]))
        .withSpnego(args[1])
        .withAutomaticLogin(new File(args[2]))
        .withHandler(new LoopbackSpnegoAvatica(new URL(args[3])))
        .withServerCustomizers(List.of(loopback), Server.class)
        .build();
    server.start();
    server.join();
  }
}
