// Loops that become vector instructions, on each element type, at each length and offset, and with arrays that are one.
import java.util.*;

public class Vectors {
    interface Kernel<A> { long run(A a, A b, A c, int from, int to, int k); }

    interface Filler<A> { A make(Random random); }

    interface Hasher<A> { int hash(A array); }

    static final int LENGTH = 50;

    @SafeVarargs
    static <A> void check(String name, Filler<A> filler, Hasher<A> hasher, Kernel<A>... kernels) {
        Random random = new Random(1);
        A x = filler.make(random), y = filler.make(random), z = filler.make(random);
        for (int round = 0; round < 3000; round++) for (Kernel<A> kernel : kernels) kernel.run(x, y, z, 1, LENGTH - 1, round);
        System.out.print(name + ":");
        for (Kernel<A> kernel : kernels) {
            long hash = 0;
            for (int to = 0; to < LENGTH; to++)
                for (int alias = 0; alias < 4; alias++) {
                    A a = filler.make(random), b = (alias & 1) == 0 ? filler.make(random) : a, c = (alias & 2) == 0 ? filler.make(random) : a;
                    hash = hash * 31 + kernel.run(a, b, c, 1 + random.nextInt(4), to, random.nextInt());
                    hash = hash * 31 + hasher.hash(a) + 7 * hasher.hash(b);
                }
            System.out.print(" " + Long.toHexString(hash));
        }
        System.out.println();
    }

    static final double[] SPECIAL = {0.0, -0.0, Double.NaN, 1 / 0.0, -1 / 0.0, Double.MIN_VALUE, Float.MIN_VALUE, Float.MAX_VALUE};

    static double real(Random random) { return random.nextInt(4) == 0 ? SPECIAL[random.nextInt(SPECIAL.length)] : random.nextDouble() * 200 - 100; }

    static long whole(Random random) { return random.nextInt(8) == 0 ? Long.MIN_VALUE >> (random.nextInt(8) * 8) : random.nextLong(); }

