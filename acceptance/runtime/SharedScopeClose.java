// Checks that closing a shared scope of Java 17's incubating API waits for accesses in other threads.
// until: 17
// javac: --add-modules jdk.incubator.foreign
// vm: --add-modules=jdk.incubator.foreign
import java.util.concurrent.CountDownLatch;
import jdk.incubator.foreign.*;

public class SharedScopeClose {
    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 5; round++) {
            ResourceScope scope = ResourceScope.newSharedScope();
            // A block this large is unmapped when it is freed.
            MemorySegment segment = MemorySegment.allocateNative(40 << 20, scope);
            CountDownLatch running = new CountDownLatch(1);
            Thread user = new Thread(() -> {
                try { while (true) { MemoryAccess.setLong(segment, 1); running.countDown(); } }
                catch (IllegalStateException e) { System.out.println("refused"); }
            });
            user.start();
            running.await();
            while (scope.isAlive()) try { scope.close(); } catch (IllegalStateException busy) { Thread.yield(); }
            user.join();
        }
    }
}
