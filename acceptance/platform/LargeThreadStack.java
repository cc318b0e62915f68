import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/** A thread starts with a stack of most of the machine's memory, which is only address space until it is used. */
public class LargeThreadStack {
    public static void main(String[] arguments) throws InterruptedException {
        long stackSize = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize() / 4 * 3;
        Thread thread = new Thread(null, () -> System.out.println("started"), "large", stackSize);
        thread.start();
        thread.join();
    }
}
