// Checks virtual threads under strain: scoped values after a stack overflow, and a monitor that is fought over
// while its users are interrupted and traced.
// since: 25
import java.util.ArrayList;

public class VirtualUnderStrain {
    static final ScopedValue<Integer> DEPTH = ScopedValue.newInstance();
    static void descend(int n) { ScopedValue.where(DEPTH, n).run(() -> descend(DEPTH.get() + 1)); }

    public static void main(String[] args) throws Exception {
        Thread.startVirtualThread(() -> ScopedValue.where(DEPTH, -5).run(() -> {
            try { descend(0); } catch (StackOverflowError e) { System.out.println("after the overflow: " + DEPTH.get()); }
        })).join();

        int[] count = {0};
        var threads = new ArrayList<Thread>();
        for (int i = 0; i < 200; i++) threads.add((i % 50 == 0 ? Thread.ofPlatform() : Thread.ofVirtual()).start(() -> {
            for (int n = 0; n < 500; n++) synchronized (count) {
                count[0]++;
                if (n % 50 == 0) try { count.notifyAll(); count.wait(1); Thread.yield(); } catch (InterruptedException e) {}
            }
        }));
        for (int n = 0; n < 300; n++) { threads.get(n % 200).getStackTrace(); threads.get(n * 7 % 200).interrupt(); }
        for (Thread thread : threads) thread.join();
        System.out.println("count " + count[0]);
    }
}
