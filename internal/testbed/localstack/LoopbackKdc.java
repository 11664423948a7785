import java.io.File;
import org.apache.kerby.kerberos.kerb.server.KdcConfigKey;
import org.apache.kerby.kerberos.kerb.server.SimpleKdcServer;

/** A KDC on loopback. The arguments are a realm, a port, and then each principal followed by its keytab's path. */
public class LoopbackKdc {
  public static void main(String[] args) throws Exception {
    SimpleKdcServer kdc = new SimpleKdcServer();
    // Kerby writes a krb5.conf of its own there.
    File work = new File("kerby");
    work.mkdir();
    kdc.setWorkDir(work);
    kdc.setKdcRealm(args[0]);
    kdc.setKdcHost("127.0.0.1");
    kdc.setKdcTcpPort(Integer.parseInt(args[1]));
    kdc.setAllowUdp(false);
    kdc.getKdcConfig().setString(KdcConfigKey.ENCRYPTION_TYPES, "aes256-cts-hmac-sha1-96 aes128-cts-hmac-sha1-96");
    kdc.init();
    for (int i = 2; i < args.length; i += 2) {
      String principal = args[i] + "@" + args[0];
      kdc.createPrincipal(principal);
      kdc.exportPrincipal(principal, new File(args[i + 1]));
    }
    kdc.start();
    Thread.currentThread().join();
  }
}
