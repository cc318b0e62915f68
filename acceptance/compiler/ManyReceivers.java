// Calls, casts and array stores that meet many classes stay right while other threads load and unload those classes.
import java.io.*;
import java.util.concurrent.atomic.*;

public class ManyReceivers {
    public interface Marked { int mark(); }

    public static abstract class Base { public abstract int kind(); }

    public static class Odd extends Base implements Marked {
        public int kind() { return 1; }

        public int mark() { return 10; }
    }

    public static class Even extends Base { public int kind() { return 2; } }

    static class Loader extends ClassLoader {
        Base make(byte[] bytes) throws Exception { return (Base) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance(); }
    }

    record Entry(Base object, boolean isOdd) {}

    static final AtomicReferenceArray<Entry> ENTRIES = new AtomicReferenceArray<>(6);
    static final AtomicInteger WRONG = new AtomicInteger();
    static volatile boolean isDone;

    static void check(Entry entry, Object[] marks) {
        Base object = entry.object();
        int found = object.kind() + (object instanceof Marked it ? it.mark() : 0);
        if (entry.isOdd()) marks[0] = object;
        if (found != (entry.isOdd() ? 11 : 2)) WRONG.incrementAndGet();
    }

    static void checkAll(int rounds) {
        for (int i = 0; i < rounds * ENTRIES.length(); i++) check(ENTRIES.get(i % ENTRIES.length()), new Marked[1]);
    }

    static byte[] read(String name) throws IOException {
        try (InputStream in = ManyReceivers.class.getResourceAsStream("ManyReceivers$" + name + ".class")) { return in.readAllBytes(); }
    }

    public static void main(String[] args) throws Exception {
        byte[] odd = read("Odd"), even = read("Even");
        for (int i = 0; i < ENTRIES.length(); i++) ENTRIES.set(i, new Entry(new Loader().make(odd), true));
        Thread[] threads = new Thread[2];
        for (int t = 0; t < threads.length; t++) (threads[t] = new Thread(() -> { while (!isDone) checkAll(100); })).start();
        for (int round = 0; round < 300; round++) {
            boolean isOdd = round % 7 < 3;
            ENTRIES.set(round % ENTRIES.length(), new Entry(new Loader().make(isOdd ? odd : even), isOdd));
            checkAll(200);
            if (round % 5 == 0) System.gc();
        }
        isDone = true;
        for (Thread thread : threads) thread.join();
        System.out.println(WRONG + " wrong");
    }
}
