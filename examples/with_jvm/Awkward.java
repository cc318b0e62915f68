import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** Has names that are markup, and ends in the way that its argument says. */
public class Awkward {
    static final String THREAD = "</td><script>document.title='é'</script>\n\"forged\"";
    static Object kept, buffer;

    /** Is defined anew as {@code <img src=x onerror=alert(1)>}, which is as long as this class's name. */
    public static class Aaaaaaaaaaaaaaaaaaaa {}

    static Class<?> markupClass() throws Exception {
        String name = Aaaaaaaaaaaaaaaaaaaa.class.getName();
        try (InputStream file = Awkward.class.getResourceAsStream(name + ".class")) {
            String text = new String(file.readAllBytes(), StandardCharsets.ISO_8859_1);
            byte[] bytes = text.replace(name, "<img src=x onerror=alert(1)>").getBytes(StandardCharsets.ISO_8859_1);
            return new ClassLoader("<b>loader</b>", Awkward.class.getClassLoader()) {
                Class<?> define() { return defineClass(null, bytes, 0, bytes.length); }
            }.define();
        }
    }

    static void signal(String name) throws Exception {
        new ProcessBuilder("sh", "-c", "kill -" + name + " " + ProcessHandle.current().pid()).start().waitFor();
        Thread.sleep(60_000);
    }

    static double divide(long dividend, int divisor) {
        return dividend / divisor;
    }

    public static void main(String[] args) throws Exception {
        Thread.currentThread().setName(THREAD);
        kept = java.lang.reflect.Array.newInstance(markupClass(), 500_000);
        buffer = ByteBuffer.allocateDirect(3 << 20);
        System.gc();
        switch (args[0]) {
            case "return" -> {}
            case "exit" -> System.exit(4);
            case "halt" -> Runtime.getRuntime().halt(5);
            case "throw" -> divide(1, 0);
            case "exhaust" -> kept = new long[1 << 28];
            case "large" -> buffer = new long[1 << 20];
            default -> signal(args[0]);
        }
    }
}
