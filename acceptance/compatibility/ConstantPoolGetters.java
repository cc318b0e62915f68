// Calls every getter of jdk.internal.reflect.ConstantPool on every index of a class's pool.
// vm: --add-exports java.base/jdk.internal.access=ALL-UNNAMED --add-exports java.base/jdk.internal.reflect=ALL-UNNAMED
// javac: --add-exports java.base/jdk.internal.access=ALL-UNNAMED --add-exports java.base/jdk.internal.reflect=ALL-UNNAMED
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import jdk.internal.access.SharedSecrets;
import jdk.internal.reflect.ConstantPool;

public class ConstantPoolGetters {
    static class Base {
        int inheritedField;

        void runInherited() {}
    }

    static class NotLoaded extends Base {
        static long counter;

        static void run() {}
    }

    static class Subject {
        String describe(NotLoaded argument, List<?> list) {
            NotLoaded.run();
            argument.runInherited();
            NotLoaded.counter = argument.inheritedField + 1_000_000 + 5_000_000_000L + list.size();
            return "text" + 1.5f * list.size() + 2.5 * list.size() + new NotLoaded();
        }
    }

    static void printResults(String getterName, int size, IntFunction<Object> getter) {
        for (int index = -1; index <= size; index++) {
            Object result;
            try {
                result = getter.apply(index);
            } catch (RuntimeException exception) {
                result = exception;
            }
            String text = result instanceof Object[] array ? Arrays.toString(array) : String.valueOf(result);
            if (!text.endsWith("Wrong type at constant pool index")) System.out.println(getterName + " " + index + ": " + text);
        }
    }

    public static void main(String[] arguments) {
        // HotSpot's getStringAt needs a linked class.
        new Subject();
        ConstantPool pool = SharedSecrets.getJavaLangAccess().getConstantPool(Subject.class);
        int size = pool.getSize();
        printResults("classIfLoaded", size, index -> pool.getClassAtIfLoaded(index) == Subject.class);
        printResults("fieldIfLoaded", size, pool::getFieldAtIfLoaded);
        printResults("method", size, pool::getMethodAt);
        printResults("methodIfLoaded", size, pool::getMethodAtIfLoaded);
        printResults("field", size, pool::getFieldAt);
        printResults("class", size, pool::getClassAt);
        printResults("classRefIndex", size, pool::getClassRefIndexAt);
        printResults("memberRefInfo", size, pool::getMemberRefInfoAt);
        printResults("nameAndTypeIndex", size, pool::getNameAndTypeRefIndexAt);
        printResults("nameAndTypeInfo", size, pool::getNameAndTypeRefInfoAt);
        printResults("int", size, pool::getIntAt);
        printResults("long", size, pool::getLongAt);
        printResults("float", size, pool::getFloatAt);
        printResults("double", size, pool::getDoubleAt);
        printResults("string", size, pool::getStringAt);
        printResults("utf8", size, pool::getUTF8At);
        printResults("tag", size, pool::getTagAt);
    }
}
