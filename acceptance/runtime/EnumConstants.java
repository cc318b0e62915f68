// Checks how the library learns an enum's constants: when the class is initialised, and what a failure gives.
import java.util.*;

public class EnumConstants {
    enum Plain { A, B { } ; static { System.out.println("  initialised"); } static int values(int other) { return other; } }
    enum None {}
    enum Broken { A; static { if (A != null) throw new IllegalStateException(); } }
    enum Early { A; static final Object SEEN = Arrays.toString(Early.class.getEnumConstants()); }
    enum TooEarly { A; final Object seen = TooEarly.class.getEnumConstants(); }

    public static void main(String[] args) {
        for (Class<?> c : List.of(Plain.class, Plain.class, None.class, Enum.class, String.class, int.class, Plain[].class, Broken.class, Broken.class))
            try { System.out.println(c.getSimpleName() + " " + Arrays.toString(c.getEnumConstants())); } catch (LinkageError e) { System.out.println(e); }
        System.out.println(Plain.B.getClass().getEnumConstants() + " " + Early.SEEN + " " + TooEarly.A.seen + " " + EnumSet.allOf(TooEarly.class));
        Plain.class.getEnumConstants()[0] = null;
        System.out.println(EnumSet.allOf(Plain.class) + " " + Plain.valueOf("B") + " " + new EnumMap<>(Map.of(Plain.A, 1)));
    }
}
