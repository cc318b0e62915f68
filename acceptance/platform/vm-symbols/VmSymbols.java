public class VmSymbols {
    static native int getDefaultArguments(int version);
    static native int createSecondVm();

    public static void main(String[] arguments) {
        System.loadLibrary("outer");
        System.loadLibrary("verify");
        System.out.println(getDefaultArguments(0x10008) + " " + getDefaultArguments(0x7f0000) + " " + createSecondVm());
    }
}
