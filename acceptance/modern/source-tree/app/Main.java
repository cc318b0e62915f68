package app;

import app.util.Words;
import java.lang.foreign.MemorySegment;

class Main {
    void main(String[] args) {
        IO.println(Words.shout(args));
        if (!args[0].equals("restricted")) return;
        try {
            IO.println(MemorySegment.NULL.reinterpret(8).byteSize());
        } catch (IllegalCallerException e) {
            IO.println("refused");
        }
    }
}
