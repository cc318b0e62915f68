// Counted loops of every stride fail at the same turn as in the interpreter, also where the counter or index overflows.
import java.util.*;

public class RangeChecks {
    interface Loop { int run(int[] a, int from, int to, int k); }

    static int up(int[] a, int from, int to, int k) { for (int i = from; i < to; i++) a[i] += i; return 0; }
    static int upInclusive(int[] a, int from, int to, int k) { for (int i = from; i <= to; i++) a[i + k] ^= i; return 0; }
    static int upByThree(int[] a, int from, int to, int k) { int i = from; for (; i < to; i += 3) a[i - k] += i; return i; }
    static int upByMuch(int[] a, int from, int to, int k) { int i = from; for (; i < to; i += 0x7ffffff0) a[i] += 1; return i; }
    static int down(int[] a, int from, int to, int k) { int i = to; for (; i > from; i--) a[i - 1] += i; return i; }
    static int downInclusive(int[] a, int from, int to, int k) { int i = to; for (; i >= from; i -= 2) a[k + i] -= i; return i; }
    static int downByLeast(int[] a, int from, int to, int k) { int i = to; for (; i > from; i += Integer.MIN_VALUE) a[i]++; return i; }
    static int postDecrement(int[] a, int from, int to, int k) { int i = to; while (i-- > from) a[i] += 2; return i; }
    static int testedLast(int[] a, int from, int to, int k) { int i = from; do a[i + k] += 3; while (++i < to); return i; }
    static int testedAhead(int[] a, int from, int to, int k) { int i = from; for (; i + 3 < to; i += 2) a[i + 3] += a[i]; return i; }
    static int testedBehind(int[] a, int from, int to, int k) { int i = from; for (; i - 2 < to; i++) a[i] += 5; return i; }
    static int unequal(int[] a, int from, int to, int k) { int i = from; for (; i != to; i++) a[i] += 7; return i; }
    static int mirrored(int[] a, int from, int to, int k) { int i = from; for (; to > i; i++) a[k + 30 - i] += i; return i; }
    static int wrapping(int[] a, int from, int to, int k) { int s = 0; for (int i = from; i < to; i++) s += a[i + k + Integer.MIN_VALUE + Integer.MIN_VALUE]; return s; }
    static int leavesEarly(int[] a, int from, int to, int k) { int i = from; for (; i < to; i++) { if (i >= a.length + k) break; a[i] += 9; } return i; }
    static int sometimes(int[] a, int from, int to, int k) { int s = 0; for (int i = from; i < to; i++) { s += a[i]; if ((i & 3) == 1) s += a[i + k]; } return s; }
    static int movingLimit(int[] a, int from, int to, int k) { int i = from; for (; i < to; i++) a[i] += to--; return i; }
    static int fixedIndex(int[] a, int from, int to, int k) { int s = 0; for (int i = from; i < to; i++) { a[i]++; s += a[k] + 100 / (k + 1); } return s; }
    static int nested(int[] a, int from, int to, int k) { for (int i = from; i < to; i++) { a[i]++; for (int j = 0; j < 3; j++) a[i + j + k] += j; } return 0; }
    static int masked(int[] a, int from, int to, int k) { int[] b = new int[16]; for (int i = from; i < to; i++) b[(i + k) & 16] += a[i]; return b[0]; }
    static int checked(int[] a, int from, int to, int k) { int s = 0; for (int i = from; i < to; i++) s += a[Objects.checkIndex(i, 35 + k)]; return s; }

    static final Loop[] LOOPS = {
        RangeChecks::up, RangeChecks::upInclusive, RangeChecks::upByThree, RangeChecks::upByMuch, RangeChecks::down,
        RangeChecks::downInclusive, RangeChecks::downByLeast, RangeChecks::postDecrement, RangeChecks::testedLast,
        RangeChecks::testedAhead, RangeChecks::testedBehind, RangeChecks::unequal, RangeChecks::mirrored,
        RangeChecks::wrapping, RangeChecks::leavesEarly, RangeChecks::sometimes, RangeChecks::movingLimit,
        RangeChecks::fixedIndex, RangeChecks::nested, RangeChecks::masked, RangeChecks::checked,
    };
    static final int MIN = Integer.MIN_VALUE, MAX = Integer.MAX_VALUE;
    static final int[] EDGES = {MIN, MIN + 1, MIN + 7, -1, 0, 1, 15, 16, 38, 39, 40, 41, MAX - 7, MAX - 1, MAX};
    static final int[] SHIFTS = {0, 1, -1, MIN, MAX, MIN + 8, MAX - 8};

    static long outcome(Loop loop, int[] a, int from, int to, int k) {
        long result;
        try { result = loop.run(a, from, to, k); }
        catch (IndexOutOfBoundsException e) { result = 1L << 32; }
        catch (NullPointerException e) { result = 2L << 32; }
        catch (ArithmeticException e) { result = 3L << 32; }
        return result * 31 + Arrays.hashCode(a);
    }

    public static void main(String[] args) {
        int[] warm = new int[40];
        for (int round = 0; round < 20_000; round++)
            for (Loop loop : LOOPS) outcome(loop, warm, 0, loop == LOOPS[3] ? 0 : 12, 0);
        for (int index = 0; index < LOOPS.length; index++) {
            long hash = 0;
            for (int k : SHIFTS)
                for (int from : EDGES)
                    for (int to : EDGES) hash = hash * 31 + outcome(LOOPS[index], new int[40], from, to, k);
            for (int to = 0; to < 3; to++) hash = hash * 31 + outcome(LOOPS[index], null, 1, to, 0);
            System.out.println(index + ": " + hash);
        }
    }
}
