import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** A small server's life, which uses every memory area: something to try --memory-report on. */
public class Shop {
    record Product(long id, String name) {}
    record Session(int[] basket) {}

    static final List<Product> CATALOGUE = new ArrayList<>();
    static final Deque<Session> SESSIONS = new ArrayDeque<>();
    static final Deque<ByteBuffer> UPLOADS = new ArrayDeque<>();
    static final List<Class<?>> PLUGINS = new ArrayList<>();
    static volatile Object response;

    static <T> void keepLatest(Deque<T> queue, T item, int limit) {
        queue.add(item);
        while (queue.size() > limit) queue.remove();
    }

    public static void main(String[] args) throws IOException {
        for (int id = 0; id < 40_000; id++) CATALOGUE.add(new Product(id, Integer.toString(id)));
        for (int request = 0; request < 300_000; request++) {
            boolean isRush = request / 50_000 % 3 == 2;
            response = new byte[1000];
            if (request % (isRush ? 4 : 200) == 0) keepLatest(SESSIONS, new Session(new int[100]), 4000);
            if (request % 2000 == 0) keepLatest(UPLOADS, ByteBuffer.allocateDirect(100_000), isRush ? 30 : 5);
            if (request % 200 == 0) PLUGINS.add(Plugin.loadCopy());
            if (request % 120_000 == 90_000) response = new long[1_200_000];
            if (request == 200_000) PLUGINS.clear();
        }
    }
}
