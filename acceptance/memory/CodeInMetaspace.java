// Running methods for the first time takes metaspace, and unloading their class gives it back.
import java.lang.management.*;
import java.lang.reflect.Method;

public class CodeInMetaspace extends ClassLoader {
    public static class Guest {
        public static int[] table(int n) { return new int[] {n, n + 1, n * 2, n - 3, n / 4, n % 5, n << 6, n >> 7, n & 8, n | 9, n ^ 10}; }
    }

    static long used() {
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) if (pool.getName().equals("Metaspace")) return pool.getUsage().getUsed();
        throw new AssertionError();
    }

    static long growth(byte[] guest) throws Exception {
        Method[] methods = new Method[500];
        for (int i = 0; i < methods.length; i++) methods[i] = new CodeInMetaspace().defineClass(null, guest, 0, guest.length).getMethod("table", int.class);
        long loaded = used();
        for (Method method : methods) method.invoke(null, 1);
        System.out.println("running takes more: " + (used() - loaded > 20 * methods.length));
        return used();
    }

    public static void main(String[] args) throws Exception {
        long peak = growth(getSystemResourceAsStream("CodeInMetaspace$Guest.class").readAllBytes());
        for (int i = 0; i < 3; i++) System.gc();
        System.out.println("given back: " + (used() < peak - 100_000));
    }
}
