import sun.misc.Unsafe;

public class Crashes {
    static Unsafe unsafe;

    static native int readNull();
    static native int divide(int left, int right);
    static native void trap();

    /** Recursion keeps compiled frames of this method on the stack. */
    static long descend(int depth, long address, boolean fills) {
        if (depth > 0) return descend(depth - 1, address, fills) + 1;
        if (fills) unsafe.copyMemory(address, address + 64, 64); else unsafe.putLong(address, 1);
        return 0;
    }

    static void crash(String kind) {
        switch (kind) {
            case "native" -> readNull();
            case "divide" -> divide(1, 0);
            case "trap" -> trap();
            case "heap" -> System.out.println(new long[1 << 28].length);
            default -> {
                long address = unsafe.allocateMemory(128);
                for (int round = 100_000; round >= 0; round--) descend(20, address * Math.min(round, 1) + 8, kind.equals("copy"));
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        var field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        System.load(arguments[0]);
        new Thread(() -> crash(arguments[1]), "crashing worker").start();
    }
}
