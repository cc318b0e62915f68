import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A direct buffer's bytes are outside the heap, and are freed once the buffer has been collected. */
public class OutOfDirectMemory {
    public static void main(String[] args) {
        for (int i = 0; i < 20; i++) ByteBuffer.allocateDirect(1 << 20);
        System.out.println("20 buffers that are dropped fit");
        List<ByteBuffer> hoard = new ArrayList<>();
        try {
            while (true) hoard.add(ByteBuffer.allocateDirect(1 << 20));
        } catch (OutOfMemoryError error) {
            System.out.println("after " + hoard.size() + " that are kept:");
            System.out.println(error);
        }
    }
}
