// Code that was compiled while a class was being initialised makes other threads wait, and throws if the initialiser fails.
import java.util.concurrent.*;
import java.util.function.*;

public class Initialisers {
    static class Slow {
        static int stage = 1;
        static final int LAST;
        static final CompletableFuture<?>[] OTHERS;

        final int seen = stage;

        static int stage() { return stage; }

        static {
            long sum = 0;
            for (int i = 0; i < 500_000; i++) sum += byField() + byCall() + byNew() + byFinal();
            System.out.println(sum);
            OTHERS = start();
            pause();
            stage = 2;
            LAST = 3;
        }
    }

    static class Failing {
        static int count;

        static {
            for (int i = 0; i < 500_000; i++) bump();
            if (count > 0) throw new IllegalStateException("after " + count);
        }
    }

    static int byField() { return Slow.stage; }

    static int byCall() { return Slow.stage(); }

    static int byNew() { return new Slow().seen; }

    static int byFinal() { return Slow.LAST; }

    static void bump() { Failing.count++; }

    static CompletableFuture<?> inThread(Supplier<Integer> task) { return CompletableFuture.supplyAsync(task, it -> new Thread(it).start()); }

    static CompletableFuture<?>[] start() {
        return new CompletableFuture<?>[] {
            inThread(Initialisers::byField), inThread(Initialisers::byCall), inThread(Initialisers::byNew), inThread(Initialisers::byFinal),
        };
    }

    static void pause() { try { Thread.sleep(100); } catch (InterruptedException e) { throw new AssertionError(e); } }

    public static void main(String[] args) {
        for (CompletableFuture<?> other : Slow.OTHERS) System.out.println(other.join());
        long sum = 0;
        for (int i = 0; i < 500_000; i++) sum += byField() + byCall() + byNew() + byFinal();
        System.out.println(sum);
        for (int i = 0; i < 3; i++) try { bump(); } catch (LinkageError e) { System.out.println(e.getClass().getName()); }
    }
}
