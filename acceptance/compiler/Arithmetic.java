// Division by constants, shifts, bit operations, comparisons of floats and conversions, at the edges of their types.
import java.util.*;

public class Arithmetic {
    static long mix(long hash, long value) { return (hash ^ value) * 0x100000001b3L + (hash >>> 29); }

    static long real(long hash, double value) { return mix(hash, Double.doubleToLongBits(value)); }

    static long divide(long hash, int x, int by) { return mix(mix(hash, x / by), x % by); }

    static long divide(long hash, long x, long by) { return mix(mix(hash, x / by), x % by); }

    static long intConstants(int x) {
        long h = x / 1 + x % 1 + 3L * (x / -1) + x % -1 + 5L * (x / 2) + x % 2 + 7L * (x / -2) + x % -2;
        h = h * 31 + x / 3 + 3L * (x % 3) + 5L * (x / 7) + 7L * (x % -7) + 11L * (x / -10) + 13L * (x / 641) + x % 1000003;
        h = h * 31 + x / 1024 + 3L * (x % -1024) + 5L * (x / 0x40000000) + 7L * (x / 0x40000001) + x % 0x40000001;
        return h * 31 + x / Integer.MAX_VALUE + 3L * (x % Integer.MAX_VALUE) + 5L * (x / Integer.MIN_VALUE) + 7L * (x % Integer.MIN_VALUE);
    }

    static long longConstants(long x) {
        long h = x / -1 + x % -1 + 5 * (x / 2) + x % 2 + 7 * (x / -2) + 3 * (x / 3) + x % 3 + 11 * (x / -7) + x % 7;
        h = h * 31 + x / 1000000007 + 3 * (x % 0x100000000L) + 5 * (x / 0x100000001L) + 7 * (x / (1L << 62)) + x / ((1L << 62) + 1);
        return h * 31 + x / Long.MAX_VALUE + 3 * (x % Long.MAX_VALUE) + 5 * (x / Long.MIN_VALUE) + 7 * (x % Long.MIN_VALUE) + x / Integer.MIN_VALUE;
    }

    static long ints(int x, int y) {
        long h = y == 0 ? 0 : divide(0, x, y);
        h = h * 31 + (x << y) + 3L * (x >> y) + 5L * (x >>> y) + 7L * (x >>> 32) + 11L * (x << 33) + ((x >>> 24) & 0xff) + ((byte) x & 0xff);
        h = h * 31 + (byte) x + 3L * (char) x + 5L * (short) x + 7L * (char) (byte) x + 11L * (short) (char) x + (byte) (x & 0xff);
        h = h * 31 + Integer.rotateLeft(x, y) + 3L * Integer.rotateRight(x, y) + Integer.reverseBytes(x) + Short.reverseBytes((short) x);
        h = h * 31 + Integer.bitCount(x) + 64 * Integer.numberOfLeadingZeros(x) + 4096 * Integer.numberOfTrailingZeros(x);
        h = h * 31 + Math.abs(x) + 3L * Math.min(x, y) + Math.max(x, y) + (x + 1 > x ? 1 : 0) + (Math.abs(x) < 0 ? 2 : 0) + (x >>> 0 < 0 ? 4 : 0);
        return real(real(h + (x - Integer.MIN_VALUE) + x * 0x40000000, (float) x), x);
    }

    static long longs(long x, long y) {
        long h = y == 0 ? 0 : divide(0, x, y);
        h = h * 31 + (x << y) + 3 * (x >> y) + 5 * (x >>> y) + 7 * (x >>> 64) + (int) x + (x & 0xffffffffL) + ((long) (int) x & 0xffffffffL);
        h = h * 31 + Long.rotateLeft(x, (int) y) + 3 * Long.rotateRight(x, (int) y) + Long.reverseBytes(x) + Math.multiplyHigh(x, y);
        h = h * 31 + Long.bitCount(x) + 128 * Long.numberOfLeadingZeros(x) + 16384 * Long.numberOfTrailingZeros(x);
        h = h * 31 + Math.abs(x) + 3 * Math.min(x, y) + Math.max(x, y) + Long.compare(x, y) + 4 * Long.compareUnsigned(x, y);
        return real(real(h, (float) x), x);
    }

    static long doubles(double x, double y) {
        long h = (x < y ? 1 : 0) | (x <= y ? 2 : 0) | (x > y ? 4 : 0) | (x >= y ? 8 : 0) | (x == y ? 16 : 0) | (x != y ? 32 : 0);
        h |= (!(x < y) ? 64 : 0) | (!(x >= y) ? 128 : 0) | (x == x ? 256 : 0) | (0.0 < x ? 512 : 0) | (x < y || x > y ? 1024 : 0);
        h = mix(mix(mix(mix(h, (int) x), (long) x), (char) x), Double.compare(x, y));
        h = real(real(real(real(real(h, x % y), x / y), x + 0.0), 0.0 - x), x * 0);
        return real(real(real(real(real(real(h, -x), Math.min(x, y)), Math.max(x, y)), Math.abs(x)), Math.sqrt(x)), (float) x);
    }

    static long floats(float x, float y) {
        long h = (x < y ? 1 : 0) | (x <= y ? 2 : 0) | (x > y ? 4 : 0) | (x >= y ? 8 : 0) | (x == y ? 16 : 0) | (x != y ? 32 : 0);
        h |= (!(x > y) ? 64 : 0) | (!(x <= y) ? 128 : 0) | (x != x ? 256 : 0) | (-1f >= x ? 512 : 0);
        h = mix(mix(mix(mix(mix(h, (int) x), (long) x), (byte) x), Float.compare(x, y)), Math.round(x));
        h = real(real(real(real(h, x % y), x / y), x * y + x), x - x);
        return real(real(real(real(h, -x), Math.min(x, y)), Math.max(x, y)), Math.abs(x));
    }

    public static void main(String[] args) {
        long[] whole = new long[64 * 3 + 48];
        Random random = new Random(2);
        for (int i = 0; i < whole.length; i++) whole[i] = i < 192 ? (1L << i / 3) + i % 3 - 1 : random.nextLong() >> i;
        double[] real = {0.0, -0.0, 1, -1, 0.5, -2.5, 1e-45, 4.9e-324, 0x1p31, -0x1p31, 0x1p31 - 1, -0x1p31 - 1, 0x1p63, -0x1p63, 1e19,
            3.4028235e38, 3.5e38, 1e308, 65536.5, 1 / 0.0, -1 / 0.0, Double.NaN};
        for (int round = 0; round < 3; round++) {
            long[] hashes = new long[6];
            for (long x : whole)
                for (long y : whole) {
                    if (round == 1) y = -y;
                    hashes[0] = mix(hashes[0], intConstants((int) (x * y)) + intConstants((int) y));
                    hashes[1] = mix(hashes[1], longConstants(x * y));
                    hashes[2] = mix(hashes[2], ints((int) x, (int) y));
                    hashes[3] = mix(hashes[3], longs(x, y));
                    double a = real[random.nextInt(real.length)], b = real[random.nextInt(real.length)];
                    hashes[4] = mix(hashes[4], doubles(a, b));
                    hashes[5] = mix(hashes[5], floats((float) a, (float) b));
                }
            System.out.println(Arrays.toString(hashes));
        }
    }
}
