// Loops that read and write fields, which compiled code keeps in registers, and boxes that are only unboxed.
import java.util.*;
import java.util.function.*;

public class FieldsInLoops {
    static class Cursor { int position; byte small; long sum; double mean; Cursor next; }
    static int shared;

    static void scan(Cursor c, byte[] bytes, int limit) {
        while (c.position < limit) {
            int b = bytes[c.position++];
            if (b < 0) c.small += b; else if (b > 100) c.mean = c.mean / 2 + b;
            c.sum += b + c.small;
        }
    }

    /** The two may be one object, and either may be null. */
    static int aliased(Cursor a, Cursor b, int turns, boolean writesBoth) {
        int seen = 0;
        for (int i = 0; i < turns; i++) {
            a.position += 3;
            seen += b.position + shared++;
            if (writesBoth) b.position ^= i;
        }
        return seen;
    }

    static int sometimes(Object maybe, Cursor walker, int turns) {
        for (int i = 0; i < turns; i++) {
            if (maybe instanceof Cursor c) c.sum += i;
            if (walker.next != null) walker.next = walker.next.next;
        }
        return walker.next == null ? -1 : walker.next.position;
    }

    static <T> T twice(UnaryOperator<T> step, T value) { return step.apply(step.apply(value)); }

    static long boxes(int n, int[] maybe) {
        Integer kept = n, same = n;
        long sum = twice(x -> x + 1, kept) + Long.valueOf(n * 3L) + Character.valueOf((char) n) + Short.valueOf((short) (n * 99)) + Byte.valueOf((byte) n);
        try { sum += ++maybe[0]; } catch (NullPointerException e) { sum += kept == Integer.valueOf(n) ? 1000 : 2000; }
        return sum + (n % 1000 == 7 && kept == same ? 1 : 0);
    }

    public static void main(String[] args) {
        Random random = new Random(3);
        byte[] bytes = new byte[200];
        random.nextBytes(bytes);
        Cursor a = new Cursor(), b = new Cursor();
        long digest = 0;
        for (int i = 0; i < 150_000; i++) {
            boolean odd = i > 100_000 && i % 97 == 0;
            a.position = random.nextInt(20) - (odd ? 10 : 0);
            try { scan(a, bytes, odd ? 250 : 60); } catch (ArrayIndexOutOfBoundsException e) { digest += 7; }
            digest = digest * 31 + a.position + a.sum + a.small + (long) a.mean;
            try { digest += aliased(odd && i % 2 == 0 ? null : a, odd ? null : i % 3 == 0 ? a : b, i % 7, i > 120_000); }
            catch (NullPointerException e) { digest += a.position; }
            b.next = a; a.next = i % 2 == 0 ? a : null;
            digest += sometimes(i % 3 == 0 ? a : i % 3 == 1 ? "text" : null, b, i % 5);
            digest += boxes(i % 400 - 200, odd ? null : new int[1]);
        }
        System.out.println(digest + " " + shared);
    }
}
