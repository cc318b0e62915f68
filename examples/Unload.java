import java.io.IOException;

/** A class is unloaded by the first full collection after nothing leads to it or its loader. */
public class Unload {
    static Class<?> plugin;

    public static void main(String[] args) throws IOException {
        plugin = Plugin.loadCopy();
        System.out.println("collecting with the class kept");
        System.gc();
        plugin = null;
        System.out.println("collecting with the class dropped");
        System.gc();
    }
}
