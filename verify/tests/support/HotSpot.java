import java.io.*;
import java.net.URI;
import java.nio.file.*;
import java.util.*;

/** Answers the tests' questions. Class files travel as a four-byte length and the bytes. */
public class HotSpot {
    static class Loader extends ClassLoader {
        Class<?> define(byte[] file) {
            return defineClass(null, file, 0, file.length);
        }
    }

    static final DataOutputStream OUT = new DataOutputStream(new BufferedOutputStream(System.out));

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "dump" -> dump();
            case "judge" -> judge();
            case "link" -> link();
            default -> throw new IllegalArgumentException(arguments[0]);
        }
        OUT.flush();
    }

    static final Path BASE = FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules/java.base");

    static List<Path> baseClasses() throws IOException {
        try (var paths = Files.walk(BASE)) {
            return paths.filter(path -> path.toString().endsWith(".class") && !path.endsWith("module-info.class"))
                    .sorted().toList();
        }
    }

    /** Writes the classes of java.base. */
    static void dump() throws IOException {
        for (Path path : baseClasses()) {
            byte[] file = Files.readAllBytes(path);
            OUT.writeInt(file.length);
            OUT.write(file);
        }
    }

    /** Links each class of the input in a loader of its own, and writes a line with the outcome. */
    static void judge() throws IOException {
        var in = new DataInputStream(new ByteArrayInputStream(System.in.readAllBytes()));
        while (in.available() > 0) {
            String verdict = "undefined";
            try {
                Class<?> defined = new Loader().define(in.readNBytes(in.readInt()));
                verdict = "accepted";
                defined.getFields();
            } catch (LinkageError error) {
                String line = String.valueOf(error.getMessage()).lines().findFirst().orElse("");
                if (verdict.equals("accepted")) verdict = error.getClass().getSimpleName() + ": " + line;
            }
            OUT.write((verdict + "\n").getBytes("UTF-8"));
        }
    }

    /** Loads all of java.base, and writes the nanoseconds that linking it then takes. */
    static void link() throws Exception {
        var classes = new ArrayList<Class<?>>();
        for (Path path : baseClasses()) {
            String name = BASE.relativize(path).toString();
            classes.add(Class.forName(name.substring(0, name.length() - ".class".length()).replace('/', '.'), false, null));
        }
        long start = System.nanoTime();
        for (Class<?> loaded : classes) loaded.getFields();
        OUT.writeBytes(Long.toString(System.nanoTime() - start));
    }
}