    static void bytes() {
        Filler<byte[]> filler = random -> { var a = new byte[LENGTH]; for (int i = 0; i < LENGTH; i++) a[i] = (byte) whole(random); return a; };
        check("byte", filler, Arrays::hashCode,
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i - 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i + 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (byte) (k); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (byte) (b[i] + c[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (byte) (b[i] * c[i] - k); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (byte) (-b[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (byte) (Math.abs(b[i])); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (byte) (Math.min(b[i], c[i])); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (byte) (b[i] & k | c[i] ^ 0x1234); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (byte) (b[i] << 7); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (byte) (b[i] << 17); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (byte) (b[i] + c[i] >> 3); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (byte) (b[i] >>> 33); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (byte) (b[i] + i); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) { a[i] += b[i]; b[i] -= c[i]; } return 0; },
            (a, b, c, from, to, k) -> { int s = k; for (int i = from; i < to; i++) s += a[i] * b[i + 1]; return s; });
    }

    static void shorts() {
        Filler<short[]> filler = random -> { var a = new short[LENGTH]; for (int i = 0; i < LENGTH; i++) a[i] = (short) whole(random); return a; };
        check("short", filler, Arrays::hashCode,
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i - 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i + 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (short) (k); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (short) (b[i] + c[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (short) (b[i] * c[i] - k); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (short) (-b[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (short) (Math.abs(b[i])); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (short) (Math.min(b[i], c[i])); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (short) (b[i] & k | c[i] ^ 0x1234); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (short) (b[i] << 7); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (short) (b[i] << 17); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (short) (b[i] + c[i] >> 3); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (short) (b[i] >>> 33); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (short) (b[i] + i); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) { a[i] += b[i]; b[i] -= c[i]; } return 0; },
            (a, b, c, from, to, k) -> { int s = k; for (int i = from; i < to; i++) s += a[i] * b[i + 1]; return s; });
    }

    static void chars() {
        Filler<char[]> filler = random -> { var a = new char[LENGTH]; for (int i = 0; i < LENGTH; i++) a[i] = (char) whole(random); return a; };
        check("char", filler, Arrays::hashCode,
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i - 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i + 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (char) (k); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (char) (b[i] + c[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (char) (b[i] * c[i] - k); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (char) (-b[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (char) (Math.abs(b[i])); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (char) (Math.min(b[i], c[i])); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (char) (b[i] & k | c[i] ^ 0x1234); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (char) (b[i] << 7); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (char) (b[i] << 17); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (char) (b[i] + c[i] >> 3); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (char) (b[i] >>> 33); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (char) (b[i] + i); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) { a[i] += b[i]; b[i] -= c[i]; } return 0; },
            (a, b, c, from, to, k) -> { int s = k; for (int i = from; i < to; i++) s += a[i] * b[i + 1]; return s; });
    }

    static void ints() {
        Filler<int[]> filler = random -> { var a = new int[LENGTH]; for (int i = 0; i < LENGTH; i++) a[i] = (int) whole(random); return a; };
        check("int", filler, Arrays::hashCode,
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i - 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i + 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = k; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] + c[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] * c[i] - k; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = -b[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = Math.abs(b[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = Math.min(b[i], c[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] & k | c[i] ^ 0x1234; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] << 7; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] << 17; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] + c[i] >> 3; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] >>> 33; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] + i; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) { a[i] += b[i]; b[i] -= c[i]; } return 0; },
            (a, b, c, from, to, k) -> { int s = k; for (int i = from; i < to; i++) s += a[i] * b[i + 1]; return s; },
            (a, b, c, from, to, k) -> { int s = k; for (int i = from; i < to; i++) { s ^= a[i]; b[i] = c[i]; } return s; },
            (a, b, c, from, to, k) -> { int s = k; for (int i = from; i < to; i++) s |= a[i] & k; return s; },
            (a, b, c, from, to, k) -> { int s = k; for (int i = from; i < to; i++) s -= a[i]; return s; });
    }

    static void longs() {
        Filler<long[]> filler = random -> { var a = new long[LENGTH]; for (int i = 0; i < LENGTH; i++) a[i] = whole(random); return a; };
        check("long", filler, Arrays::hashCode,
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i - 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i + 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = k; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] + c[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] * c[i] - k; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = -b[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = Math.abs(b[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = Math.min(b[i], c[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] & k | c[i] ^ 0x1234; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] << 7; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] << 17; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] + c[i] >> 3; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] >>> 33; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] + i; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) { a[i] += b[i]; b[i] -= c[i]; } return 0; },
            (a, b, c, from, to, k) -> { long s = k; for (int i = from; i < to; i++) s += a[i] * b[i + 1]; return s; },
            (a, b, c, from, to, k) -> { long s = k; for (int i = from; i < to; i++) { s ^= a[i]; b[i] = c[i]; } return s; },
            (a, b, c, from, to, k) -> { long s = k; for (int i = from; i < to; i++) s |= a[i] & k; return s; },
            (a, b, c, from, to, k) -> { long s = k; for (int i = from; i < to; i++) s -= a[i]; return s; });
    }

    static void floats() {
        Filler<float[]> filler = random -> { var a = new float[LENGTH]; for (int i = 0; i < LENGTH; i++) a[i] = (float) real(random); return a; };
        check("float", filler, Arrays::hashCode,
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i - 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i + 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = k; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] + c[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] * c[i] - k; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = -b[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = Math.abs(b[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = Math.min(b[i], c[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] / c[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = (float) Math.sqrt(b[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) { a[i] += b[i]; b[i] -= c[i]; } return 0; },
            (a, b, c, from, to, k) -> { float s = k; for (int i = from; i < to; i++) s += a[i] * b[i + 1]; return Double.doubleToLongBits(s); });
    }

    static void doubles() {
        Filler<double[]> filler = random -> { var a = new double[LENGTH]; for (int i = 0; i < LENGTH; i++) a[i] = real(random); return a; };
        check("double", filler, Arrays::hashCode,
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i - 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i + 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = k; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] + c[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] * c[i] - k; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = -b[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = Math.abs(b[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = Math.min(b[i], c[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] / c[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = Math.sqrt(b[i]); return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) { a[i] += b[i]; b[i] -= c[i]; } return 0; },
            (a, b, c, from, to, k) -> { double s = k; for (int i = from; i < to; i++) s += a[i] * b[i + 1]; return Double.doubleToLongBits(s); });
    }

    static void booleans() {
        Filler<boolean[]> filler = random -> { var a = new boolean[LENGTH]; for (int i = 0; i < LENGTH; i++) a[i] = random.nextBoolean(); return a; };
        check("boolean", filler, Arrays::hashCode,
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i - 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i + 1]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = b[i] ^ c[i]; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] = true; return 0; },
            (a, b, c, from, to, k) -> { for (int i = from; i < to; i++) a[i] &= b[i]; return 0; });
    }

    public static void main(String[] args) {
        bytes();
        shorts();
        chars();
        ints();
        longs();
        floats();
        doubles();
        booleans();
    }
}
