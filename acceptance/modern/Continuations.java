// Checks continuations themselves: nesting, pinning, moving between threads, stack walks, overflow and collection.
// since: 21
// javac: --add-exports java.base/jdk.internal.vm=ALL-UNNAMED
// vm: --add-exports java.base/jdk.internal.vm=ALL-UNNAMED
import java.lang.invoke.MethodHandles;
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import jdk.internal.vm.Continuation;
import jdk.internal.vm.ContinuationScope;

public class Continuations {
    static final ContinuationScope OUTER = new ContinuationScope("outer"), INNER = new ContinuationScope("inner");
    static List<String> names(StackTraceElement[] trace) { return Arrays.stream(trace).map(f -> f.getMethodName().replaceAll("\\$.*", "")).toList(); }
    static void tryYield(String where) {
        try { System.out.println(where + ": " + Continuation.yield(OUTER)); } catch (IllegalStateException e) { System.out.println(where + ": " + e.getMessage()); }
    }
    static void finish(Runnable body) { for (Continuation c = new Continuation(OUTER, body); !c.isDone(); ) c.run(); }
    static class Initialiser { static { tryYield("in an initialiser"); } static void touch() {} }
    public static class Unloadable implements Runnable {
        static void pause(ContinuationScope scope) { Continuation.yield(scope); System.out.println("its class is still there"); }
        public void run() { pause(OUTER); }
    }
    static int depth;
    static void overflow() { depth++; overflow(); }
    static volatile boolean spinning = true;
    static void spin(CountDownLatch started) { started.countDown(); while (spinning) {} }

    public static void main(String[] args) throws Exception {
        Continuation nested = new Continuation(OUTER, () -> {
            Continuation inner = new Continuation(INNER, () -> { long[] own = {7}; Continuation.yield(OUTER); Continuation.yield(INNER); System.out.println("inner ends " + own[0]); });
            while (!inner.isDone()) { inner.run(); System.out.println("inner returned"); }
        });
        nested.run();
        System.out.println(names(nested.getStackTrace()));
        System.gc();
        Thread other = new Thread(nested::run); other.start(); other.join();
        System.out.println("done " + nested.isDone());

        finish(Initialiser::touch);
        finish(() -> { synchronized (OUTER) { tryYield("in a monitor"); } });
        finish(() -> { Continuation.pin(); tryYield("in a section"); Continuation.unpin(); tryYield("after it"); });
        try { finish(() -> { Continuation.yield(OUTER); throw new ArithmeticException("out"); }); } catch (ArithmeticException e) { System.out.println(e); }
        finish(() -> { try { overflow(); } catch (StackOverflowError e) { tryYield("after an overflow"); } });

        byte[] bytes = Continuations.class.getResourceAsStream("Continuations$Unloadable.class").readAllBytes();
        var hidden = new Continuation(OUTER, (Runnable) MethodHandles.lookup().defineHiddenClass(bytes, true, MethodHandles.Lookup.ClassOption.NESTMATE).lookupClass().getConstructor().newInstance());
        hidden.run(); System.gc(); hidden.run();

        List<WeakReference<Object>> held = new ArrayList<>();
        Continuation abandoned = new Continuation(OUTER, () -> { Object own = new Object(); held.add(new WeakReference<>(own)); Continuation.yield(OUTER); System.out.println(own); });
        abandoned.run(); System.gc();
        System.out.println("kept while suspended: " + (held.get(0).get() != null) + " " + abandoned.isDone());
        abandoned = null; System.gc();
        System.out.println("freed once abandoned: " + (held.get(0).get() == null));

        Thread.startVirtualThread(() -> {
            System.out.println(names(new Throwable().getStackTrace()));
            System.out.println("walked " + StackWalker.getInstance().walk(frames -> frames.map(f -> f.getMethodName().replaceAll("\\$.*", "")).toList()));
        }).join();
        Thread parked = Thread.startVirtualThread(LockSupport::park);
        while (parked.getState() != Thread.State.WAITING) Thread.sleep(1);
        System.out.println(names(parked.getStackTrace()));
        CountDownLatch started = new CountDownLatch(1);
        Thread busy = Thread.startVirtualThread(() -> spin(started));
        started.await();
        List<String> mounted = names(busy.getStackTrace());
        System.out.println(mounted.subList(mounted.indexOf("spin"), mounted.size()));
        System.out.println("carriers show it: " + Thread.getAllStackTraces().values().stream().anyMatch(trace -> names(trace).contains("spin")));
        spinning = false;
    }
}
