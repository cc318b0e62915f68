// Library methods that compiled code does in place, and branches that become conditional moves.
import java.lang.ref.WeakReference;

public class Shortcuts {
    static final double[] NUMBERS = {
        0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.49999999999999994, 4503599627370497.0, 1e300, -1e-300, 7, -7, 0x1p63, -0x1p63,
        Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY,
    };
    static final String[] TEXTS = {"", "plain", "caf\u00e9", "\u2717 wide", null, "long ".repeat(3000)};
    static final Class<?>[] CLASSES = {int.class, void.class, Object.class, Runnable.class, int[].class, String.class};
    static boolean ready;

    static long mix(long sum, double value) {
        return sum * 31 + Double.doubleToLongBits(value);
    }

    static long numbers(long sum, double a, double b) {
        sum = mix(mix(mix(sum, Math.floor(a)), Math.ceil(a)), Math.rint(a));
        return mix(mix(mix(mix(sum, Math.fma(a, b, 0.1)), Math.fma((float) a, (float) b, 0.1f)), a % b), (float) a % (float) b);
    }

    static long choices(long sum, int a, int b) {
        int least = a < b ? a : b;
        long spread = (a & 4) == 0 ? sum - b : sum << 1;
        double ratio = (double) a / b;
        return sum * 31 + least + spread + (ratio > 1 ? 3 : -a) + (!(ratio <= 0.5) ? b : 7);
    }

    static long texts(long sum, String text, int number) {
        String joined = text + (char) (number % 300) + number + (number % 3 == 0) + ":" + -sum;
        return sum * 31 + joined.hashCode() + (joined.equals(text) ? 1 : 0) + (text + "" == text ? 2 : 0);
    }

    static int kind(Class<?> type) {
        return (type.isArray() ? 1 : 0) + (type.isInterface() ? 2 : 0) + (type.isPrimitive() ? 4 : 0);
    }

    static long classes(long sum, Class<?> type) {
        sum = sum * 31 + kind(type) + kind(int.class) + 8 * kind(Runnable.class) + 64 * kind(int[].class) + 512 * kind(Object.class);
        sum = sum * 31 + (Object.class.isAssignableFrom(int.class) ? 1 : 0) + (Object.class.isAssignableFrom(Runnable.class) ? 2 : 0);
        sum = sum * 31 + (int.class.isAssignableFrom(int.class) ? 1 : 0) + (Object.class.isAssignableFrom(type) ? 2 : 0);
        return sum * 31 + type.getModifiers() + (type.getSuperclass() == null ? 0 : 1) + (type.isAssignableFrom(String.class) ? 2 : 0);
    }

    public static void main(String[] args) throws InterruptedException {
        long numbers = 0, choices = 0, texts = 0, classes = 0, referents = 0;
        WeakReference<Object> reference = new WeakReference<>(NUMBERS);
        for (int i = 0; i < 400_000; i++) {
            numbers = numbers(numbers, NUMBERS[i % NUMBERS.length], NUMBERS[i / 19 % NUMBERS.length]);
            choices = choices(choices, (int) (choices >> 9) % 50, (int) (choices >> 21) % 50);
            texts = texts(texts, TEXTS[i % 1000 == 0 ? 5 : i % 5], i);
            classes = classes(classes, CLASSES[i % CLASSES.length]);
            referents = referents * 31 + (reference.refersTo(i % 2 == 0 ? NUMBERS : null) ? 1 : 0);
            if (i == 300_000) reference.clear();
        }
        System.out.println(numbers + " " + choices + " " + texts + " " + classes + " " + referents);

        // The field is not volatile, and yet programs rely on this loop ending.
        Thread waiter = new Thread(() -> { while (!ready) Thread.onSpinWait(); });
        waiter.start();
        Thread.sleep(200);
        ready = true;
        waiter.join();
        System.out.println("seen");
    }
}
