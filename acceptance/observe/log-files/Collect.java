public class Collect {
    public static void main(String[] args) {
        for (int i = 0; i < 9; i++) System.gc();
    }
}
