#include <jni.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

static JavaVM *vm;
static pthread_t worker;
static sem_t started, exiting;

static void *run_worker(void *attaches_early) {
    void *env;
    if (attaches_early) (*vm)->AttachCurrentThreadAsDaemon(vm, &env, NULL);
    sem_post(&started);
    sem_wait(&exiting);
    printf("worker GetEnv: %d\n", (*vm)->GetEnv(vm, &env, JNI_VERSION_1_8));
    printf("worker AttachCurrentThread: %d\n", (*vm)->AttachCurrentThread(vm, &env, NULL));
    printf("worker DetachCurrentThread: %d\n", (*vm)->DetachCurrentThread(vm));
    return NULL;
}

/* Equivalent to the destructor of a static C++ thread pool. */
static void join_worker(void) {
    void *env;
    JavaVM *created;
    jsize vm_count;
    JNI_GetCreatedJavaVMs(&created, 1, &vm_count);
    printf("created VMs: %d\n", vm_count);
    printf("destructor GetEnv: %d\n", (*vm)->GetEnv(vm, &env, JNI_VERSION_1_8));
    sem_post(&exiting);
    pthread_join(worker, NULL);
    puts("joined");
}

JNIEXPORT void JNICALL Java_ExitJoinsNativeThreads_startWorker(JNIEnv *env, jclass class, jboolean attaches_early) {
    (*env)->GetJavaVM(env, &vm);
    sem_init(&started, 0, 0);
    sem_init(&exiting, 0, 0);
    pthread_create(&worker, NULL, run_worker, attaches_early ? &worker : NULL);
    sem_wait(&started);
    atexit(join_worker);
}
