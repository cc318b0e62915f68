import java.util.ArrayList;
import java.util.List;

/** The heap runs out when live objects fill it. Dropping them is enough to go on. */
public class OutOfHeap {
    static void hoard() {
        List<byte[]> hoard = new ArrayList<>();
        while (true) hoard.add(new byte[100_000]);
    }

    public static void main(String[] args) {
        try {
            hoard();
        } catch (OutOfMemoryError error) {
            System.out.println(error);
        }
        System.out.println("there is room again for " + new byte[8_000_000].length + " bytes");
    }
}
