// The native methods of Features.java.
#include <jni.h>
#include <string.h>

JNIEXPORT jint JNICALL Java_Features_twiceInC(JNIEnv *env, jclass class, jint value) { return 2 * value; }

JNIEXPORT void JNICALL Java_Features_callStatic(JNIEnv *env, jclass class, jint n) {
    jmethodID twice = (*env)->GetStaticMethodID(env, class, "twice", "(I)I");
    for (jint i = 0; i < n && !(*env)->ExceptionCheck(env); i++) (*env)->CallStaticIntMethod(env, class, twice, i);
}

JNIEXPORT void JNICALL Java_Features_callVirtual(JNIEnv *env, jobject this, jint n) {
    jmethodID same = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, this), "same", "(Ljava/lang/Object;)Ljava/lang/Object;");
    for (jint i = 0; i < n && !(*env)->ExceptionCheck(env); i++) (*env)->DeleteLocalRef(env, (*env)->CallObjectMethod(env, this, same, this));
}

JNIEXPORT void JNICALL Java_Features_getField(JNIEnv *env, jobject this, jint n) {
    jfieldID total = (*env)->GetFieldID(env, (*env)->GetObjectClass(env, this), "total", "J");
    for (jint i = 0; i < n; i++) (*env)->GetLongField(env, this, total);
}

JNIEXPORT void JNICALL Java_Features_setField(JNIEnv *env, jobject this, jint n) {
    jfieldID total = (*env)->GetFieldID(env, (*env)->GetObjectClass(env, this), "total", "J");
    for (jint i = 0; i < n; i++) (*env)->SetLongField(env, this, total, i);
}

JNIEXPORT jstring JNICALL Java_Features_copyText(JNIEnv *env, jclass class, jstring text) {
    const char *bytes = (*env)->GetStringUTFChars(env, text, NULL);
    jstring copy = (*env)->NewStringUTF(env, bytes);
    (*env)->ReleaseStringUTFChars(env, text, bytes);
    return copy;
}

JNIEXPORT void JNICALL Java_Features_copyBytes(JNIEnv *env, jclass class, jbyteArray from, jbyteArray to) {
    jbyte buffer[64];
    (*env)->GetByteArrayRegion(env, from, 0, sizeof buffer, buffer);
    void *elements = (*env)->GetPrimitiveArrayCritical(env, to, NULL);
    memcpy(elements, buffer, sizeof buffer);
    (*env)->ReleasePrimitiveArrayCritical(env, to, elements, 0);
}
