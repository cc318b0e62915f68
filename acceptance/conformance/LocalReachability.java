// vm: -Xint
import java.lang.ref.WeakReference;

/** In an interpreted frame, a local is reachable exactly while it holds a reference on every path. */
public class LocalReachability {
    static WeakReference<Object> reference;

    static Object createObject() {
        Object object = new Object();
        reference = new WeakReference<>(object);
        return object;
    }

    static Object printState(String label) {
        System.gc();
        System.out.println(label + ": " + (reference.refersTo(null) ? "cleared" : "reachable"));
        return null;
    }

    static void ignoreParameter(Object parameter) {
        printState("unused parameter");
        parameter = printState("during the call that overwrites it");
        printState("overwritten");
    }

    static void assignOnOnePath(boolean condition) {
        if (condition) {
            Object local = createObject();
        }
        printState("assigned on one path");
    }

    static void assignOnBothPaths(boolean condition) {
        Object local = condition ? createObject() : "other";
        for (int round = 0; round < 2; round++) printState("assigned on both paths");
    }

    static void reuseSlot() {
        {
            Object local = createObject();
        }
        printState("out of scope");
        int number = 0x7fff_fff0;
        printState("slot reused for " + number);
    }

    static void overlapSlot(long parameter) {
        {
            int number = 0;
            Object local = createObject();
        }
        {
            double computed = parameter * 0.5;
            printState("second slot of a computed double");
        }
        {
            int number = 0;
            Object local = createObject();
        }
        long copied = parameter;
        printState("second slot of a copied long");
    }

    static void catchException() {
        Object local = createObject();
        try {
            throw new IllegalStateException();
        } catch (IllegalStateException exception) {
            printState("in a handler");
        }
    }

    public static void main(String[] arguments) {
        ignoreParameter(createObject());
        assignOnOnePath(true);
        assignOnBothPaths(true);
        reuseSlot();
        overlapSlot(1);
        catchException();
    }
}
