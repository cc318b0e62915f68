#include <jni.h>
#include <pthread.h>
#include <xmmintrin.h>

/* Flush to zero, denormals are zero, and round up. */
#define MODE_BITS 0xc040

static JavaVM *vm;
static jclass callback_class;

static void set_mode(void) { _mm_setcsr(_mm_getcsr() | MODE_BITS); }

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *loading_vm, void *reserved) {
    vm = loading_vm;
    set_mode();
    return JNI_VERSION_1_8;
}

JNIEXPORT void JNICALL Java_FloatMode_setMode(JNIEnv *env, jclass class) { set_mode(); }

JNIEXPORT jdouble JNICALL Java_FloatMode_setModeWithDouble(JNIEnv *env, jclass class, jdouble value) {
    set_mode();
    return value;
}

static void *call_back(void *has_kept_mode) {
    JNIEnv *env;
    set_mode();
    (*vm)->AttachCurrentThread(vm, (void **) &env, NULL);
    (*env)->CallStaticVoidMethod(env, callback_class, (*env)->GetStaticMethodID(env, callback_class, "printResults", "()V"));
    (*vm)->DetachCurrentThread(vm);
    *(jboolean *) has_kept_mode = (_mm_getcsr() & MODE_BITS) == MODE_BITS;
    return NULL;
}

JNIEXPORT jboolean JNICALL Java_FloatMode_callBack(JNIEnv *env, jclass class, jboolean on_new_thread) {
    jboolean has_kept_mode;
    pthread_t thread;
    callback_class = (*env)->NewGlobalRef(env, class);
    if (on_new_thread) {
        pthread_create(&thread, NULL, call_back, &has_kept_mode);
        pthread_join(thread, NULL);
    } else {
        call_back(&has_kept_mode);
    }
    return has_kept_mode;
}
