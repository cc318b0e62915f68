// The code cache as a pool, with its manager, its threshold and its part in the non-heap total; and the compiler's bean.
// vm: -Xmixed -Xbatch -XX:ReservedCodeCacheSize=32m
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import javax.management.*;

public class CodeCachePool {
    static int sink;

    static void work() {
        TreeMap<String, Integer> counts = new TreeMap<>();
        for (int i = 0; i < 30_000; i++) counts.merge(String.format("%x", i * 31 % 977), 1, Integer::sum);
        sink += counts.size();
    }

    static long used(String name) {
        return ManagementFactory.getMemoryPoolMXBeans().stream().filter(p -> p.getName().equals(name)).findAny().get().getUsage().getUsed();
    }

    public static void main(String[] args) throws Exception {
        MemoryPoolMXBean pool = ManagementFactory.getMemoryPoolMXBeans().stream().filter(p -> p.getName().equals("CodeCache")).findAny().get();
        System.out.println(pool.getObjectName() + ": " + pool.getType() + ", " + List.of(pool.getMemoryManagerNames()) + ", max " + pool.getUsage().getMax());
        System.out.println("thresholds " + pool.isUsageThresholdSupported() + " " + pool.isCollectionUsageThresholdSupported() + ", after collection " + pool.getCollectionUsage());
        MemoryManagerMXBean manager = ManagementFactory.getMemoryManagerMXBeans().get(0);
        System.out.println(manager.getObjectName() + ": " + List.of(manager.getMemoryPoolNames()) + ", collects " + (manager instanceof GarbageCollectorMXBean));

        BlockingQueue<Notification> notifications = new LinkedBlockingQueue<>();
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener((n, x) -> notifications.add(n), null, null);
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        long time = compiler.getTotalCompilationTime(), before = pool.getUsage().getUsed();
        pool.setUsageThreshold(before + 5000);
        work();
        Notification notification = notifications.poll(30, TimeUnit.SECONDS);
        System.out.println(notification.getType() + " " + MemoryNotificationInfo.from((javax.management.openmbean.CompositeData) notification.getUserData()).getPoolName());
        System.out.println("peak has grown " + (pool.getPeakUsage().getUsed() > before));
        System.out.println(compiler.getObjectName() + ": timed " + compiler.isCompilationTimeMonitoringSupported() + ", took time " + (compiler.getTotalCompilationTime() > time));

        // Retired code may be freed between the readings.
        long parts = used("CodeCache") / 2 + used("Metaspace");
        MemoryUsage total = ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage();
        System.out.println("in the total " + (total.getUsed() >= parts) + ", whose max is " + total.getMax());
        System.gc();
        for (var collector : ManagementFactory.getPlatformMXBeans(com.sun.management.GarbageCollectorMXBean.class))
            if (collector.getName().equals("MarkSweepCompact"))
                System.out.println("at a collection " + (collector.getLastGcInfo().getMemoryUsageAfterGc().get("CodeCache").getUsed() > 0));

        var options = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        for (String name : "ReservedCodeCacheSize SegmentedCodeCache BackgroundCompilation UseCompiler UseInterpreter PrintCompilation".split(" "))
            System.out.println(name + " " + options.getVMOption(name).getValue());
    }
}
