// Checks lambdas, string concatenation and record methods in each shape that the VM links without the library.
import java.io.*;
import java.lang.invoke.SerializedLambda;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.*;

public class CallSites {
    interface Marker {}
    interface Wide { double apply(byte b, char c, Integer i, long l); }
    interface Narrow extends Supplier<String> { String get(); }
    interface Other { Object get(); }
    interface Flag { boolean get(); }
    interface Greeter { private String secret() { return "secret"; } default Supplier<String> leak() { return this::secret; } static int one() { return 1; } }
    record All(boolean z, byte b, char c, short s, int i, long l, float f, double d, String text, int[] none) {}
    record Empty() {}
    static class Base { protected String name() { return "base"; } }
    static class Derived extends Base { protected String name() { return "derived"; } Supplier<String> parent() { return super::name; } }

    static float mix(long b, int c, double i, Object l) { return (float) (b + c + i + (Long) l); }
    @SuppressWarnings("unchecked") static <T> T any(Object value) { return (T) value; }
    static void p(String label, Object... values) { System.out.println(label + ": " + Arrays.deepToString(values)); }
    static String failure(Runnable body) { try { body.run(); return "none"; } catch (RuntimeException e) { return e.getClass().getSimpleName(); } }
    static Runnable stateless() { return () -> {}; }
    static Object members(Object lambda) {
        Class<?> c = lambda.getClass();
        List<String> names = new ArrayList<>();
        for (Method m : c.getDeclaredMethods()) names.add(m.getModifiers() + " " + m.getName() + " " + m.getReturnType().getSimpleName());
        for (Field f : c.getDeclaredFields()) names.add(f.getModifiers() + " " + f.getName() + " " + f.getType().getSimpleName());
        Collections.sort(names);
        return List.of(c.getName().startsWith("CallSites$$Lambda"), c.isHidden(), c.isSynthetic(), c.getModifiers(), c.getNestHost(), List.of(c.getInterfaces()), names,
                c.getProtectionDomain() == CallSites.class.getProtectionDomain());
    }
    static Object copy(Object value) throws Exception {
        var bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(value);
        return new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    public static void main(String[] args) throws Exception {
        long big = 1L << 40; double half = 0.5; String word = "w\u00e9"; char wide = '\u20ac';
        Wide widened = CallSites::mix; ToLongFunction<Character> code = Character::charValue; Function<String, Object> length = String::length;
        ToIntFunction<Integer> unboxed = CallSites::any; Flag flag = () -> any(true); Consumer<String> dropped = String::length; IntFunction<List<?>> made = ArrayList::new;
        p("conversions", widened.apply((byte) -1, 'a', 2, big), code.applyAsLong('x'), length.apply(word), unboxed.applyAsInt(7), flag.get(), made.apply(3));
        p("failures", failure(() -> ((Function) length).apply(1)), failure(() -> widened.apply((byte) 0, 'a', null, 0)), failure(() -> dropped.accept(null)));
        Supplier<String> captured = () -> big + word + half + wide;
        p("captures", captured.get(), members(captured), stateless() == stateless());
        p("receivers", new Greeter() {}.leak().get(), ((IntSupplier) Greeter::one).getAsInt(), new Derived().parent().get(), ((Function<Base, String>) Base::name).apply(new Derived()));
        Object bridged = (Narrow & Other & Marker) () -> word;
        p("bridges", ((Supplier<?>) bridged).get(), ((Other) bridged).get(), bridged instanceof Marker);
        Supplier<String> stored = (Supplier<String> & Serializable) () -> word + big;
        Method replace = stored.getClass().getDeclaredMethod("writeReplace"); replace.setAccessible(true);
        SerializedLambda form = (SerializedLambda) replace.invoke(stored);
        p("serialised", ((Supplier<?>) copy(stored)).get(), members(stored), form, form.getCapturedArg(1));
        p("comparators", ((Comparator<String>) copy(Comparator.comparing((Function<String, Integer> & Serializable) String::length))).compare("aa", "b"));

        byte small = -128; short medium = 300; float third = 1f / 3; boolean yes = true; Object nothing = null; int least = Integer.MIN_VALUE; char latin = '\u00ff';
        Object mute = new Object() { public String toString() { return null; } };
        p("operands", small + "|" + medium + "|" + third + "|" + yes + !yes + nothing + mute + least + (big << 23) + half);
        p("coders", (word + latin).equals("w\u00e9\u00ff"), (word + wide).equals("w\u00e9\u20ac"), ("\u20ac" + least).length(), (wide + word).indexOf('w'));
        p("tags in literals", ("\1" + word + "\2\0" + least).chars().boxed().toList(), (word + "") != word, (args.length + "").length());

        All all = new All(true, small, wide, medium, least, big, Float.NaN, -0.0, word, null);
        p("records", all, all.hashCode(), new Empty(), new Empty().hashCode(), new Empty().equals(new Empty()), all.equals(null), all.equals(word),
                all.equals(new All(true, small, wide, medium, least, big, Float.NaN, -0.0, new String(word), null)),
                all.equals(new All(true, small, wide, medium, least, big, Float.NaN, 0.0, word, null)),
                all.equals(new All(true, small, wide, medium, least, big + 1, Float.NaN, -0.0, word, null)));
    }
}
