/** No heap holds an array this long. */
public class ArrayTooLong {
    public static void main(String[] args) {
        try {
            System.out.println(new byte[Integer.MAX_VALUE].length);
        } catch (OutOfMemoryError error) {
            System.out.println(error);
        }
    }
}
