// A thread that loops in compiled code sees a switch point invalidated, and a call site's new target once that is synchronised.
import java.lang.invoke.*;

import static java.lang.invoke.MethodHandles.constant;

public class SwitchPoints {
    static final SwitchPoint POINT = new SwitchPoint();
    static final MutableCallSite SITE = new MutableCallSite(constant(boolean.class, true));
    static final MethodHandle IS_VALID = POINT.guardWithTest(constant(boolean.class, true), constant(boolean.class, false)),
        IS_OLD = SITE.dynamicInvoker();

    interface Loop { void run() throws Throwable; }

    static void stop(String name, Loop loop, Runnable stopper) throws Exception {
        Thread thread = new Thread(() -> { try { loop.run(); } catch (Throwable e) { throw new AssertionError(e); } });
        thread.setDaemon(true);
        thread.start();
        Thread.sleep(400);
        stopper.run();
        thread.join(8000);
        System.out.println(name + (thread.isAlive() ? " is stuck" : " has ended"));
    }

    public static void main(String[] args) throws Exception {
        stop("switch point", () -> { while ((boolean) IS_VALID.invokeExact()) {} }, () -> SwitchPoint.invalidateAll(new SwitchPoint[] {POINT}));
        stop("call site", () -> { while ((boolean) IS_OLD.invokeExact()) {} }, () -> {
            SITE.setTarget(constant(boolean.class, false));
            MutableCallSite.syncAll(new MutableCallSite[] {SITE});
        });
    }
}
