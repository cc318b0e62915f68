/** A full collection moves all that is alive to the old generation, however young. */
public class OldByFullCollection {
    static byte[] kept;

    public static void main(String[] args) {
        Garbage.startClean();
        kept = new byte[100_000];
        System.gc();
    }
}
