// A virtual thread yields at ever greater depths of compiled frames, until its stack overflows, and then goes on.
// since: 21
// vm: -Xss256k
public class YieldingDeep {
    static int descend(int depth, boolean pauses) {
        if (depth > 0) return descend(depth - 1, pauses) + 1;
        if (pauses) Thread.yield();
        return 0;
    }

    public static void main(String[] args) throws Exception {
        Thread thread = Thread.startVirtualThread(() -> {
            for (int i = 0; i < 50_000; i++) descend(20, i % 100 == 0);
            try { for (int depth = 1000; descend(depth, true) == depth; depth += depth / 2) {} }
            catch (StackOverflowError e) { System.out.println("overflow"); }
            System.out.println(descend(100, true) + " " + Thread.currentThread().getState());
        });
        thread.join();
    }
}
