import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import sun.misc.Unsafe;

/** Bulk copies and fills access each element atomically, whether the racing thread reads or writes. */
public class BulkOperationTearing {
    static final int LENGTH = 1 << 15;
    static final long FIRST = 0x0102030405060708L, SECOND = ~FIRST;
    static volatile boolean isStopped;

    static void race(String label, long first, long second, IntConsumer writer, Supplier<long[]> reader) throws Exception {
        writer.accept(0);
        isStopped = false;
        Thread thread = new Thread(() -> {
            for (int round = 0; !isStopped; round++) writer.accept(round & 1);
        });
        thread.start();
        boolean isTorn = false;
        for (int round = 0; round < 300; round++) {
            for (long value : reader.get()) isTorn |= value != first && value != second;
        }
        isStopped = true;
        thread.join();
        System.out.println(label + (isTorn ? ": torn" : ": atomic"));
    }

    public static void main(String[] arguments) throws Exception {
        var field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        long[] values = {FIRST, SECOND}, shared = new long[LENGTH];
        long[][] sources = {new long[LENGTH], new long[LENGTH]};
        LongBuffer[] swapped = new LongBuffer[2];
        for (int index = 0; index < 2; index++) {
            Arrays.fill(sources[index], values[index]);
            swapped[index] = ByteBuffer.allocateDirect(8 * LENGTH).order(ByteOrder.BIG_ENDIAN).asLongBuffer().put(0, sources[index]);
        }
        long base = Unsafe.ARRAY_LONG_BASE_OFFSET;
        IntConsumer fill = index -> Arrays.fill(shared, values[index]);
        race("clone", FIRST, SECOND, fill, shared::clone);
        race("copyOfRange", FIRST, SECOND, fill, () -> Arrays.copyOfRange(shared, 1, LENGTH));
        race("copyMemory", FIRST, SECOND, index -> unsafe.copyMemory(sources[index], base, shared, base, 8L * LENGTH), () -> shared);
        race("copySwapMemory", FIRST, SECOND, index -> swapped[index].get(0, shared), () -> shared);
        race("setMemory", 0, -1, index -> unsafe.setMemory(shared, base, 8L * LENGTH, (byte) -index), () -> shared);

        // A swapping copy between overlapping ranges that span several chunks.
        for (int shift : new int[] {-24, 8, 1032}) {
            ByteBuffer bytes = ByteBuffer.allocateDirect(8192);
            for (int index = 0; index < 8192; index++) bytes.put(index, (byte) (index % 251));
            ByteBuffer source = bytes.slice(2000, 3000), target = bytes.slice(2000 + shift, 3000).order(ByteOrder.LITTLE_ENDIAN);
            target.asShortBuffer().put(source.asShortBuffer());
            target.asIntBuffer().put(source.asIntBuffer());
            target.asLongBuffer().put(source.asLongBuffer());
            System.out.println("shift " + shift + ": " + bytes.hashCode());
        }
    }
}
