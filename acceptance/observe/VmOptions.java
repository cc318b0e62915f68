// The flags from which libraries learn the VM's sizes.
// vm: -Xmx64m -XX:MaxDirectMemorySize=3m
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;

public class VmOptions {
    public static void main(String[] args) {
        var bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        for (String name : new String[] {"MaxDirectMemorySize", "MaxHeapSize", "ObjectAlignmentInBytes", "UseCompressedOops"})
            System.out.println(name + " " + bean.getVMOption(name).getValue());
    }
}
