// Compiled code registers finalizers, sees weak references cleared, and keeps what a fence or a later use needs.
// vm: -Xmn2m
import java.lang.ref.*;
import java.util.concurrent.*;

public class Lifetimes {
    static final Semaphore FINALIZED = new Semaphore(0);
    static Object sink;

    static class Plain { int value; Plain(int value) { this.value = value; } }

    static class Mortal extends Plain {
        Mortal(int value) { super(value); }

        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() { FINALIZED.release(); }
    }

    static int make(int n) { return new Plain(n).value + new Mortal(n).value; }

    static boolean fenced(boolean collects) {
        Object object = new Object();
        Reference<Object> weak = new WeakReference<>(object);
        if (collects) System.gc();
        boolean isThere = !weak.refersTo(null);
        Reference.reachabilityFence(object);
        return isThere;
    }

    static class Link { Link next; int value; }

    /** Young objects are stored into ones that were new before a call, a loop or a collection. */
    static int chain(int n) {
        Link head = new Link(), tail = head;
        Link[] table = new Link[8];
        for (int i = 0; i < 40; i++) {
            Link link = new Link();
            link.value = n + i;
            sink = new byte[100];
            head.next = table[i & 7] = tail = tail.next = link;
        }
        int sum = head.next.value;
        for (Link link : table) sum += link.value;
        return sum;
    }

    public static void main(String[] args) throws Exception {
        long sum = 0;
        for (int i = 0; i < 50_000; i++) sum += make(i) + chain(i) + (fenced(i % 10_000 == 0) ? 1 : 0);
        System.gc();
        System.out.println(sum + " " + FINALIZED.tryAcquire(50_000, 60, TimeUnit.SECONDS));
        for (int round = 0; round < 10; round++) {
            Reference<Object> weak = new WeakReference<>(new Object());
            for (int turns = 1; weak.get() != null; turns++) {
                sink = new int[4];
                if (turns % 1_000_000 == 0) System.gc();
            }
        }
        System.out.println("cleared");
    }
}
