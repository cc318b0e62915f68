// Frames that a virtual thread has not returned to since it was resumed: they are walked, thrown through, outlive their code and keep their classes.
// since: 21
// vm: -Xmn4m -Xss512k
import java.lang.invoke.MethodHandles;
import java.util.*;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;
import java.util.function.ToIntFunction;

public class Resuming {
    static class Base { int value() { return 1; } }
    static class Late extends Base { int value() { return 100; } }
    static Base base = new Base();

    static int descend(int depth, String text, IntSupplier bottom) {
        if (depth == 0) return bottom.getAsInt();
        long[] own = {depth};
        int below;
        try { below = descend(depth - 1, text, bottom); } catch (IllegalStateException e) { if (depth % 16 != 0) throw e; below = -depth; }
        return below + base.value() + (int) own[0] + text.length();
    }

    public static class Passing implements ToIntFunction<IntSupplier> {
        public int applyAsInt(IntSupplier inner) { return inner.getAsInt() + String.valueOf(new StringBuilder("kept")).length(); }
    }

    @SuppressWarnings("unchecked")
    static ToIntFunction<IntSupplier> unloadable() throws Exception {
        byte[] bytes = Resuming.class.getResourceAsStream("Resuming$Passing.class").readAllBytes();
        return (ToIntFunction<IntSupplier>) MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass().getConstructor().newInstance();
    }

    static int descents(StackTraceElement[] trace) { return (int) Arrays.stream(trace).filter(it -> it.getMethodName().equals("descend")).count(); }
    static int pause(IntSupplier then) { Thread.yield(); return then.getAsInt(); }

    public static void main(String[] args) throws Exception {
        Thread thread = Thread.startVirtualThread(() -> {
            long sum = 0;
            for (int i = 0; i < 30_000; i++) {
                int n = i;
                sum += descend(16 + i % 40, "t" + i, () -> pause(() -> { if (n % 50 == 0) throw new IllegalStateException(); return n; }));
            }
            System.out.println(sum);
            System.out.println(descend(200, "", () -> pause(() -> descents(new Throwable().getStackTrace()))));
            System.out.println(descend(200, "", () -> pause(() -> StackWalker.getInstance().walk(frames ->
                    (int) frames.filter(frame -> new byte[100_000].length > 0 && frame.getMethodName().equals("descend")).count()))));
            System.out.println(descend(200, "loaded", () -> pause(() -> { base = new Late(); System.gc(); return pause(() -> 0); })));
            try {
                var passing = new ArrayList<>(List.of(unloadable()));
                for (int i = 0; i < 50_000; i++) passing.get(0).applyAsInt(i % 100 == 0 ? () -> pause(() -> 1) : () -> 1);
                System.out.println(passing.remove(0).applyAsInt(() -> pause(() -> { System.gc(); System.gc(); return pause(() -> 1); })));
            } catch (Exception e) {
                throw new AssertionError(e);
            }
            descend(300, "", () -> pause(() -> { LockSupport.park(Resuming.class); return 0; }));
        });
        while (LockSupport.getBlocker(thread) != Resuming.class || thread.getState() != Thread.State.WAITING) Thread.sleep(5);
        System.gc();
        System.out.println(descents(thread.getStackTrace()));
        LockSupport.unpark(thread);
        thread.join();
    }
}
