/** When survivors fill over half of their space, the oldest are promoted early. */
public class OldByDynamicAge {
    static byte[] first, second;

    public static void main(String[] args) {
        Garbage.startClean();
        first = new byte[300_000];
        Garbage.collectYoung(1);
        second = new byte[400_000];
        Garbage.collectYoung(2);
    }
}
