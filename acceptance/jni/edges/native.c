#include <jni.h>
#include <pthread.h>

#define JNI(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)
#define NATIVE(result, name, ...) JNIEXPORT result JNICALL Java_Edges_##name(JNIEnv *env, jclass edges, ##__VA_ARGS__)
#define TEXT(string) JNI(GetStringUTFChars, string, NULL)

NATIVE(jint, enter, jobject lock) { return JNI(MonitorEnter, lock); }
NATIVE(jint, exit, jobject lock) { return JNI(MonitorExit, lock); }
NATIVE(jobject, allocate, jclass type) { return JNI(AllocObject, type); }
NATIVE(jobject, find, jstring name) { return JNI(FindClass, TEXT(name)); }
NATIVE(jobject, superclass, jclass type) { return JNI(GetSuperclass, type); }
NATIVE(jboolean, assignable, jclass from, jclass to) { return JNI(IsAssignableFrom, from, to); }
NATIVE(jstring, decode, jbyteArray bytes) { return JNI(NewStringUTF, (char *) JNI(GetByteArrayElements, bytes, NULL)); }
NATIVE(jint, throwNew, jclass type, jboolean has_message) { return JNI(ThrowNew, type, has_message ? "why" : NULL); }
NATIVE(jboolean, truth, jint value) { return value; }
NATIVE(jlong, capacity, jobject buffer) { return JNI(GetDirectBufferCapacity, buffer); }
NATIVE(jobject, array, jclass element, jint length, jobject initial) { return JNI(NewObjectArray, length, element, initial); }
NATIVE(jint, recurse, jint depth) { return JNI(CallStaticIntMethod, edges, JNI(GetStaticMethodID, edges, "recurse", "(I)I"), depth + 1); }
NATIVE(void, failLocked) { JNI(ThrowNew, JNI(FindClass, "java/lang/IllegalStateException"), "why"); }

NATIVE(jobject, call, jobject receiver, jclass holder, jstring name, jboolean virtual) {
    jmethodID id = JNI(GetMethodID, holder, TEXT(name), "()Ljava/lang/String;");
    return !id ? NULL : virtual ? JNI(CallObjectMethod, receiver, id) : JNI(CallNonvirtualObjectMethod, receiver, holder, id);
}

NATIVE(jobject, method, jclass holder, jstring name, jstring descriptor, jboolean is_static) {
    jmethodID id = (is_static ? (*env)->GetStaticMethodID : (*env)->GetMethodID)(env, holder, TEXT(name), TEXT(descriptor));
    return id ? JNI(ToReflectedMethod, holder, id, is_static) : NULL;
}

NATIVE(jobject, field, jclass holder, jstring name, jstring descriptor, jboolean is_static) {
    jfieldID id = (is_static ? (*env)->GetStaticFieldID : (*env)->GetFieldID)(env, holder, TEXT(name), TEXT(descriptor));
    return id ? JNI(ToReflectedField, holder, id, is_static) : NULL;
}

NATIVE(jobject, construct, jclass type, jstring descriptor, jobject argument) {
    return JNI(NewObject, type, JNI(GetMethodID, type, "<init>", TEXT(descriptor)), argument);
}

NATIVE(jobject, invoke, jobject handle) {
    jmethodID id = JNI(GetMethodID, JNI(GetObjectClass, handle), "invokeExact", "([Ljava/lang/Object;)Ljava/lang/Object;");
    return id ? JNI(CallObjectMethod, handle, id, NULL) : NULL;
}

NATIVE(jstring, narrow, jobject flags, jint value) {
    jclass type = JNI(GetObjectClass, flags);
    jfieldID flag = JNI(GetFieldID, type, "flag", "Z");
    JNI(SetBooleanField, flags, flag, value);
    jmethodID show = JNI(GetStaticMethodID, type, "show", "(ZBCS)Ljava/lang/String;");
    return JNI(CallStaticObjectMethod, type, show, JNI(GetBooleanField, flags, flag), (jbyte) value, (jchar) value, (jshort) value);
}

struct errand { JavaVM *vm; jclass holder; jmethodID id; jobject argument, result, thrown; };

static void *run_errand(void *pointer) {
    struct errand *errand = pointer;
    JNIEnv *env;
    (*errand->vm)->AttachCurrentThread(errand->vm, (void **) &env, NULL);
    jobject result = JNI(CallStaticObjectMethod, errand->holder, errand->id, errand->argument), thrown = JNI(ExceptionOccurred);
    JNI(ExceptionClear);
    errand->result = JNI(NewGlobalRef, result);
    errand->thrown = JNI(NewGlobalRef, thrown);
    (*errand->vm)->DetachCurrentThread(errand->vm);
    return NULL;
}

// Calls a static method from a thread that has no Java frame.
NATIVE(jobject, unframed, jclass holder, jstring name, jstring descriptor, jobject argument) {
    struct errand errand = {NULL, JNI(NewGlobalRef, holder), JNI(GetStaticMethodID, holder, TEXT(name), TEXT(descriptor)), JNI(NewGlobalRef, argument)};
    JNI(GetJavaVM, &errand.vm);
    pthread_t thread;
    pthread_create(&thread, NULL, run_errand, &errand);
    pthread_join(thread, NULL);
    if (errand.thrown) JNI(Throw, errand.thrown);
    return errand.result;
}
