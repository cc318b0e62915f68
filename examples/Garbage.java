import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/** Lets the other examples cause collections. */
class Garbage {
    static final GarbageCollectorMXBean YOUNG = ManagementFactory.getGarbageCollectorMXBeans().get(0);
    static volatile Object sink;

    /** Moves the JDK's own objects to the old generation, so that logs show only the example's. */
    static void startClean() {
        YOUNG.getCollectionCount();
        System.gc();
    }

    /** Fills Eden with garbage until it has been collected so many times. */
    static void collectYoung(int times) {
        long goal = YOUNG.getCollectionCount() + times;
        while (YOUNG.getCollectionCount() < goal) {
            sink = new byte[1024];
            sink = null;
        }
    }
}
