import java.lang.management.*;
import java.nio.file.*;
import java.util.*;
import java.util.function.LongUnaryOperator;

/** Fills the code cache with copies of one class, drops them, and does so again. */
public class Crowd extends ClassLoader {
    public static class Guest implements LongUnaryOperator {
        public long applyAsLong(long seed) {
            long[] cells = new long[4 + (int) (seed & 3)];
            for (int i = 0; i < 40; i++) {
                cells[i % cells.length] += seed = seed * 6364136223846793005L + 1442695040888963407L;
                seed ^= cells[(int) (seed >>> 62)] / (i + 1) + Long.toString(seed & 63).length();
            }
            return seed;
        }
    }

    static final List<Object> kept = new ArrayList<>();

    static long load(int copies) throws Exception {
        byte[] bytes = Files.readAllBytes(Path.of("Crowd$Guest.class"));
        long sum = 0;
        for (int copy = 0; copy < copies; copy++) {
            var guest = (LongUnaryOperator) new Crowd().defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
            kept.add(guest);
            for (int i = 0; i < 1000; i++) sum = guest.applyAsLong(sum + i);
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        MemoryPoolMXBean pool = ManagementFactory.getMemoryPoolMXBeans().stream().filter(p -> p.getName().equals("CodeCache")).findAny().get();
        for (int round = 0; round < 2; round++) {
            System.out.println("sum " + load(Integer.parseInt(args[0])));
            long used = pool.getUsage().getUsed();
            kept.clear();
            System.gc();
            System.out.println("most is freed " + (pool.getUsage().getUsed() < used / 2) + ", peak kept " + (pool.getPeakUsage().getUsed() >= used));
        }
        Files.write(Path.of("maps"), Files.readAllLines(Path.of("/proc/self/maps")));
    }
}
