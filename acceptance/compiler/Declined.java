// Library methods whose quick form often does not apply, so that their bodies get hot: wide text, full buffers, clones.
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.*;

public class Declined {
    static final String[] TEXTS = {"", "a,b", "caf\u00e9,", "\u4e16,\u754c", "\u6100\u0100,a", "\u2c00\u2c00a", "x".repeat(40) + "\u20ac,", null};
    static final Class<?>[] CLASSES = {int.class, void.class, String.class, long[].class, Runnable.class, Copy.class, null};

    static class Plain { Object copy() throws CloneNotSupportedException { return clone(); } }
    static class Copy extends Plain implements Cloneable {
        long wide; byte narrow; Object link;
        public String toString() { return wide + " " + narrow + " " + link; }
    }
    static class Weak extends WeakReference<Object> implements Cloneable {
        Weak() { super(TEXTS); }
        Object copy() throws CloneNotSupportedException { return clone(); }
    }

    interface Work { Object run() throws Exception; }
    static long digest;

    static void check(Work work) {
        Object outcome;
        try { outcome = work.run(); } catch (Exception e) { outcome = e.getClass().getName(); }
        digest = digest * 1_000_003 + String.valueOf(outcome).hashCode();
    }

    public static void main(String[] args) {
        Random random = new Random(5);
        ByteBuffer direct = ByteBuffer.allocateDirect(64);
        Object[] objects = {"", 1, new int[2], new String[3], new Copy(), String.class};
        for (int round = 0; round < 4; round++) {
            for (int turn = 0; turn < 12_000; turn++) {
                String a = TEXTS[random.nextInt(7)], b = TEXTS[random.nextInt(8)];
                int n = random.nextInt(12) - 1, i = turn;
                char c = "a\u00ff\u0100\u0161".charAt(n & 3);
                check(() -> new StringBuilder(n & 7).append(a).append(c).append(n).append(b).append(a.substring(n & a.length() & 1)).charAt(n));
                check(() -> new StringBuffer(a).append(b).append(-1L << i).append(c));
                check(() -> (a + c + i + "\u00e9" + b + (n > 3)).equals(new String((a + c + i + "\u00e9" + b + (n > 3)).toCharArray())) + a + "\u0416" + n);
                check(() -> List.of((a + a).indexOf(b), (a + b).indexOf("a", n), a.indexOf("\u0161"), a.indexOf(",", n), (a + b).substring(n).hashCode()));
                check(() -> Arrays.toString((a + b).split(",")) + new String((a + c).toCharArray(), n & 1, n));
                check(() -> { Object made = Array.newInstance(CLASSES[i % 7], n); return made.getClass().getName() + Array.getLength(n == 9 ? a : made); });
                check(() -> { Copy own = new Copy(); own.wide = -i; own.narrow = (byte) i; own.link = a; synchronized (own) { Object copy = own.copy(); return copy + " " + Thread.holdsLock(copy); } });
                check(() -> i % 50 == 0 ? new Plain().copy() : i % 50 == 1 ? new Weak().copy() : null);
                check(() -> { byte[] back = new byte[20]; direct.clear().put(a.repeat(9).getBytes("UTF-8"), n & 3, 20).get(0, back); return Arrays.hashCode(back); });
                check(() -> { Class<?> type = objects[i % 6].getClass(); return List.of(type.isArray(), type.isInterface(), type.isPrimitive(),
                        Object[].class.isAssignableFrom(type), Cloneable.class.isAssignableFrom(type), int.class.isAssignableFrom(type), Plain.class.isAssignableFrom(type)); });
            }
            System.out.println(digest);
        }
    }
}
