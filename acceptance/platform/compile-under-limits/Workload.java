import java.lang.management.ManagementFactory;
import java.util.ArrayList;

public class Workload {
    static class Base { int getValue() { return 1; } }
    static class Derived extends Base { int getValue() { return 2; } }

    static long sumValues(Base source) {
        long sum = 0;
        for (int index = 0; index < 100_000; index++) sum += source.getValue();
        return sum;
    }

    static boolean hasCode() {
        return ManagementFactory.getMemoryPoolMXBeans().stream()
            .anyMatch(pool -> pool.getName().startsWith("Code") && pool.getUsage().getUsed() > 0);
    }

    public static void main(String[] arguments) throws Exception {
        var retained = new ArrayList<byte[]>();
        for (int count = 0; count < 100_000; count++) retained.add(new byte[1000]);
        System.gc();
        boolean hasCompiler = ManagementFactory.getCompilationMXBean() != null;
        for (int round = 0; round < 300 || hasCompiler && !hasCode(); round++) sumValues(new Base());
        long sum = sumValues((Base) Class.forName("Workload$Derived").getDeclaredConstructor().newInstance());
        System.out.println("sum " + sum + ", retained " + retained.size());
    }
}
