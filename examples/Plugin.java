import java.io.IOException;
import java.io.InputStream;

/** A class for the other examples to load again and again. */
class Plugin {
    /** Defines a new class from this one's file, in a loader of its own. */
    static Class<?> loadCopy() throws IOException {
        try (InputStream file = Plugin.class.getResourceAsStream("Plugin.class")) {
            return new Loader().define(file.readAllBytes());
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass("Plugin", bytes, 0, bytes.length);
        }
    }
}
