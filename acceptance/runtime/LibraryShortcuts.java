// The library methods that a VM may replace with its own code, on ordinary, boundary and faulty arguments.
import java.math.BigInteger;
import java.nio.CharBuffer;
import java.nio.charset.*;
import java.util.*;
import java.util.function.Supplier;

public class LibraryShortcuts {
    static final Random RANDOM = new Random(41);
    static final String[] ALPHABETS = {"ab", "ab\u00e9\u00ff\0", "ab\u00e9\u4e16\ud83d\ude00"};
    static final Map<String, Long> DIGESTS = new TreeMap<>();

    static void check(String name, Supplier<Object> work) {
        String outcome;
        try {
            outcome = Arrays.deepToString(new Object[] {work.get()});
        } catch (RuntimeException e) {
            outcome = e.getClass().getName();
        }
        long digest = DIGESTS.getOrDefault(name, 0L);
        for (char c : outcome.toCharArray()) {
            digest = digest * 1_000_003 + c;
        }
        DIGESTS.put(name, digest);
    }

    static String text(int limit) {
        String alphabet = ALPHABETS[RANDOM.nextInt(ALPHABETS.length)];
        char[] chars = new char[RANDOM.nextInt(limit)];
        for (int i = 0; i < chars.length; i++) {
            chars[i] = alphabet.charAt(RANDOM.nextInt(alphabet.length()));
        }
        return new String(chars);
    }

    static int index(int length) {
        return RANDOM.nextInt(30) == 0 ? Integer.MAX_VALUE + RANDOM.nextInt(2) : RANDOM.nextInt(length + 3) - 1;
    }

    static void strings() {
        String s = text(40), t = RANDOM.nextInt(40) == 0 ? null : text(4);
        CharSequence sequence = RANDOM.nextBoolean() ? s : new StringBuilder(s);
        int i = index(s.length()), j = index(s.length()), c = new int[] {'a', 'b', 0xe9, 0x161, -159, 0x1f600}[RANDOM.nextInt(6)];
        check("charAt", () -> List.of(s.length(), sequence.length(), s.charAt(i), sequence.charAt(j)));
        check("equals", () -> List.of(s.equals(t), s.equals(new String(s.toCharArray())), s.equals(sequence), s.hashCode()));
        check("compare", () -> List.of(s.compareTo(t), t.compareTo(s), s.startsWith(t), s.startsWith(t, i), s.endsWith(t)));
        check("indexOf", () -> List.of(s.indexOf(c), s.indexOf(c, i), s.lastIndexOf(c), s.indexOf(t), s.indexOf(t, i)));
        check("substring", () -> List.of(s.substring(i), s.substring(i) == s, s.substring(i) == "", s.substring(i, j).hashCode()));
        check("builder", () -> new StringBuilder(c & 31).append(s).append((char) c).append(t).append(i).append(Long.MIN_VALUE + j).toString());
        check("buffer", () -> new StringBuffer().append(j).append((char) c).append(t).toString() + new StringBuilder().toString());
        for (Charset charset : List.of(StandardCharsets.UTF_8, StandardCharsets.ISO_8859_1, StandardCharsets.US_ASCII)) {
            check("coding", () -> new Object[] {s.getBytes(charset), new String(s.getBytes(StandardCharsets.UTF_8), charset),
                    charset.encode(CharBuffer.wrap(s.toCharArray())).limit()});
        }
    }

    /** Text that first differs, or first has another kind of character, well past its start. */
    static void longStrings() {
        String run = (RANDOM.nextBoolean() ? "x" : "\u4e78").repeat(RANDOM.nextInt(70)), s = run + text(6), t = run + text(6);
        int i = index(s.length()), j = index(s.length()), c = "ab\u00e9\u4e16\u784e".charAt(RANDOM.nextInt(5));
        check("long compare", () -> List.of(s.compareTo(t), t.compareTo(run), s.indexOf(c), s.indexOf(c, i)));
        check("getChars", () -> { char[] chars = new char[60]; s.getChars(i, j, chars, c & 7); return chars; });
        for (Charset charset : List.of(StandardCharsets.UTF_8, StandardCharsets.ISO_8859_1, StandardCharsets.US_ASCII)) {
            check("long coding", () -> charset.encode(CharBuffer.wrap((s + t).toCharArray())).hashCode());
        }
    }

