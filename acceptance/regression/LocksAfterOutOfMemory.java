// vm: -Xmx16m -Xbatch
/** A frame that has a removed object and holds a lock releases that lock when the heap is exhausted under it. */
public class LocksAfterOutOfMemory {
    static final class Request { long id, startTime, byteCount, status; }

    static final Object LOCK = new Object();
    static Object[] retained;
    static long idSum;

    /** The recursion keeps the compiler from inlining all of it. */
    static void retainObjects(int depth, int count) {
        if (depth > 0) retainObjects(depth - 1, count);
        else for (int index = 0; index < count; index++) retained = new Object[] {retained};
    }

    static synchronized void handleRequest(int count) {
        Request request = new Request();
        request.id = 1;
        try {
            synchronized (LOCK) {
                retainObjects(5, count);
            }
        } finally {
            idSum += request.id;
        }
    }

    public static void main(String[] arguments) {
        for (int call = 0; call < 50_000; call++) handleRequest(0);
        // The heap stays full, so each round leaves less room than the one before.
        int errorCount = 0;
        for (int round = 0; round < 4; round++) {
            try {
                handleRequest(Integer.MAX_VALUE);
            } catch (OutOfMemoryError error) {
                errorCount++;
            }
        }
        retained = null;
        boolean holdsLock = Thread.holdsLock(LOCK) || Thread.holdsLock(LocksAfterOutOfMemory.class);
        System.out.println(errorCount + " errors, holds a lock: " + holdsLock);
    }
}
