import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;

/** Takes "disable" or "enable" and then table names, and does what the HBase shell's commands of those names do. */
public class SwitchTables {
  public static void main(String[] args) throws Exception {
    try (Connection connection = ConnectionFactory.createConnection(); Admin admin = connection.getAdmin()) {
      for (int i = 1; i < args.length; i++) {
        TableName table = TableName.valueOf(args[i]);
        if (args[0].equals("disable")) {
          admin.disableTable(table);
        } else if (admin.isTableDisabled(table)) {
          admin.enableTable(table);
        }
      }
    }
  }
}
