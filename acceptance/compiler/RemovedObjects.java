// Objects and locks that compiled code does without are all there when a rare path, an exception or a collection needs them.
// vm: -Xmn2m
import java.util.*;

public class RemovedObjects {
    static final class Mixed {
        boolean z; byte b; char c; short s; int i; long j; float f; double d; Object o; volatile int v;

        public String toString() { return z + " " + b + " " + (int) c + " " + s + " " + i + " " + j + " " + f + " " + d + " " + o + " " + v; }
    }

    static final class Box {
        Box inner; int value;

        Box(Box inner, int value) { this.inner = inner; this.value = value; }

        synchronized int add(int n, boolean rare) { value += n; int sum = again(n, rare); return sum + value; }

        synchronized int again(int n, boolean rare) {
            if (rare) { log.add("held " + Thread.holdsLock(this) + " " + value); notify(); escaped = this; }
            return value / n;
        }

        synchronized int within(Object lock, boolean rare) {
            synchronized (lock) {
                value++;
                if (rare) log.add("both " + Thread.holdsLock(this) + " " + Thread.holdsLock(lock));
            }
            return value;
        }
    }

    record Pair(Object first, long second) {}

    static final List<String> log = new ArrayList<>();
    static Object escaped;

    static long everyType(int n, boolean rare) {
        Mixed m = new Mixed();
        m.z = (n & 1) == 0; m.b = (byte) n; m.c = (char) -n; m.s = (short) (n * 77); m.i = -n;
        m.j = (long) -n << 20; m.f = -n; m.d = n == 0 ? 1 : -0.0; m.o = "text"; m.v = n;
        if (rare) log.add(m.toString());
        return m.b + m.c + m.s + m.j + m.v;
    }

    static int nested(int n, boolean rare) {
        Box shared = new Box(null, n), left = new Box(shared, 1), right = new Box(new Box(shared, 3), 2);
        left.inner.value++;
        if (rare) log.add((left.inner == right.inner.inner) + " " + right.inner.inner.value + " " + shared.value);
        right.inner.inner.value += 2;
        return shared.value + left.value;
    }

    static int cyclic(int n, boolean rare) {
        Box a = new Box(null, n), b = new Box(a, 2);
        a.inner = b;
        if (rare) log.add("cycle " + (a.inner.inner == a));
        return a.inner.inner.value;
    }

    static long arrays(int n, boolean rare) {
        byte[] bytes = {(byte) n, (byte) ~n};
        boolean[] flags = {n > 0, false, true};
        double[] doubles = {n, -0.0};
        Object[] objects = {bytes, new long[] {-n}, null};
        if (rare) log.add(Arrays.deepToString(objects) + Arrays.toString(flags) + Arrays.toString(doubles) + (objects[0] == bytes));
        return bytes[1] + (flags[0] ? 1 : 0) + (long) doubles[0];
    }

    static int inLoop(int n, boolean rare) {
        Box sum = new Box(null, 0), previous = null;
        for (int i = 0; i < 6; i++) {
            Box next = new Box(null, i + n);
            if ((i & 1) == 0) sum.value += next.value; else sum.value ^= previous.value;
            if (rare && i == 3) log.add("loop " + sum.value + " " + next.value + " " + previous.value);
            previous = next;
        }
        return sum.value;
    }

    static int locked(int n, boolean rare) {
        Box box = new Box(null, n);
        try { return box.add(n % 5000, rare) + box.within(log, rare); }
        catch (ArithmeticException e) { return box.value + (Thread.holdsLock(box) ? 1 << 20 : 0); }
    }

    static void churn(int depth) { escaped = new int[20]; if (depth > 0) { churn(depth - 1); } }

    static long acrossCalls(int n, boolean rare) {
        Pair pair = new Pair(new Pair(Integer.toString(n), n), -n);
        churn(3);
        if (rare) { System.gc(); log.add(pair.toString()); }
        return ((Pair) pair.first()).first().hashCode() + pair.second();
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int n = 1; n <= 300_000; n++) {
            boolean rare = n % 100_000 == 99_999;
            sum = sum * 31 + everyType(n, rare) + nested(n, rare) + cyclic(n, rare) + arrays(n, rare) + inLoop(n, rare) + locked(n, rare);
            if (rare) log.add("released " + Thread.holdsLock(escaped));
            sum += acrossCalls(n, rare);
        }
        log.forEach(System.out::println);
        System.out.println(sum);
    }
}
