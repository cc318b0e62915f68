/** Each minor collection that an object survives adds one to its age, until it is promoted. */
public class OldByAge {
    static byte[] kept;

    public static void main(String[] args) {
        Garbage.startClean();
        kept = new byte[100_000];
        Garbage.collectYoung(4);
    }
}
