// An array copy that fails half way does not change what was read from its target before.
public class PartialCopy {
    static String before(Object[] from, String[] to) {
        String old = to[0];
        try { System.arraycopy(from, 0, to, 0, 2); } catch (ArrayStoreException e) { return old + " then " + to[0]; }
        return old;
    }

    public static void main(String[] args) {
        Object[] good = {"new", "new"}, bad = {"new", 1};
        for (int i = 1; i <= 2_000_000; i++) {
            String result = before(i % 400_000 == 0 ? bad : good, new String[] {"old", "old"});
            if (result != "old") System.out.println(result);
        }
    }
}
