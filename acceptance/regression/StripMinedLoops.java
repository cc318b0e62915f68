// vm: -Xbatch -Xmn2m
import java.util.ArrayList;
import java.util.List;

/** Long loops over arrays keep their results when another thread's collections stop them between two strips. */
public class StripMinedLoops {
    static final int LENGTH = 300_007;
    static volatile Object garbage;

    static int sumVectors(int[] values) {
        int sum = 17;
        for (int index = 3; index < values.length; index++) sum += values[index];
        return sum;
    }

    static void addVectors(int[] values, int[] addends) {
        for (int index = 0; index < values.length; index++) values[index] += addends[index];
    }

    static long hashBackwards(int[] values) {
        long hash = 0;
        for (int index = values.length - 1; index >= 0; index -= 3) hash = hash * 31 + values[index];
        return hash;
    }

    static long hashList(List<Integer> values) {
        long hash = 0;
        for (Integer value : values) hash = hash * 31 + value;
        return hash;
    }

    static long hashRows(int[][] rows) {
        long hash = 0;
        for (int[] row : rows) for (int value : row) hash = hash * 31 + value;
        return hash;
    }

    public static void main(String[] arguments) {
        int[] values = new int[LENGTH], addends = new int[LENGTH];
        List<Integer> list = new ArrayList<>();
        for (int index = 0; index < LENGTH; index++) list.add((addends[index] = index * 0x9e3779b9) >> 26);
        Thread allocator = new Thread(() -> {
            while (true) garbage = new byte[4096];
        });
        allocator.setDaemon(true);
        allocator.start();
        long digest = 0;
        for (int round = 0; round < 100; round++) {
            addVectors(values, addends);
            digest = digest * 31 + sumVectors(values) + hashBackwards(values) + hashList(list);
            digest += hashRows(new int[][] {values, addends});
        }
        System.out.println(digest);
    }
}
