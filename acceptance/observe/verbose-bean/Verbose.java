import java.lang.management.*;

public class Verbose {
    static class Seen {}
    static class Unseen {}

    public static void main(String[] args) {
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        for (boolean on : new boolean[] {true, false}) {
            System.out.println("verbose: " + memory.isVerbose() + " " + classes.isVerbose());
            memory.setVerbose(on);
            classes.setVerbose(on);
            System.gc();
            Object made = on ? new Seen() : new Unseen();
        }
    }
}