    static void arrays() {
        int length = RANDOM.nextInt(40), i = index(length) % 1000, j = index(length) % 1000;
        int[] ints = RANDOM.ints(length).toArray(), other = ints.clone();
        long[] longs = RANDOM.longs(length).toArray();
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        Object[] objects = Arrays.stream(ints).mapToObj(n -> n % 17 == 0 ? "s" : (Object) n).toArray();
        check("copy", () -> new Object[] {Arrays.copyOf(bytes, i), Arrays.copyOf(objects, j), objects.clone(), longs.clone()});
        check("copyOfRange", () -> new Object[] {Arrays.copyOfRange(longs, i, j), Arrays.copyOfRange(objects, i, j)});
        check("fill", () -> { Arrays.fill(other, i, j, 7); Arrays.fill(longs, i, j, -1L << 40); return new Object[] {other, longs}; });
        check("fill all", () -> { float[] f = new float[3]; Arrays.fill(f, -0f); char[] c = new char[i]; Arrays.fill(c, '\u4e16'); return new Object[] {f, c}; });
        check("mismatch", () -> List.of(Arrays.equals(ints, other), Arrays.mismatch(ints, other), Arrays.compare(ints, i, j, other, i, length)));
        check("hash", () -> List.of(Arrays.hashCode(ints), Arrays.hashCode(bytes), Arrays.hashCode(text(9).toCharArray())));
        check("arraycopy", () -> { System.arraycopy(ints, i, ints, j, length / 3); return ints; });
        Integer[] boxes = new Integer[length];
        check("checked copy", () -> { System.arraycopy(objects, 0, boxes, 0, length); return null; });
        check("checked copy", () -> boxes);
        check("checks", () -> List.of(Objects.checkIndex(i, j), Objects.requireNonNull(boxes[i])));
    }

    static void numbers() {
        double[] edges = {0, -0.0, 1, -1, 0.5, 2, 2.5, -3.5, 1e300, Double.MIN_VALUE, Double.NaN, 1 / 0.0, -1 / 0.0};
        double x = edges[RANDOM.nextInt(edges.length)], y = edges[RANDOM.nextInt(edges.length)];
        long a = RANDOM.nextLong() >> RANDOM.nextInt(64), b = RANDOM.nextLong();
        check("exact", () -> List.of(Math.min(x, y), Math.max((float) x, (float) y), Math.abs(x), Math.floor(x), Math.ceil(x), Math.rint(x), Math.sqrt(x), Math.fma(x, y, x)));
        check("approximate", () -> List.of((float) Math.pow(x, y), (float) Math.sin(x), (float) Math.cos(x), (float) Math.tan(x), (float) Math.exp(x), (float) Math.log(x)));
        check("bits", () -> List.of(Long.bitCount(a), Long.numberOfLeadingZeros(a), Integer.numberOfTrailingZeros((int) a), Long.rotateLeft(a, (int) b),
                Integer.rotateRight((int) a, (int) b), Long.reverseBytes(a), Math.multiplyHigh(a, b), Math.min(a, b), Math.abs((int) a)));
        BigInteger p = new BigInteger(RANDOM.nextInt(1500), RANDOM), q = BigInteger.ONE.shiftLeft(RANDOM.nextInt(700)).subtract(BigInteger.valueOf(a));
        int shift = RANDOM.nextInt(100);
        check("big", () -> List.of(p.multiply(q), p.multiply(p), p.shiftLeft(shift), q.shiftRight(shift), p.gcd(q), List.of(p.divideAndRemainder(q))));
        check("modPow", () -> p.modPow(BigInteger.valueOf(shift), q));
        BigInteger full = BigInteger.ONE.shiftLeft(32 * (1 + shift)).subtract(BigInteger.valueOf(a >>> 33 | 1));
        check("modPow", () -> List.of(p.modPow(BigInteger.valueOf(b >>> 1), full), full.subtract(BigInteger.TWO).modPow(BigInteger.TEN, full)));
        check("square", () -> List.of(Math.pow(x, 2), Math.pow(a / 7.0, 2)));
    }

    static void classes() {
        Object[] objects = {null, "s", 1, new int[0], new String[0], new ArrayList<>()};
        Class<?>[] types = {Object.class, Number.class, Comparable.class, int.class, long.class, Object[].class, int[].class, Cloneable.class, null};
        Object object = objects[RANDOM.nextInt(objects.length)];
        Class<?> type = types[RANDOM.nextInt(types.length)], other = types[RANDOM.nextInt(types.length)];
        check("types", () -> List.of(type.isInstance(object), type.isArray(), type.isInterface(), type.isAssignableFrom(other)));
        check("cast", () -> type.cast(object) == object);
    }

    public static void main(String[] args) {
        for (int round = 0; round < 600; round++) {
            strings();
            longStrings();
            arrays();
            numbers();
            classes();
        }
        DIGESTS.forEach((name, digest) -> System.out.println(name + " " + digest));
    }
}
