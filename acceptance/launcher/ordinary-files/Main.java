import java.net.URL;

public class Main {
    public static void main(String[] args) throws Exception {
        Class<?> lib = Class.forName("Lib");
        URL empty = ClassLoader.getSystemResource("empty.txt");
        String where = lib.getResource("Lib.class").toString().replaceFirst("/.*/here/", "");
        System.out.println(lib.getField("NAME").get(null) + " " + where + " " + (empty == null ? -1 : empty.openStream().readAllBytes().length));
    }
}
