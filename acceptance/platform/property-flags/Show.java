import java.lang.management.ManagementFactory;
import java.util.Arrays;

public class Show {
    public static void main(String[] keys) {
        // This loads one of the JDK's own libraries.
        System.out.println("verbose: " + ManagementFactory.getClassLoadingMXBean().isVerbose());
        Arrays.stream(keys).forEach(key -> {
            System.out.println(key + " = " + String.valueOf(System.getProperty(key)).replace(System.getProperty("java.home"), "HOME"));
        });
    }
}
