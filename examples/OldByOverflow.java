/** What does not fit in the survivor space is promoted at any age. */
public class OldByOverflow {
    static byte[] kept;

    public static void main(String[] args) {
        Garbage.startClean();
        kept = new byte[2_000_000];
        Garbage.collectYoung(1);
    }
}
