/** A call pushes a frame, with its own locals and operand stack. */
public class Add {
    static int add(int a, int b) {
        int sum = a + b;
        return sum;
    }

    public static void main(String[] args) {
        System.out.println(add(3, 5));
    }
}
