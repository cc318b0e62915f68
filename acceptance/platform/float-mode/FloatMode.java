public class FloatMode {
    static volatile double smallestNormal = Double.MIN_NORMAL, one = 1;

    static native void setMode();
    static native double setModeWithDouble(double value);
    static native boolean callBack(boolean onNewThread);

    static void printResults() {
        System.out.println(Double.toHexString(smallestNormal / 4) + " " + Double.toHexString(one / 3));
    }

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        printResults();
        setMode();
        printResults();
        setModeWithDouble(1);
        printResults();
        System.out.println("C kept its mode: " + callBack(false));
        System.out.println("C kept its mode on an attached thread: " + callBack(true));
        printResults();
    }
}
