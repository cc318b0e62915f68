void JVM_FindClassFromClass(void), JVM_GetCPFieldModifiers(void), JVM_handle_linux_signal(void);

void (*imported_functions[])(void) = {JVM_FindClassFromClass, JVM_GetCPFieldModifiers, JVM_handle_linux_signal};
