public class ExitJoinsNativeThreads {
    static native void startWorker(boolean attachesEarly);

    public static void main(String[] arguments) {
        System.loadLibrary("native");
        startWorker(arguments[0].equals("attached"));
    }
}
