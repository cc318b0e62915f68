#include <jni.h>

JNIEXPORT __attribute__((noinline)) int read_pointer(volatile int *pointer) { return *pointer; }

JNIEXPORT jint JNICALL Java_Crashes_readNull(JNIEnv *env, jclass class) { return read_pointer(NULL) + 1; }

JNIEXPORT jint JNICALL Java_Crashes_divide(JNIEnv *env, jclass class, jint left, jint right) { return left / right; }

JNIEXPORT void JNICALL Java_Crashes_trap(JNIEnv *env, jclass class) { __builtin_trap(); }
