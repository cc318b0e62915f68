package app.util;

public class Words {
    public static String shout(String[] words) {
        return String.join(" ", words).toUpperCase();
    }
}
