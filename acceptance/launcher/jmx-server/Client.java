import java.net.InetAddress;
import java.net.ServerSocket;
import javax.management.ObjectName;
import javax.management.remote.JMXConnectorFactory;
import javax.management.remote.JMXServiceURL;

/** With an argument, prints a free port. Without, connects to its own VM's server. */
public class Client {
    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
                System.out.println(socket.getLocalPort());
            }
            return;
        }
        String port = System.getProperty("com.sun.management.jmxremote.port");
        try (var connector = JMXConnectorFactory.connect(new JMXServiceURL("service:jmx:rmi:///jndi/rmi://127.0.0.1:" + port + "/jmxrmi"))) {
            Object pid = connector.getMBeanServerConnection().getAttribute(new ObjectName("java.lang:type=Runtime"), "Pid");
            System.out.println("served by this process: " + pid.equals(ProcessHandle.current().pid()));
        }
    }
}
