import java.lang.foreign.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;

/** A block this large is unmapped when it is freed, so an access that outlived its arena would crash. */
public class SharedClose {
    static final long SIZE = 40 << 20;

    public static void main(String[] args) throws Exception {
        List<Consumer<MemorySegment>> uses = List.of(
            segment -> segment.get(ValueLayout.JAVA_LONG, SIZE - 8),
            segment -> segment.asSlice(0, 1 << 16).fill((byte) 1),
            segment -> MemorySegment.copy(segment, 0, segment, 1 << 16, 1 << 16),
            segment -> segment.asByteBuffer().putInt(64, 1));
        Set<String> endings = Collections.synchronizedSet(new TreeSet<>());
        for (int round = 0; round < 12; round++) {
            Arena arena = Arena.ofShared();
            MemorySegment segment = arena.allocate(SIZE, 8);
            CountDownLatch running = new CountDownLatch(uses.size());
            List<Thread> threads = uses.stream().map(use -> Thread.ofPlatform().start(() -> {
                try { while (true) { use.accept(segment); running.countDown(); } }
                catch (RuntimeException e) { endings.add(e.toString()); }
            })).toList();
            running.await();
            // Java 21 may refuse while an access is under way.
            while (arena.scope().isAlive()) try { arena.close(); } catch (IllegalStateException busy) { Thread.yield(); }
            for (Thread thread : threads) thread.join();
        }
        System.out.println(endings);
    }
}
