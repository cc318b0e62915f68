import java.lang.management.ManagementFactory;

public class Hot {
    static int mix(int x) { return x * 31 ^ x >>> 7; }

    static int once(int x) { return x % 1000; }

    public static void main(String[] args) {
        int sum = 0;
        for (int i = 0; i < 200_000; i++) sum = mix(sum + i);
        sum = once(sum);
        if (args.length > 0) System.out.println(sum + ", compiler " + (ManagementFactory.getCompilationMXBean() != null));
    }
}
