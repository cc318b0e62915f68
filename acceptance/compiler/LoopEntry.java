// Long loops are taken over in mid-run: nested, labelled, locked, in handlers and initialisers, with locals of each type.
public class LoopEntry {
    static final int TURNS = 2_000_000;

    static String nested(int outer, int middle, int inner) {
        long j = 1; double d = 0.5; float f = 1; byte b = 0; char c = 'a'; boolean z = false; int[] kept = {0}; Object none = null;
        for (int x = 0; x < outer; x++) {
            String name = "x" + x;
            for (int y = 0; y < middle; y++) {
                for (int k = 0; k < inner; k++) { j = j * 31 + k; b += k; c ^= y; z = !z; kept[0] += x; }
                d += j % 7; f -= y;
            }
            j += name.hashCode();
        }
        return j + " " + d + " " + f + " " + b + " " + (int) c + " " + z + " " + kept[0] + " " + none;
    }

    static long labelled() {
        long sum = 0;
        int x = 0;
        outer:
        while (true) {
            x++;
            middle:
            for (int y = 0; ; y++) {
                int k = 0;
                do {
                    sum = sum * 3 + k;
                    if (k == TURNS / 8 + x) { if (y == 1) continue outer; continue middle; }
                    if (x == 5 && k == 77) break outer;
                } while (++k != 0);
            }
        }
        return sum + x;
    }

    static synchronized long locked(Object lock) {
        long sum = 0;
        synchronized (lock) { for (int i = 0; i < TURNS; i++) sum += i ^ sum >> 3; }
        return Thread.holdsLock(lock) ? -1 : sum;
    }

    static long inHandler(int[] values) {
        long sum = 0;
        for (int round = 0; round < 4; round++) {
            try { for (int i = 0; ; i++) sum += values[i >> 16]; }
            catch (ArrayIndexOutOfBoundsException e) { for (int i = 0; i < TURNS / 8; i++) sum ^= sum * 5 + (e == null ? 0 : i); }
            finally { for (int i = 0; i < TURNS / 8; i++) sum += i; }
        }
        return sum;
    }

    static int risky(int n, int depth) { if (depth > 0) return risky(n, depth - 1); if (n % 50 == 0) throw new IllegalStateException(); return n; }

    /** A handler in the outer loop leads back into the middle of a later inner one. */
    static long besideHandler(int[] values) {
        long sum = 0;
        for (int round = 0; round < 12; round++) {
            for (int i = 0; i < TURNS / 8; i++) sum += values[i & 3];
            for (int i = 0; i < 200; i++) {
                try { sum += risky(i, 3); } catch (IllegalStateException e) { sum += values[1] + e.getClass().getName().length(); }
                sum ^= values[2];
            }
        }
        return sum;
    }

    /** The loop runs while operands wait on the stack. */
    static double underOperands(int key) {
        return 0.5 * key + (7L + switch (key) { case 1 -> { long sum = 0; for (int i = 0; i < TURNS; i++) sum += i % 9; yield sum; } default -> 0L; });
    }

    static long machine() {
        long sum = 0;
        for (int state = 0, steps = 0; steps < TURNS; steps++) {
            switch (state) {
                case 0: sum++;
                case 1: state = 1000; continue;
                case 1000: for (int i = 0; i < 3; i++) sum = sum * 5 + i; state = (sum & 4) == 0 ? -7 : 1; break;
                default: state = 0;
            }
        }
        return sum;
    }

    static class Late {
        static final long FIRST;
        static final int SECOND;

        static int second() { return SECOND; }

        static {
            long sum = 0;
            for (int i = 0; i < TURNS / 4; i++) sum += second() + i;
            SECOND = 3;
            for (int i = 0; i < TURNS / 4; i++) sum += second();
            FIRST = sum;
        }
    }

    public static void main(String[] args) {
        System.out.println(nested(2, 2, TURNS / 2));
        System.out.println(nested(2, TURNS / 4, 2));
        System.out.println(labelled());
        System.out.println(locked(new Object()) + " " + Thread.holdsLock(LoopEntry.class));
        System.out.println(inHandler(new int[] {1, 2, 3, 4}));
        System.out.println(besideHandler(new int[] {1, 2, 3, 4}));
        System.out.println(underOperands(1));
        System.out.println(machine());
        System.out.println(Late.FIRST + " " + Late.second());
    }
}
