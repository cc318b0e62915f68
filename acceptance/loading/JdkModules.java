// The JDK's classes outside the boot loader have the same loader, module, package and domain whichever is loaded first,
// and however many threads race for them.
import java.util.*;
import java.util.concurrent.*;

public class JdkModules {
    static final List<String> NAMES = List.of("java.sql.Date", "java.sql.Time", "java.sql.Timestamp", "java.sql.SQLWarning", "java.sql.JDBCType",
            "com.sun.source.tree.Tree", "com.sun.source.tree.IfTree", "com.sun.source.tree.TryTree", "com.sun.source.tree.Tree$Kind",
            "com.sun.source.util.TreePath", "com.sun.source.util.TreeScanner", "com.sun.source.util.TreePathScanner");

    public static void main(String[] args) throws Exception {
        ClassLoader app = ClassLoader.getSystemClassLoader();
        List<Callable<List<Class<?>>>> racers = new ArrayList<>();
        CyclicBarrier start = new CyclicBarrier(4);
        for (int i = 0; i < 4; i++) {
            boolean asksLoader = i % 2 == 0;
            racers.add(() -> {
                List<Class<?>> classes = new ArrayList<>();
                start.await();
                for (String name : NAMES) classes.add(asksLoader ? app.loadClass(name) : Class.forName(name, true, app));
                return classes;
            });
        }
        ExecutorService pool = Executors.newFixedThreadPool(4);
        Set<List<Class<?>>> outcomes = new HashSet<>();
        for (var outcome : pool.invokeAll(racers)) outcomes.add(outcome.get());
        pool.shutdown();
        System.out.println(outcomes.size() + " outcome");

        for (Class<?> c : outcomes.iterator().next())
            System.out.println(c.getName() + " " + c.getClassLoader().getName() + " " + c.getModule() + " " + c.getPackage().isSealed()
                    + " " + c.getProtectionDomain().getCodeSource() + " " + (c.getProtectionDomain().getClassLoader() == c.getClassLoader()));

        System.out.println(Class.forName("javax.sql.RowSetEvent").getClassLoader().getDefinedPackage("javax.sql"));
        System.out.println(Class.forName("javax.sql.RowSet").getProtectionDomain() == java.sql.Date.class.getProtectionDomain());
        System.out.println(Class.forName(java.sql.Date.class.getModule(), "java.sql.Blob") + " " + Class.forName(Object.class.getModule(), "java.sql.Clob"));
        for (String name : List.of("java.sql.Absent", "java/sql/Array", "com.sun.source.tree.Absent", "com.sun.source.tree.tree"))
            try { Class.forName(name); } catch (ClassNotFoundException e) { System.out.println(e); }
        try { Class.forName("com.sun.source.tree.CaseTree", false, null); } catch (ClassNotFoundException e) { System.out.println(e); }
        System.out.println(Class.forName("com.sun.source.tree.CaseTree", false, app.getParent()).getClassLoader().getName());
    }
}
