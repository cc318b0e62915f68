// Volatile fields, variable handles and Unsafe are neither cached nor reordered by compiled code.
// The oracle has its second compiler off, since that one reorders the accesses in `aliased`.
// vm: -XX:TieredStopAtLevel=1
import java.lang.invoke.*;
import java.nio.*;
import java.util.concurrent.atomic.*;
import java.util.function.*;
import sun.misc.Unsafe;

public class Ordering {
    volatile int flag;
    int plain, data;
    long count;
    byte small;
    boolean truth;
    float real;
    Object item;

    static final VarHandle PLAIN, COUNT, SMALL, REAL, ITEM, INTS = MethodHandles.arrayElementVarHandle(int[].class),
        VIEW = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
    static final Unsafe UNSAFE;
    static final long DATA, TRUTH;

    static {
        try {
            var lookup = MethodHandles.lookup();
            PLAIN = lookup.findVarHandle(Ordering.class, "plain", int.class);
            COUNT = lookup.findVarHandle(Ordering.class, "count", long.class);
            SMALL = lookup.findVarHandle(Ordering.class, "small", byte.class);
            REAL = lookup.findVarHandle(Ordering.class, "real", float.class);
            ITEM = lookup.findVarHandle(Ordering.class, "item", Object.class);
            var field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            UNSAFE = (Unsafe) field.get(null);
            DATA = UNSAFE.objectFieldOffset(Ordering.class.getDeclaredField("data"));
            TRUTH = UNSAFE.objectFieldOffset(Ordering.class.getDeclaredField("truth"));
        } catch (ReflectiveOperationException e) { throw new AssertionError(e); }
    }

    /** The waiter has long been compiled when it is released. */
    static void release(String name, ToIntFunction<Ordering> waiter) throws Exception {
        Ordering shared = new Ordering();
        Thread thread = new Thread(() -> System.out.println(name + " " + waiter.applyAsInt(shared)));
        thread.start();
        Thread.sleep(50);
        synchronized (shared) { shared.data = 42; PLAIN.setVolatile(shared, 1); shared.flag = 1; }
        thread.join();
    }

    long aliased(int n, int[] ints, byte[] bytes, long address) {
        long sum = data = n;
        UNSAFE.putInt(this, DATA, -n);
        sum = sum * 31 + data + (truth ? 1 : 0);
        UNSAFE.putBoolean(this, TRUTH, (n & 1) == 0);
        sum = sum * 31 + (truth ? 1 : 0) + ints[1] + bytes[3];
        INTS.getAndAdd(ints, 1, n);
        VIEW.set(bytes, 0, sum);
        UNSAFE.putLong(address, sum);
        sum = sum * 31 + ints[1] + bytes[3] + UNSAFE.getShort(address + 2) + UNSAFE.getChar(address + 4) + UNSAFE.getByte(null, address + 3);
        sum += (byte) SMALL.getAndAdd(this, (byte) n) + small + (byte) SMALL.compareAndExchange(this, (byte) -3, (byte) -9);
        sum += (long) (float) REAL.getAndSet(this, (float) -n) + (REAL.compareAndSet(this, -5f, 1f) ? 1 : 0);
        Object old = ITEM.getAndSet(this, new int[] {n});
        if (old != null) sum += ((int[]) old)[0];
        return sum + (ITEM.compareAndSet(this, item, new int[] {-n}) ? 1 : 0) + (PLAIN.compareAndSet(this, plain, -n) ? plain : 0);
    }

    public static void main(String[] args) throws Exception {
        release("volatile", it -> { int seen = it.data; while (it.flag == 0) seen |= it.data & 0; return seen & 0 | it.data; });
        release("acquire", it -> { while ((int) PLAIN.getAcquire(it) == 0) {} return it.data; });
        release("opaque", it -> { while ((int) PLAIN.getOpaque(it) == 0) {} return 0; });
        release("fence", it -> { while (it.plain == 0) VarHandle.acquireFence(); return it.data; });
        release("lock", it -> { while (true) synchronized (it) { if (it.plain != 0) return it.data; } });

        Ordering shared = new Ordering();
        AtomicLong atomic = new AtomicLong();
        Runnable adder = () -> {
            for (int i = 0; i < 300_000; i++) {
                COUNT.getAndAdd(shared, 1L);
                atomic.updateAndGet(it -> it + 3);
                synchronized (shared) { shared.plain++; }
            }
        };
        Thread other = new Thread(adder);
        other.start();
        adder.run();
        other.join();
        System.out.println(shared.count + " " + atomic + " " + shared.plain);

        long sum = 0, address = UNSAFE.allocateMemory(16);
        int[] ints = new int[2];
        byte[] bytes = new byte[9];
        for (int i = 0; i < 400_000; i++) {
            if (i % 100_000 == 0) System.gc();
            sum = sum * 7 + shared.aliased(i, ints, bytes, address);
        }
        System.out.println(sum);
    }
}
