// The heap runs out where compiled code has done without an object, so that there is no room to make that either.
// vm: -Xmx8m
public class RemovedWhenFull {
    static final class Link { final Link next; Link(Link next) { this.next = next; } }

    static final class Counter {
        long count, a, b, c, d, e, f, g;

        synchronized void growLocked() { count++; head = new Link(head); }

        void grow() {
            total += ++count;
            try { head = new Link(head); } catch (OutOfMemoryError e) { head = null; total += count; throw e; }
        }
    }

    static Link head;
    static long total;

    static void locked(int limit) { for (int i = 0; i < limit; i++) new Counter().growLocked(); }

    static void withHandler(int limit) { for (int i = 0; i < limit; i++) new Counter().grow(); }

    static void fill(String name, java.util.function.IntConsumer filler) {
        for (int i = 0; i < 200_000; i++) { filler.accept(5); head = null; }
        Throwable thrown = null;
        try { while (true) head = new Link(head); } catch (OutOfMemoryError e) { total++; }
        try { filler.accept(Integer.MAX_VALUE); } catch (Throwable e) { thrown = e; }
        head = null;
        System.out.println(name + ": " + thrown.getClass().getName());
    }

    public static void main(String[] args) {
        fill("handler", RemovedWhenFull::withHandler);
        fill("locked", RemovedWhenFull::locked);
    }
}
