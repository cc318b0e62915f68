/** A large object starts in the old generation. The argument is its size. */
public class OldBySize {
    static byte[] kept;

    public static void main(String[] args) {
        Garbage.startClean();
        kept = new byte[Integer.parseInt(args[0])];
        Garbage.collectYoung(1);
    }
}
