/** Each thread needs a stack from the system. This one asks for more than there are addresses. */
public class OutOfThreads {
    public static void main(String[] args) {
        try {
            new Thread(null, null, "greedy", 1L << 60).start();
        } catch (OutOfMemoryError error) {
            System.out.println(error);
        }
    }
}
