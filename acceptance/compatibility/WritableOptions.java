// A monitoring tool lists the writable options, sets one while the VM runs, and reads back its value and origin.
// vm: -Xms16m -XX:MaxGCPauseMillis=30 -XX:MaxRAMPercentage=40 -XX:OnOutOfMemoryError=first -XX:OnOutOfMemoryError=second
import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.VMOption;
import java.lang.management.ManagementFactory;

public class WritableOptions {
    static final HotSpotDiagnosticMXBean BEAN = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);

    static void printOption(String name) {
        VMOption option = BEAN.getVMOption(name);
        System.out.println(name + " = " + option.getValue() + ", " + option.getOrigin() + ", " + option.isWriteable());
    }

    static void setOption(String name, String value) {
        try {
            BEAN.setVMOption(name, value);
            printOption(name);
        } catch (IllegalArgumentException error) {
            System.out.println(name + " rejects " + value);
        }
    }

    public static void main(String[] arguments) {
        for (String name : "InitialHeapSize MaxGCPauseMillis MaxRAMPercentage OnOutOfMemoryError NewRatio NativeMemoryTracking HeapDumpPath".split(" ")) {
            printOption(name);
        }
        System.out.println("listed: " + BEAN.getDiagnosticOptions().stream().anyMatch(option -> option.getName().equals("HeapDumpPath")));
        setOption("HeapDumpOnOutOfMemoryError", "true");
        setOption("HeapDumpOnOutOfMemoryError", "1");
        setOption("HeapDumpPath", "heap dumps");
        setOption("MinHeapFreeRatio", "71");
        setOption("MaxHeapFreeRatio", "101");
        setOption("MaxHeapFreeRatio", "90");
        setOption("MinHeapFreeRatio", "80");
        setOption("ShowCodeDetailsInExceptionMessages", "false");
        try {
            System.getProperty("absent").length();
        } catch (NullPointerException error) {
            System.out.println("message: " + error.getMessage());
        }
        setOption("NewRatio", "3");
        setOption("NoSuchOption", "3");
    }
}
