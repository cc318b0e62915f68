// Metrics libraries read safepoint times and named counters from sun.management's internal beans.
// vm: --add-exports java.management/sun.management=ALL-UNNAMED --add-exports java.management/sun.management.counter=ALL-UNNAMED --add-exports java.base/jdk.internal.perf=ALL-UNNAMED
// javac: --add-exports java.management/sun.management=ALL-UNNAMED --add-exports java.management/sun.management.counter=ALL-UNNAMED --add-exports java.base/jdk.internal.perf=ALL-UNNAMED
import java.lang.management.ManagementFactory;
import java.nio.ByteOrder;
import java.util.List;
import jdk.internal.perf.Perf;
import sun.management.ManagementFactoryHelper;
import sun.management.counter.Counter;

public class InternalBeans {
    static Object findValue(List<Counter> counters, String name) {
        return counters.stream().filter(counter -> counter.getName().equals(name)).findAny().orElseThrow().getValue();
    }

    public static void main(String[] arguments) {
        System.out.println("specification: " + ManagementFactory.getRuntimeMXBean().getManagementSpecVersion());
        var runtime = ManagementFactoryHelper.getHotspotRuntimeMBean();
        var memory = ManagementFactoryHelper.getHotspotMemoryMBean();
        long safepointCount = runtime.getSafepointCount();
        long collectionCount = (Long) findValue(memory.getInternalMemoryCounters(), "sun.gc.collector.1.invocations");
        System.gc();
        System.out.println("more safepoints: " + (runtime.getSafepointCount() > safepointCount));
        System.out.println("consistent times: " + (runtime.getTotalSafepointTime() >= 0 && runtime.getSafepointSyncTime() >= 0));
        System.out.println("new collections: " + ((Long) findValue(memory.getInternalMemoryCounters(), "sun.gc.collector.1.invocations") - collectionCount));
        System.out.println("collector: " + findValue(memory.getInternalMemoryCounters(), "sun.gc.collector.0.name"));
        System.out.println("class bytes: " + (ManagementFactoryHelper.getHotspotClassLoadingMBean().getLoadedClassSize() > 0));
        System.out.println("policy: " + findValue(memory.getInternalMemoryCounters(), "sun.gc.policy.name"));
        var compiler = ManagementFactoryHelper.getHotspotCompilationMBean();
        System.out.println("compiler: " + (compiler.getTotalCompileCount() >= 0 && compiler.getLastCompile().getName() != null));
        var threads = ManagementFactoryHelper.getHotspotThreadMBean();
        System.out.println("internal threads: " + (threads.getInternalThreadCount() > 0 && !threads.getInternalThreadCpuTimes().isEmpty()));

        Perf.getPerf().createLong("sun.rt.probe", 3, 1, 5).order(ByteOrder.nativeOrder()).putLong(0, 42);
        Perf.getPerf().createString("sun.rt.probeName", 1, 5, "text");
        List<Counter> counters = runtime.getInternalRuntimeCounters();
        System.out.println("own counters: " + findValue(counters, "sun.rt.probe") + " " + findValue(counters, "sun.rt.probeName"));
        try {
            Perf.getPerf().createLong("sun.rt.probe", 3, 1, 0);
        } catch (IllegalArgumentException duplicate) {
            System.out.println("a duplicate name is rejected");
        }
    }
}
