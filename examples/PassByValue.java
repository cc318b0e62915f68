/** A method gets copies of its arguments. The copy of a reference leads to the same object. */
public class PassByValue {
    static void change(int number, int[] box) {
        number = 2;
        box[0] = 2;
        box = null;
    }

    public static void main(String[] args) {
        int number = 1;
        int[] box = {1};
        change(number, box);
        System.out.println("number " + number + ", box[0] " + box[0]);
    }
}
