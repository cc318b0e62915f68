// The calls of openjdk/examples/time_calls.rs, made through HotSpot's invocation interface.
// usage: time_calls CALL SIZE [VM-OPTION...]
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static JNIEnv *env;

static void check(void) {
    if (!(*env)->ExceptionCheck(env)) return;
    (*env)->ExceptionDescribe(env);
    exit(1);
}

static void call_static(int n) {
    jclass class = (*env)->FindClass(env, "java/lang/Integer");
    jmethodID sum = (*env)->GetStaticMethodID(env, class, "sum", "(II)I");
    for (int i = 0; i < n; i++) {
        (*env)->CallStaticIntMethod(env, class, sum, i, 1);
        check();
    }
}

static void call_virtual(int n) {
    jclass class = (*env)->FindClass(env, "java/util/ArrayList");
    jobject list = (*env)->NewObject(env, class, (*env)->GetMethodID(env, class, "<init>", "()V"));
    jmethodID size = (*env)->GetMethodID(env, (*env)->FindClass(env, "java/util/List"), "size", "()I");
    for (int i = 0; i < n; i++) {
        (*env)->CallIntMethod(env, list, size);
        check();
    }
}

static void call_with_text(int n) {
    jclass class = (*env)->FindClass(env, "java/util/Objects");
    jmethodID same = (*env)->GetStaticMethodID(env, class, "toString", "(Ljava/lang/Object;)Ljava/lang/String;");
    for (int i = 0; i < n; i++) {
        jstring text = (*env)->NewStringUTF(env, "a line of ordinary text");
        jstring result = (*env)->CallStaticObjectMethod(env, class, same, text);
        check();
        (*env)->ReleaseStringUTFChars(env, result, (*env)->GetStringUTFChars(env, result, NULL));
        (*env)->DeleteLocalRef(env, result);
        (*env)->DeleteLocalRef(env, text);
    }
}

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int count, char **words) {
    if (count < 3) return 2;
    JavaVMOption options[count];
    for (int i = 3; i < count; i++) options[i - 3].optionString = words[i];
    JavaVM *vm;
    if (JNI_CreateJavaVM(&vm, (void **) &env, &(JavaVMInitArgs) {JNI_VERSION_10, count - 3, options}) != JNI_OK) return 1;

    void (*calls)(int) = !strcmp(words[1], "static") ? call_static : !strcmp(words[1], "virtual") ? call_virtual : call_with_text;
    int size = atoi(words[2]);
    calls(size / 10);
    for (int scale = 1; scale <= 10; scale *= 10) {
        long long start = now();
        calls(size * scale);
        printf("%lld\n", now() - start);
    }
}
