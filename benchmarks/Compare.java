// Times each VM feature on Cortado and on HotSpot, at one size and at ten times that, and prints the ratios.
// `./x bench features` builds what it needs, in FOLDER.
// usage: java Compare FOLDER JVM [--time interp|default] [FEATURE...]
import java.nio.file.*;
import java.util.*;
import java.util.stream.*;

public class Compare {
    static final int RUNS = 3, RUST_CALLS = 100_000;
    static final String HOME = System.getProperty("java.home");
    /** HotSpot's interpreter takes minutes over these. */
    static final Set<String> COMPILED_ONLY = Set.of("sha-256", "aes-gcm");

    /** Two commands, each of which prints the nanoseconds for `size` and for ten times that. */
    record Contest(String name, int size, List<String> ours, List<String> theirs) {}

    static List<String> command(List<String> before, String... after) { return Stream.concat(before.stream(), Stream.of(after)).toList(); }

    static List<Contest> contests(String folder, String jvm, boolean interprets) {
        List<String> mode = interprets ? List.of("-Xint") : List.of();
        String[] peerFlags = interprets ? new String[] {"-Xint", "-XX:+UseSerialGC"} : new String[] {"-XX:+UseG1GC"};
        List<String> ours = command(List.of(jvm, "--jdk", HOME), mode.toArray(String[]::new)), theirs = command(List.of(HOME + "/bin/java"), peerFlags);
        List<Contest> contests = new ArrayList<>();
        for (Features.Feature feature : Features.FEATURES) {
            if (interprets && COMPILED_ONLY.contains(feature.name())) continue;
            String[] program = {"--enable-native-access=ALL-UNNAMED", "-cp", folder, "Features", feature.name(), folder};
            contests.add(new Contest(feature.name(), feature.size(), command(ours, program), command(theirs, program)));
        }
        for (String call : List.of("static", "virtual", "text")) {
            String embedder = Path.of(jvm).resolveSibling("examples/time_calls").toString(), size = Integer.toString(RUST_CALLS);
            contests.add(new Contest("rust-to-" + call, RUST_CALLS, command(List.of(embedder, call, size, HOME), mode.toArray(String[]::new)), command(List.of(folder + "/time_calls", call, size), peerFlags)));
        }
        return contests;
    }

    /** Runs a command, and lowers `best` to its times. */
    static void improve(double[] best, List<String> command) throws Exception {
        Process process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        double[] times = process.inputReader().lines().mapToDouble(Double::parseDouble).toArray();
        if (process.waitFor() != 0) fail(String.join(" ", command) + " failed");
        for (int i = 0; i < best.length; i++) best[i] = Math.min(best[i], times[i]);
    }

    static void fail(String why) {
        System.err.println(why);
        System.exit(1);
    }

    public static void main(String[] args) throws Exception {
        Deque<String> words = new ArrayDeque<>(List.of(args));
        String folder = words.pop(), jvm = words.pop(), time = "interp";
        if ("--time".equals(words.peek())) { words.pop(); time = words.poll(); }
        if (!"interp".equals(time) && !"default".equals(time)) fail("--time takes interp or default");
        List<Contest> contests = contests(folder, jvm, time.equals("interp"));
        List<String> names = contests.stream().map(Contest::name).toList();
        for (String word : words) if (!names.contains(word)) fail("no feature is called " + word + "; there are " + String.join(" ", names));

        System.out.printf("%-16s %8s %10s %7s %10s %7s%n", "--time " + time, "size", "ns each", "speed", "at 10x", "speed");
        for (Contest contest : contests) {
            if (!words.isEmpty() && !words.contains(contest.name)) continue;
            double[] ours = {Double.MAX_VALUE, Double.MAX_VALUE}, theirs = ours.clone();
            for (int run = 0; run < RUNS; run++) { improve(ours, contest.ours); improve(theirs, contest.theirs); }
            System.out.printf("%-16s %8d %10.1f %6.2fx %10.1f %6.2fx%n", contest.name, contest.size,
                    ours[0] / contest.size, theirs[0] / ours[0], ours[1] / contest.size / 10, theirs[1] / ours[1]);
        }
    }
}
