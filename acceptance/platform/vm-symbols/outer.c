#include <jni.h>

JNIEXPORT jint JNICALL Java_VmSymbols_getDefaultArguments(JNIEnv *env, jclass class, jint version) {
    JavaVMInitArgs arguments = {.version = version};
    return JNI_GetDefaultJavaVMInitArgs(&arguments);
}

JNIEXPORT jint JNICALL Java_VmSymbols_createSecondVm(JNIEnv *env, jclass class) {
    JavaVM *vm;
    JavaVMInitArgs arguments = {.version = JNI_VERSION_1_8};
    return JNI_CreateJavaVM(&vm, (void **) &env, &arguments);
}
