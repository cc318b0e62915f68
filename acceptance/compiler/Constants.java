// Constant method handles, records and static finals may be folded; call sites, streams and what reflection can set may not.
import java.io.*;
import java.lang.invoke.*;
import java.util.*;

import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

public class Constants {
    interface Sided { int sides(); }
    static class Shape implements Sided { public int sides() { return 0; } }
    static class Square extends Shape { public int sides() { return 4; } }
    record Point(int x, double y, int[] cells) {}
    static class Holder { final int value; Holder(int value) { this.value = value; } }
    static class Lazy { static { System.out.println("initialised"); } static int twice(int n) { return 2 * n; } }

    static long many(int a, long b, double c, Object d, float e, byte f, long g) { return a + b + (long) c + d.hashCode() + (long) e + f + g; }
    static int divide(int a, int b) { return a / b; }
    static boolean isOdd(int n) { return (n & 1) != 0; }

    static final MutableCallSite MUTABLE = new MutableCallSite(constant(int.class, 1));
    static final VolatileCallSite VOLATILE = new VolatileCallSite(constant(int.class, 10));
    static final SwitchPoint SWITCH = new SwitchPoint();
    static final MethodHandle BY_MUTABLE = MUTABLE.dynamicInvoker(), BY_VOLATILE = VOLATILE.dynamicInvoker(),
        BY_SWITCH = SWITCH.guardWithTest(constant(int.class, 100), constant(int.class, 200)), MANY, SAFE, CHOICE, VIRTUAL, INTERFACE, NEW, LAZY, DROPPED;
    static final Point POINT = new Point(0, -0.0, new int[] {1});
    static final Holder HOLDER = new Holder(1);
    static final int[] TABLE = {1, 2};
    static final List<String> LIST = List.of("a", "\u20ac", "c");

    static {
        try {
            Lookup lookup = lookup();
            MANY = insertArguments(lookup.findStatic(Constants.class, "many",
                methodType(long.class, int.class, long.class, double.class, Object.class, float.class, byte.class, long.class)), 3, "bound");
            MethodHandle divide = lookup.findStatic(Constants.class, "divide", methodType(int.class, int.class, int.class));
            SAFE = catchException(divide, ArithmeticException.class, dropArguments(constant(int.class, -1), 0, ArithmeticException.class));
            CHOICE = guardWithTest(lookup.findStatic(Constants.class, "isOdd", methodType(boolean.class, int.class)), insertArguments(divide, 1, 3), identity(int.class));
            VIRTUAL = lookup.findVirtual(Shape.class, "sides", methodType(int.class));
            INTERFACE = lookup.findVirtual(Sided.class, "sides", methodType(int.class));
            NEW = lookup.findConstructor(Holder.class, methodType(void.class, int.class));
            LAZY = lookup.findStatic(Lazy.class, "twice", methodType(int.class, int.class));
            DROPPED = divide.asType(methodType(void.class, int.class, int.class));
        } catch (ReflectiveOperationException e) { throw new AssertionError(e); }
    }

    static long handles(int n, Shape shape, boolean isLate) throws Throwable {
        long sum = (long) MANY.invokeExact(n, 2L, 3.5, 4.5f, (byte) n, -7L) + (int) SAFE.invokeExact(n, n % 1000) + (int) CHOICE.invokeExact(n);
        sum += (int) VIRTUAL.invokeExact(shape) + (Integer) INTERFACE.invoke(shape) + ((Holder) NEW.invokeExact(n)).value;
        DROPPED.invokeExact(n, 1);
        if (isLate) sum += (int) LAZY.invokeExact(n);
        return sum + (int) BY_MUTABLE.invokeExact() + (int) BY_VOLATILE.invokeExact() + (int) BY_SWITCH.invokeExact();
    }

    static long fields(Object any) {
        long sum = POINT.x() + Double.doubleToRawLongBits(POINT.y()) + POINT.cells()[0] + HOLDER.value + TABLE[1] + LIST.get(1).charAt(0);
        sum += (int.class.isInstance(any) ? 1 : 0) + (Comparable.class.isInstance(any) ? 2 : 0) + (Object[].class.isInstance(any) ? 4 : 0);
        return sum + (any.getClass() == Class.class ? 8 : 0) + (any instanceof Class ? 16 : 0) + (System.err == null ? 32 : 0);
    }

    static void run(Shape shape, boolean isLate, Object any) throws Throwable {
        long sum = 0;
        for (int n = 0; n < 100_000; n++) sum += handles(n, shape, isLate) + fields(any);
        System.out.println(sum);
    }

    public static void main(String[] args) throws Throwable {
        run(new Shape(), false, 1);
        run(new Shape(), false, 1);
        MUTABLE.setTarget(constant(int.class, 2));
        VOLATILE.setTarget(constant(int.class, 20));
        SwitchPoint.invalidateAll(new SwitchPoint[] {SWITCH});
        POINT.cells()[0] = TABLE[1] = 1000;
        PrintStream errors = System.err;
        System.setErr(null);
        run(new Shape(), false, 1);
        System.setErr(errors);
        var value = Holder.class.getDeclaredField("value");
        value.setAccessible(true);
        value.set(HOLDER, 5);
        run((Shape) Class.forName("Constants$Square").getDeclaredConstructor().newInstance(), true, String.class);
        run(new Shape(), true, new String[0]);
        try { run(null, true, int.class); } catch (NullPointerException e) { System.out.println(e.getClass()); }
    }
}
