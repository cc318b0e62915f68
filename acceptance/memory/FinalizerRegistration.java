// An object is finalized if Object's constructor ran on it, or if it is a clone, and not otherwise.
import java.io.*;
import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.*;

public class FinalizerRegistration {
    static final Set<String> finalized = new ConcurrentSkipListSet<>();
    interface Maker { Object make() throws Throwable; }

    public static class Top { public Top() {} Top(int checked) {} }
    static class Guarded extends Top { Guarded(boolean refuses) { this(check(refuses)); } Guarded(int checked) { super(checked); } }
    static abstract class Mortal extends Guarded { Mortal(boolean refuses) { super(refuses); } @Override protected void finalize() { finalized.add(getClass().getSimpleName()); } }
    static class Plain extends Mortal { final Object part = new Object(); Plain() { super(false); } }
    static class Refused extends Mortal { Refused() { super(true); } }
    static class NoArgument extends Mortal { NoArgument(int unused) { super(false); } }
    static class FailsLate extends Mortal { FailsLate() { super(false); check(true); } }
    static class Reflected extends Mortal { Reflected() { super(false); } }
    static class Handled extends Mortal { Handled() { super(false); } }
    static class Unconstructed extends Mortal { Unconstructed() { super(false); } }
    static class Immortal extends Mortal { Immortal() { super(false); } @Override protected void finalize() {} }
    static class MortalAgain extends Immortal { @Override protected void finalize() { finalized.add("MortalAgain"); } }
    static class Copy extends Top implements Cloneable, Serializable {
        String name = "original";
        Object cloned() throws Exception { Copy copy = (Copy) clone(); copy.name = "clone"; return copy; }
        Object readResolve() { name = "deserialised"; return this; }
        @Override protected void finalize() { finalized.add(name); }
    }

    static int check(boolean refuses) { if (refuses) throw new IllegalStateException(); return 0; }

    public static void main(String[] args) throws Throwable {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe"); field.setAccessible(true);
        var bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(new Copy());
        for (Maker maker : List.<Maker>of(() -> new Guarded(false), Refused::new, () -> new NoArgument(check(true)), Immortal::new,
                () -> ((sun.misc.Unsafe) field.get(null)).allocateInstance(Unconstructed.class), Plain::new, FailsLate::new, MortalAgain::new,
                () -> Reflected.class.getDeclaredConstructor().newInstance(), () -> new Copy().cloned(),
                () -> MethodHandles.lookup().findConstructor(Handled.class, MethodType.methodType(void.class)).invoke(),
                () -> new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject()))
            try { maker.make(); } catch (IllegalStateException expected) {}
        for (int round = 0; round < 3 || finalized.size() < 8 && round < 200; round++) { System.gc(); System.runFinalization(); Thread.sleep(10); }
        System.out.println(finalized);
    }
}
