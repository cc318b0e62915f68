/** Three methods that are hot enough to be compiled. */
public class HotMethods {
    static int addOne(int value) { return value + 1; }
    static int addTwo(int value) { return value + 2; }
    static int addThree(int value) { return addOne(addTwo(value)); }

    public static void main(String[] arguments) {
        int total = 0;
        for (int call = 0; call < 20_000; call++) total = addThree(total);
        System.out.println(total);
    }
}
