// Call sites that are relinked again and again, while other threads run and compile them, never give an outdated answer.
import java.lang.invoke.*;
import java.util.concurrent.atomic.*;

import static java.lang.invoke.MethodHandles.constant;

public class Relinking {
    static final MutableCallSite MUTABLE = new MutableCallSite(constant(int.class, 0));
    static final VolatileCallSite VOLATILE = new VolatileCallSite(constant(int.class, 0));
    static final MethodHandle BY_MUTABLE = MUTABLE.dynamicInvoker(), BY_VOLATILE = VOLATILE.dynamicInvoker();
    static final AtomicInteger WRONG = new AtomicInteger();
    static final int ROUNDS = 60;
    static volatile int published;

    static void check() throws Throwable {
        int least = published;
        if ((int) BY_MUTABLE.invokeExact() < least || (int) BY_VOLATILE.invokeExact() < least) WRONG.incrementAndGet();
    }

    /** It relinks between two calls in one compiled frame. */
    static int around(MethodHandle target) throws Throwable {
        int before = (int) BY_MUTABLE.invokeExact();
        if (target != null) MUTABLE.setTarget(target);
        return (int) BY_MUTABLE.invokeExact() - before;
    }

    public static void main(String[] args) throws Throwable {
        Thread other = new Thread(() -> { try { while (published < ROUNDS) check(); } catch (Throwable e) { WRONG.incrementAndGet(); } });
        other.start();
        int steps = 0;
        for (int round = 1; round <= ROUNDS; round++) {
            MethodHandle target = constant(int.class, round);
            for (int i = 0; i < 20_000; i++) { check(); steps += around(i % 1000 == 0 ? MUTABLE.getTarget() : null); }
            steps += around(target);
            VOLATILE.setTarget(target);
            MutableCallSite.syncAll(new MutableCallSite[] {MUTABLE});
            published = round;
            if (round % 8 == 0) System.gc();
        }
        other.join();
        System.out.println(steps + " steps, " + WRONG + " wrong");
    }
}
