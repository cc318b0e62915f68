// The heap runs out in compiled code, which has locks, handlers and objects that it has done without.
// vm: -Xmx16m
public class Exhaustion {
    static final class Link { Link next; long a, b; Link(Link next) { this.next = next; } }

    static final class Counter {
        int count;

        synchronized void grow() { count++; head = new Link(head); }
    }

    static Link head;
    static final Object LOCK = new Object();
    static int finished;

    static int plain(int limit) {
        try { synchronized (LOCK) { for (int i = 0; i < limit; i++) head = new Link(head); } return 0; }
        catch (OutOfMemoryError e) { head = null; return 1; }
        finally { finished++; }
    }

    static int large(int length) {
        int[] cell = {length};
        try { return new long[length].length + new int[2][length].length; } catch (OutOfMemoryError e) { return -cell[0]; }
    }

    static void locked(int limit) { for (int i = 0; i < limit; i++) new Counter().grow(); }

    static int withCounter(int limit) {
        int[] made = {0};
        try { for (; made[0] < limit; made[0]++) head = new Link(head); }
        finally { head = null; finished += made[0] > 0 ? 1 : 0; }
        return made[0];
    }

    static void fill(String name, java.util.function.IntConsumer filler) {
        for (int i = 0; i < 20_000; i++) { filler.accept(20); head = null; }
        for (int i = 0; i < 2; i++) {
            Throwable thrown = null;
            try { filler.accept(Integer.MAX_VALUE); } catch (Throwable e) { thrown = e; }
            head = null;
            System.out.println(name + ": " + (thrown == null ? "caught" : thrown.getClass().getName()) + " " + Thread.holdsLock(LOCK));
        }
    }

    public static void main(String[] args) {
        fill("plain", Exhaustion::plain);
        System.out.println(finished);
        long sum = 0;
        for (int i = 1; i <= 100_000; i++) sum += large(i % 50_000 == 0 ? 1 << 28 : i & 7);
        System.out.println(sum);
        fill("counter", Exhaustion::withCounter);
        fill("locked", Exhaustion::locked);
    }
}
