import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Classes that stay reachable fill metaspace, however much heap is free. */
public class OutOfMetaspace {
    static void hoard() throws IOException {
        List<Class<?>> hoard = new ArrayList<>();
        while (true) hoard.add(Plugin.loadCopy());
    }

    public static void main(String[] args) throws IOException {
        try {
            hoard();
        } catch (OutOfMemoryError error) {
            System.out.println(error);
        }
    }
}
