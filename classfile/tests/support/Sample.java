import java.lang.annotation.*;
import java.util.*;
import java.util.function.*;

/** Uses most of what a class file can hold. */
@Sample.Note(text = "class", numbers = {1, 2}, policy = RetentionPolicy.CLASS, type = int[].class)
public class Sample<T extends Comparable<? super T>> implements Runnable, Cloneable {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Note {
        String text() default "none";
        int[] numbers() default {};
        RetentionPolicy policy() default RetentionPolicy.SOURCE;
        Class<?> type() default void.class;
        Deprecated nested() default @Deprecated(since = "1");
    }

    @Retention(RetentionPolicy.RUNTIME)
    @Target(ElementType.TYPE_USE)
    @interface Use {}

    sealed interface Shape {
        int SIDES = 4;

        default int sides() { return SIDES; }
    }

    record Square(@Note double side, List<@Use String> names) implements Shape {}

    static final long BIG = 1L << 40;
    static final float THIRD = 1f / 3;
    static final String ODD = "nul \0, lone \ud800, pair \ud83d\ude00";
    @Deprecated protected volatile Map<String, ? extends T[]> table;

    public void run() {
        new Object() {};
    }

    static <E extends Exception> String describe(@Note Object value, final long count) throws E {
        @Use List<String> parts = new @Use ArrayList<>();
        for (int i = 0; i < count; i++) {
            switch (i) {
                case 0, 1 -> parts.add("low");
                case 2 -> parts.add("two");
                default -> parts.add(new String(i > 3 ? "high" : "three"));
            }
            switch (i * 1000) {
                case -5, 1000 -> parts.add("sparse");
                default -> {}
            }
        }
        try {
            parts.add((@Use String) value);
        } catch (@Use ClassCastException e) {
            Supplier<String> name = e.getClass()::getSimpleName;
            parts.add(name.get());
        } finally {
            parts.add(value instanceof @Use Number ? "number" : "other");
        }
        return parts + " " + new int[2][3][].length * 0.5;
    }

    public static void main(String[] args) {
        System.out.println(Sample.<RuntimeException>describe(7, 5));
        System.out.println(new Square(2, List.of()).sides());
    }
}
