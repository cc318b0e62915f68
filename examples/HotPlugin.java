import java.io.InputStream;
import java.util.function.IntUnaryOperator;

/** A method that is called often gets machine code, which is freed with its class. */
public class HotPlugin extends ClassLoader {
    public static class Mixer implements IntUnaryOperator {
        public int applyAsInt(int number) {
            return number * 31 + 7;
        }
    }

    public static void main(String[] args) throws Exception {
        useCopy();
        System.out.println("collecting with the class dropped");
        System.gc();
    }

    static void useCopy() throws Exception {
        try (InputStream file = HotPlugin.class.getResourceAsStream("HotPlugin$Mixer.class")) {
            byte[] bytes = file.readAllBytes();
            Class<?> copy = new HotPlugin().defineClass(null, bytes, 0, bytes.length);
            IntUnaryOperator mixer = (IntUnaryOperator) copy.getConstructor().newInstance();
            for (int i = 0; i < 100_000; i++) mixer.applyAsInt(i);
        }
    }
}
