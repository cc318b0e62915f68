import java.io.*;
import java.nio.charset.StandardCharsets;

/** Defines each class in a file of length-prefixed classes, and prints the JVM's verdict on a line. */
public class Define extends ClassLoader {
    public static void main(String[] args) throws IOException {
        try (var in = new DataInputStream(new BufferedInputStream(new FileInputStream(args[0])));
                var out = new PrintStream(new BufferedOutputStream(System.out), false, StandardCharsets.UTF_8)) {
            while (in.available() > 0) {
                out.println(verdict(in.readNBytes(in.readInt())).replaceAll("[^ -~]", ""));
            }
        }
    }

    static String verdict(byte[] bytes) {
        try {
            new Define().defineClass(null, bytes, 0, bytes.length);
            return "accepted";
        } catch (LinkageError | SecurityException e) {
            return e.getClass().getName().replace('.', '/') + ": " + e.getMessage();
        }
    }
}
