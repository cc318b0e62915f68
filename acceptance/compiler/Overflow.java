// The stack overflows in compiled frames: plain, locked, wide, mixed with the interpreter's, and taken over in loops.
// vm: -Xss512k
import java.util.function.*;

public class Overflow {
    static int entered, left;
    static final Object LOCK = new Object();

    static int plain(int depth) { return depth == 0 ? 0 : plain(depth - 1) + 1; }

    static int locked(int depth) {
        entered++;
        try { synchronized (LOCK) { return depth == 0 ? 0 : locked(depth - 1) + 1; } } finally { left++; }
    }

    static long wide(int depth, long a, double b, Object c, long d, float e, long f, Object g) {
        return depth == 0 ? a : wide(depth - 1, d, e, g, f, (float) b, a, c) + a + d + f + (c == g ? 1 : 0);
    }

    static int zero;

    /** Each frame leaves its compiled code before it calls. */
    static int leaving(int depth) {
        try { return depth / (depth == 0 ? 1 : zero); } catch (ArithmeticException e) { return leaving(depth - 1) + 1; }
    }

    static int recovering(int depth) {
        try { return depth == 0 ? 0 : recovering(depth - 1); } catch (StackOverflowError e) { return -1; }
    }

    static final IntUnaryOperator[] STEPS = {n -> virtual(n), n -> virtual(n) + 1, n -> virtual(n) + 2, n -> virtual(n) + 3};

    static int virtual(int depth) { return depth == 0 ? 0 : STEPS[depth & 3].applyAsInt(depth - 1); }

    static void check(String name, int rounds, IntToLongFunction recursion) {
        long sum = 0;
        for (int i = 0; i < rounds; i++) sum += recursion.applyAsLong(20);
        for (int i = 0; i < 3; i++) {
            try { System.out.print(recursion.applyAsLong(-1) + " "); } catch (StackOverflowError e) { System.out.print("overflow "); }
        }
        System.out.println(name + " " + sum + " " + recursion.applyAsLong(100) + " " + (entered == left) + " " + Thread.holdsLock(LOCK));
    }

    public static void main(String[] args) {
        check("plain", 30_000, Overflow::plain);
        check("locked", 10_000, Overflow::locked);
        check("wide", 10_000, depth -> wide(depth, 1, 2, "c", 3, 4, 5, "g"));
        check("leaving", 1000, Overflow::leaving);
        check("recovering", 10_000, Overflow::recovering);
        check("virtual", 10_000, Overflow::virtual);
    }
}
